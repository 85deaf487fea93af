"""Fuzzy ARTMAP, on the native core."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlbench import _core
from mlbench.models import progress
from mlbench.models.common.base import check_choice, check_number, count_threads
from mlbench.models.common.native import NativeClassifier, native_rows
from mlbench.models.common.state import check_array
from mlbench.schema import Explanation, Reference

# In the order of the core's enumerations.
MATCH_TRACKING = ("MT+", "MT-", "MT0", "MT~", "MT1")
METRICS = {
    "choice": "choice",
    "manhattan": "distance to the box",
    "euclidean": "distance to the centre",
    "mean": "distance to the mean",
}


class FuzzyARTMAP(NativeClassifier):
    """A one-pass, online classifier whose categories are labelled boxes around training rows.

    Carpenter, Grossberg, Markuzon, Reynolds and Rosen, "Fuzzy ARTMAP", IEEE Transactions on Neural
    Networks 3(5), 1992. The model is the same for every thread count, instruction set and dtype.

    Parameters
    ----------
    rho : float in [0, 1]
        Vigilance. Higher values make smaller boxes, and more of them.
    alpha : float > 0
        The choice parameter: how much a small box is preferred to a large one.
    beta : float in (0, 1]
        The learning rate. At 1 a box grows to contain the row.
    match_tracking : "MT+", "MT-", "MT0", "MT~" or "MT1"
        What a passing category of another class does to vigilance.
    metric : "choice", "manhattan", "euclidean" or "mean"
        Predict by the largest choice, or by the nearest box, box centre or mean of a category's rows.
    epochs : int
        Passes that ``fit`` makes. ``partial_fit`` makes one.
    bounds : (low, high) or None
        The features' scale, as numbers or one per feature. None takes it from the first rows.
    n_jobs : int or None
        Threads; -1 is every usable CPU.

    Attributes
    ----------
    lower_, upper_ : (n_categories_, n_features)
        The boxes' corners, in the rows' own units.
    category_labels_ : (n_categories_,)
    row_categories_ : (n_rows_seen,)
        The category that last learned each training row.

    Examples
    --------
    >>> model = FuzzyARTMAP(rho=0.7).fit([[0.0], [0.1], [0.9], [1.0]], ["low", "low", "high", "high"])
    >>> model.n_categories_, model.predict([[0.2]]).tolist()
    (2, ['low'])
    """

    _boxes: _core.Artmap

    def __init__(
        self,
        rho: float = 0.9,
        alpha: float = 1e-3,
        beta: float = 1.0,
        match_tracking: str = "MT+",
        metric: str = "choice",
        epochs: int = 1,
        bounds: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.rho = rho
        self.alpha = alpha
        self.beta = beta
        self.match_tracking = match_tracking
        self.metric = metric
        self.epochs = epochs
        self.bounds = bounds
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        check_number("rho", self.rho, 0, 1)
        check_number("alpha", self.alpha, 0, 1e6, open_low=True)
        check_number("beta", self.beta, 0, 1, open_low=True)
        check_choice("match_tracking", self.match_tracking, MATCH_TRACKING)
        check_choice("metric", self.metric, METRICS)
        check_number("epochs", self.epochs, 1, 10**6, whole=True)
        count_threads(self.n_jobs)
        if self.bounds is not None and not hasattr(self, "_boxes"):
            self._given_bounds()

    def _given_bounds(self, *width: int) -> list[np.ndarray]:
        try:
            low, high = (np.asarray(end, float) for end in self.bounds)
            if np.all((low < high) & np.isfinite(low) & np.isfinite(high)):
                return [np.broadcast_to(end, width or end.shape).copy() for end in (low, high)]
        except (TypeError, ValueError):
            pass
        raise ValueError(
            f"bounds must be (low, high) with low < high, as numbers or one per feature, not {self.bounds!r}"
        )

    def _settings(self) -> _core.Settings:
        tracking, metric = MATCH_TRACKING.index(self.match_tracking), list(METRICS).index(self.metric)
        return _core.Settings(self.rho, self.alpha, self.beta, tracking, metric)

    def _configured(self) -> _core.Artmap:
        """The core, told of any parameter that has been set since it was last used."""
        self._boxes.configure(self._settings(), self._threads)
        return self._boxes

    def _start(self, X: np.ndarray, stats: _core.ColumnStats, *, online: bool) -> None:
        if self.bounds is not None:
            low, high = self._given_bounds(X.shape[1])
            spans = high - low
        else:
            low, spans = stats.low, stats.high - stats.low
            if not spans.any() and (online or len(X) == 1):
                raise ValueError(
                    f"the first batch ({len(X)} sample{'s, all equal' * (len(X) > 1)}) does not show the "
                    "features' ranges: pass bounds=(low, high), or start with more rows"
                )
            constant = spans == 0
            spans[constant] = spans.max() or 1.0
            high = np.where(constant, low + spans, stats.high)
        self._boxes = _core.Artmap(low, high, spans, self._settings())
        self.spans_ = spans
        self.n_epochs_ = 1 if online else int(self.epochs)

    def _learn(self, X: np.ndarray, stats: _core.ColumnStats, codes: np.ndarray, *, online: bool) -> None:
        self._configured().learn(
            X, stats, codes, 1 if online else self.epochs, self._threads, progress.report
        )

    def _find(self, rows: np.ndarray, excluded: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's best category and its value by the metric."""
        self.check_params()
        ids, values = self._configured().find(rows, excluded, self._threads, progress.report)
        return ids[:, 0], values[:, 0]

    def best_categories(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The category that decides each row's class, and its choice or its distance in scaled features."""
        return self._find(native_rows(self._test_rows(X)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row's best category."""
        places = self._class_places(self.best_categories(X)[0])
        return self.classes_[places]

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """For each row: its category, the best of another class, and each feature's part of their gap."""
        rows = native_rows(self._test_rows(X))
        winners = self._find(rows)
        rivals = self._find(rows, self._boxes.labels(winners[0]))
        if self.metric == "choice":
            rows = np.clip(rows, *self._boxes.known_range())
        categories = self.row_categories_
        order = np.argsort(categories, kind="stable")
        starts = np.searchsorted(categories[order], np.arange(self.n_categories_ + 1))

        def compare(x: np.ndarray, index: int, value: float) -> tuple[Reference, np.ndarray]:
            lower, upper = (self._boxes.corners([index], top)[0].astype(float) for top in (False, True))
            members = tuple(order[starts[index] : starts[index + 1]].tolist())
            label = self.classes_[self._class_places([index])[0]]
            reference = Reference(
                "category", index, label, METRICS[self.metric], value, members, lower, upper
            )
            if self.metric in ("choice", "manhattan"):
                return reference, np.abs(x - np.clip(x, lower, upper)) / self.spans_
            centre = (
                np.divide(*self._boxes.sums([index]))[0] if self.metric == "mean" else (lower + upper) / 2
            )
            return reference, ((x - centre) / self.spans_) ** 2

        explanations = []
        for x, best, value, other, other_value in zip(
            rows, *(a.tolist() for a in winners + rivals), strict=True
        ):
            winner, gaps = compare(x, best, value)
            if other < 0:
                explanations.append(Explanation(winner.label, winner))
            else:
                rival, rival_gaps = compare(x, other, other_value)
                explanations.append(Explanation(winner.label, winner, rival, rival_gaps - gaps))
        return explanations

    @property
    def n_categories_(self) -> int:
        return len(self._boxes)

    @property
    def lower_(self) -> np.ndarray:
        return self._boxes.corners(self._all, False).astype(float, copy=False)

    @property
    def upper_(self) -> np.ndarray:
        return self._boxes.corners(self._all, True).astype(float, copy=False)

    @property
    def category_labels_(self) -> np.ndarray:
        return self.classes_[self._class_places(self._all)]

    @property
    def row_categories_(self) -> np.ndarray:
        return self._boxes.row_categories()

    @property
    def n_parameters_(self) -> int:
        """Two corners per category, and its mean if it keeps one."""
        return (2 + self._boxes.has_means()) * self.n_categories_ * self.n_features_in_

    @property
    def details_(self) -> dict[str, Any]:
        return {"categories": self.n_categories_}

    def _arrays(self) -> dict[str, np.ndarray]:
        core = self._boxes
        arrays = dict(zip(("low", "high"), core.known_range(), strict=True))
        arrays.update(lower=core.corners(self._all, False), upper=core.corners(self._all, True))
        if core.has_means():
            arrays["sums"], arrays["counts"] = core.sums(self._all)
        return {**arrays, "row_categories": self.row_categories_}

    def _restore(self, stored: SimpleNamespace, codes: np.ndarray) -> None:
        shape = (len(codes), self.n_features_in_)
        lower, upper = (check_array(stored, name, "uf", shape) for name in ("lower", "upper"))
        low, high = (check_array(stored, name, "f", shape[1:]) for name in ("low", "high"))
        if not len(codes) or (lower > upper).any() or (low > high).any():
            raise ValueError("the model has no categories, or a lower corner above its upper one")
        sums = counts = None
        if hasattr(stored, "sums"):
            sums = check_array(stored, "sums", "f", shape, -1e110, 1e110)
            counts = check_array(stored, "counts", "i", shape[:1], 1, 2**53)
        categories = check_array(stored, "row_categories", "i", (None,), 0, len(codes) - 1)
        core = _core.Artmap(low, high, check_array(self, "spans_", "f", shape[1:]), self._settings())
        core.restore(native_rows(lower), native_rows(upper), codes, sums, counts, categories, self._threads)
        self._boxes = core
