"""Fuzzy ARTMAP, on the native core."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlbench import _core
from mlbench.models import progress
from mlbench.models.common.base import check_choice, check_number, count_threads
from mlbench.models.common.locking import reads
from mlbench.models.common.native import NativeClassifier, native_rows
from mlbench.models.common.neighbor_votes import EXTRA_NEIGHBORS, favor_winners, vote_shares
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
        """The core, with any parameter that has been set since it was last used."""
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

    def _find(
        self, rows: np.ndarray, k: int = 1, excluded: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's k best categories and their values by the metric, less those of an excluded class."""
        self.check_params()
        return self._configured().find(rows, k, excluded, self._threads, progress.report)

    @reads
    def best_categories(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The category that decides each row's class, and its choice or its distance in scaled features."""
        ids, values = self._find(native_rows(self._test_rows(X)))
        return ids[:, 0], values[:, 0]

    @reads
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row's best category."""
        indices = self._class_indices(self.best_categories(X)[0])
        return self.classes_[indices]

    def _vote(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Class shares among each row's few best categories, and the very best's class index and value."""
        ids, values = self._find(rows, min(1 + EXTRA_NEIGHBORS, self.n_categories_))
        classes, distances = self._class_indices(ids), 1 - values if self.metric == "choice" else values
        return vote_shares(classes, distances, 1, len(self.classes_)), classes[:, 0], values[:, 0]

    @reads
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Class probabilities from a weighted vote of the ten best categories. The predicted class leads."""
        shares, winners, _ = self._vote(native_rows(self._test_rows(X)))
        return favor_winners(shares, winners)

    @reads
    def explain(self, X: ArrayLike) -> list[Explanation]:
        """For each row: its category, the best of another class, and each feature's part of their gap."""
        return self._explain(native_rows(self._test_rows(X)), self.row_categories_)

    def _explain(self, rows: np.ndarray, row_categories: np.ndarray) -> list[Explanation]:
        ids, values = (found[:, 0] for found in self._find(rows))
        winners = self._references(ids, values, row_categories)
        rival_ids, rival_values = (found[:, 0] for found in self._find(rows, 1, self._boxes.labels(ids)))
        if (rival_ids < 0).any():  # every category has the same class
            return [Explanation(winner.label, winner) for winner in winners]
        rivals = self._references(rival_ids, rival_values, row_categories)
        gaps = self._distance_terms(rows, rival_ids) - self._distance_terms(rows, ids)
        return [Explanation(w.label, w, r, gap) for w, r, gap in zip(winners, rivals, gaps, strict=True)]

    def _references(self, ids: np.ndarray, values: np.ndarray, row_categories: np.ndarray) -> list[Reference]:
        """Categories with their training rows, which are numbered by their place in ``row_categories``."""
        members: dict[int, list[int]] = {index: [] for index in ids.tolist()}
        shown = np.flatnonzero(np.isin(row_categories, ids))
        for row, index in zip(shown.tolist(), row_categories[shown].tolist(), strict=True):
            members[index].append(row)
        rows = {index: tuple(found) for index, found in members.items()}
        labels, (lower, upper) = self.classes_[self._class_indices(ids)], self._corners(ids)
        measure = METRICS[self.metric]
        return [
            Reference("category", index, labels[i], measure, value, rows[index], lower[i], upper[i])
            for i, (index, value) in enumerate(zip(ids.tolist(), values.tolist(), strict=True))
        ]

    def _corners(self, ids: np.ndarray) -> list[np.ndarray]:
        return [self._boxes.corners(ids, upper).astype(float, copy=False) for upper in (False, True)]

    def _distance_terms(self, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Each feature's part of the distance, or squared distance, from each row to one category."""
        if self.metric == "choice":
            rows = np.clip(rows, *self._boxes.known_range())
        if self.metric in ("choice", "manhattan"):
            return np.abs(rows - np.clip(rows, *self._corners(ids))) / self.spans_
        if self.metric == "mean":
            sums, counts = self._boxes.sums(ids)
            centres = sums / counts[:, None]
        else:
            centres = np.add(*self._corners(ids)) / 2
        return ((rows - centres) / self.spans_) ** 2

    @property
    def n_categories_(self) -> int:
        return len(self._boxes)

    @property
    @reads
    def lower_(self) -> np.ndarray:
        return self._boxes.corners(self._all_ids, False).astype(float, copy=False)

    @property
    @reads
    def upper_(self) -> np.ndarray:
        return self._boxes.corners(self._all_ids, True).astype(float, copy=False)

    @property
    @reads
    def category_labels_(self) -> np.ndarray:
        return self.classes_[self._class_indices(self._all_ids)]

    @property
    def row_categories_(self) -> np.ndarray:
        return self._boxes.row_categories()

    @property
    @reads
    def n_parameters_(self) -> int:
        """Two corners per category, and its mean if it keeps one."""
        return (2 + self._boxes.has_means()) * self.n_categories_ * self.n_features_in_

    @property
    def details_(self) -> dict[str, Any]:
        return {"categories": self.n_categories_}

    def _arrays(self) -> dict[str, np.ndarray]:
        core = self._boxes
        arrays = dict(zip(("low", "high"), core.known_range(), strict=True))
        arrays.update(lower=core.corners(self._all_ids, False), upper=core.corners(self._all_ids, True))
        if core.has_means():
            arrays["sums"], arrays["counts"] = core.sums(self._all_ids)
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
