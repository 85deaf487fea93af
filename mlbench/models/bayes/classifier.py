"""The Bayes classifier with one full-covariance Gaussian for each class."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from mlbench.models import progress
from mlbench.models.bayes.gaussians import Densities, moments
from mlbench.models.common.base import Classifier, check_number, count_threads
from mlbench.models.common.columns import column_range
from mlbench.models.common.locking import reads, writes
from mlbench.models.common.state import Derives, check_array, check_sizes
from mlbench.models.common.threads import blocks, parallel_map
from mlbench.schema import Explanation, Reference, Unsupported

MAX_COVARIANCE_ENTRIES = 2**29
THREADED_VALUES = 2**20
MIN_RIDGE = 1e-9
VARIANCE_FLOOR = 0.25
FLOAT32_RIDGE = 1e-3
HALF_RIDGE_ENTRIES_PER_ROW = 50


class GaussianBayes(Derives, Classifier):
    """Gives a row the class whose Gaussian, weighted by the class's share of the rows, is highest there.

    Each covariance gets a ridge. With all d features scaled to their ranges, and n rows in the mean class,
    it is the mean variance within classes times ``regularization * d² / (d² + 50 n) + 1 / class size``. So
    it ignores each column's units, and fades as rows outnumber a covariance's entries. Constant columns
    are left out. No variance falls below a quarter of that feature's variance within all classes, so that
    a column which one class holds constant, as categories often are, does not outweigh the rest.

    Fitted: ``class_counts_`` (classes,), ``means_`` (classes, features), ``scatters_`` and ``covariances_``
    (classes, features, features), and each feature's ``lowest_`` and ``highest_`` value.

    >>> GaussianBayes().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"]).predict([[7]]).tolist()
    ['high']
    """

    def __init__(self, regularization: float = 1.0, n_jobs: int | None = -1) -> None:
        self.regularization = regularization
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        check_number("regularization", self.regularization, 0)
        count_threads(self.n_jobs)

    @writes
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.__dict__.pop("classes_", None)
        self.partial_fit(X, y).catch_up()
        return self

    @writes
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add rows, of any classes. The model is the one that ``fit`` gives for all the rows so far.

        Factoring the covariances waits for the next prediction, or for ``catch_up``.
        """
        self.check_params()
        first = not hasattr(self, "classes_")
        X, y = self._training_rows(X, y, reset=first)
        codes = self._add_class_moments(y, classes, first)
        lowest, highest = column_range(X)
        np.minimum(self.lowest_, lowest, out=self.lowest_)
        np.maximum(self.highest_, highest, out=self.highest_)
        order = np.argsort(codes.astype(np.min_scalar_type(len(self.classes_))), kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
        n_jobs = self.n_jobs if X.size > max(THREADED_VALUES, 2**14 * len(members)) else 1
        for done, _ in enumerate(
            parallel_map(lambda rows: self._merge_moments(X, rows, codes[rows[0]]), members, n_jobs)
        ):
            progress.report(done + 1, len(members))
        width = X.shape[1]
        self.n_parameters_ = len(self.classes_) * (width * width + width + 1)
        self.n_epochs_ = 1
        self.details_: dict[str, Any] = {}
        self._derived = []
        return self

    @reads
    def predict_joint_log_proba(self, X: ArrayLike) -> np.ndarray:
        """log p(row | class) + log p(class), of shape (rows, classes)."""
        return self._scores(self._test_rows(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self.predict_joint_log_proba(X), axis=1)

    @reads
    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._by_blocks(self._test_rows(X), self._ready().highest)
        return self.classes_[self.class_counts_ > 0][best]

    @reads
    def explain(self, X: ArrayLike) -> list[Explanation]:
        """Each class's log-likelihood, prior included, and each feature's part in the winner's lead.

        The parts sum to the gap between the two best classes. They come from the symmetric square root of
        each covariance, so the order of the columns does not matter; the priors are shared out evenly.
        """
        X = self._test_rows(X)
        seen, varying = np.flatnonzero(self.class_counts_), self._varying()
        span = (self.highest_ - self.lowest_)[varying]
        smoothing = self._smoothing()

        @cache
        def axes(k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            variances, vectors = np.linalg.eigh(
                self._covariance(k, varying, *smoothing) / np.outer(span, span)
            )
            prior = np.log(self.class_counts_[k]) / max(1, len(span))
            return np.sqrt(variances), vectors, prior - vectors**2 @ np.log(variances) / 2

        def parts(row: np.ndarray, k: int) -> np.ndarray:
            deviations, vectors, base = axes(k)
            white = vectors @ ((row - self.means_[k])[varying] / span @ vectors / deviations)
            return base - white**2 / 2

        labels, explanations = self.classes_.tolist(), []
        for row, scores in zip(X, self._scores(X), strict=True):
            best = seen[np.argsort(-scores[seen], kind="stable")[:2]].tolist()
            winner, *rivals = (
                Reference("gaussian", k, labels[k], "log-likelihood", float(scores[k]), (), mean, mean)
                for k, mean in zip(best, self.means_[best], strict=True)
            )
            contributions = np.zeros(len(row))
            contributions[varying] = parts(row, best[0]) - parts(row, best[-1])
            by_class = {labels[k]: float(scores[k]) for k in seen}
            explanations.append(
                Explanation(winner.label, winner, rivals[0] if rivals else None, contributions, by_class)
            )
        return explanations

    @property
    @reads
    def covariances_(self) -> np.ndarray:
        """Each class's covariance over its rows, without the ridge."""
        check_is_fitted(self, "classes_")
        return self.scatters_ / np.maximum(self.class_counts_, 1)[:, None, None]

    @reads
    def catch_up(self) -> None:
        """Factor the covariances now, which ``partial_fit`` leaves to the next prediction."""
        self._ready()

    @reads
    def __getstate__(self) -> dict[str, Any]:
        return deepcopy(super().__getstate__())  # ``partial_fit`` changes the arrays in place

    def check_state(self) -> None:
        self.check_params()
        n_classes, width = check_sizes(self)
        check_array(self, "means_", "f", (n_classes, width))
        check_array(self, "scatters_", "f", (n_classes, width, width))
        check_array(self, "lowest_", "f", (width,))
        check_array(self, "highest_", "f", (width,))
        if not check_array(self, "class_counts_", "i", (n_classes,), 0).any():
            raise ValueError("class_counts_ counts no rows")
        self._ready()  # LinAlgError, a ValueError, unless the scatters are those of real rows

    def _add_class_moments(self, y: np.ndarray, declared: ArrayLike | None, first: bool) -> np.ndarray:
        """Give every new class empty moments, and return each label's class index."""
        known, width = getattr(self, "classes_", None), self.n_features_in_
        codes, moved = self._add_classes(y, declared)
        n_classes = len(self.classes_)
        if n_classes * width * width > MAX_COVARIANCE_ENTRIES:
            del self.classes_
            if known is not None:
                self.classes_ = known
            raise Unsupported(
                f"{n_classes:,} classes of {width:,} features need {n_classes * width * width:,} covariance "
                f"entries, and the limit is {MAX_COVARIANCE_ENTRIES:,}"
            )
        if n_classes > len(moved):
            counts, means = np.zeros(n_classes, np.int64), np.zeros((n_classes, width))
            scatters = np.zeros((n_classes, width, width))
            if first:
                self.lowest_, self.highest_ = np.full(width, np.inf), np.full(width, -np.inf)
            else:
                counts[moved], means[moved], scatters[moved] = self.class_counts_, self.means_, self.scatters_
            self.class_counts_: np.ndarray = counts
            self.means_: np.ndarray = means
            self.scatters_: np.ndarray = scatters
        return codes

    def _merge_moments(self, X: np.ndarray, rows: np.ndarray, k: int) -> None:
        """Merge the moments of ``X[rows]`` into class k's, by the pairwise update for variances."""
        old, new = int(self.class_counts_[k]), len(rows)
        mean = X[rows[0]]
        if new > 1:
            mean, scatter = moments(X, rows)
            self.scatters_[k] += scatter
        step = mean - self.means_[k]
        if old:
            weighted = step * np.sqrt(old * new / (old + new))
            self.scatters_[k] += np.outer(weighted, weighted)
        self.means_[k] += step * (new / (old + new))
        self.class_counts_[k] += new

    def _varying(self) -> np.ndarray:
        return np.flatnonzero(self.highest_ > self.lowest_)

    def _smoothing(self) -> tuple[np.ndarray, np.ndarray]:
        """Each class's ridge, as a share of a squared range, and each feature's variance within classes."""
        counts, varying = self.class_counts_, self._varying()
        pooled = np.einsum("kii->i", self.scatters_)[varying] / counts.sum()
        variance = (pooled / (self.highest_ - self.lowest_)[varying] ** 2).sum() / max(1, len(varying))
        entries = len(varying) ** 2
        scarcity = entries / (entries + HALF_RIDGE_ENTRIES_PER_ROW * counts[counts > 0].mean())
        strength = self.regularization * scarcity + 1 / np.maximum(counts, 1)
        return np.maximum(variance * strength, MIN_RIDGE), pooled

    def _covariance(self, k: int, varying: np.ndarray, ridges: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        covariance = self.scatters_[k].take(varying, axis=0).take(varying, axis=1)
        covariance /= max(1, self.class_counts_[k])
        ridge = ridges[k] * (self.highest_ - self.lowest_)[varying] ** 2
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal() + ridge, VARIANCE_FLOOR * pooled))
        return covariance

    def _derive(self) -> Densities:
        """The Gaussians of the classes that have rows, over the features that vary."""
        seen, varying, smoothing = np.flatnonzero(self.class_counts_), self._varying(), self._smoothing()
        means, priors = self.means_[seen][:, varying], self.class_counts_[seen] / self.class_counts_.sum()
        rough = smoothing[0].min() > FLOAT32_RIDGE
        return Densities(
            means, lambda i: self._covariance(seen[i], varying, *smoothing), priors, rough, self.n_jobs
        )

    def _by_blocks(self, X: np.ndarray, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        varying, pieces = self._varying(), blocks(X, self._ready().block_rows)

        def on_varying(rows: np.ndarray) -> np.ndarray:
            return work(rows if len(varying) == X.shape[1] else rows.take(varying, axis=1))

        n_jobs = self.n_jobs if X.size * len(self.classes_) > THREADED_VALUES else 1
        return np.concatenate(list(parallel_map(on_varying, pieces, n_jobs)))

    def _scores(self, X: np.ndarray) -> np.ndarray:
        scores = np.full((len(X), len(self.classes_)), -np.inf)
        scores[:, self.class_counts_ > 0] = self._by_blocks(X, self._ready().logs)
        return scores
