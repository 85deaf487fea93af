"""Plain-array stand-ins for the scikit-learn estimators of format 1 that predict with private parts.

They give the labels and probabilities that the originals gave, whichever scikit-learn is installed.
"""

from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances, pairwise_kernels
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from mlbench.models.common.base import check_choice
from mlbench.models.common.state import Derives, check_array, check_sizes
from mlbench.models.common.threads import blocks
from mlbench.models.common.traversal import Traversal
from mlbench.results.model_file.objects import restore

TILE = 2**21  # numbers in a block's largest temporary array


class Predictor(BaseEstimator):
    """A fitted model that only predicts. A classifier's label is its most probable class."""

    classes_: np.ndarray
    n_features_in_: int

    @classmethod
    def of(cls, **state: Any) -> Self:
        return restore(cls, state)

    def fit(self, X: Any, y: Any = None) -> Self:
        raise ValueError("this model was saved for predicting only; train a new one")

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class _Trees(Derives, Predictor):
    """``nodes_`` holds the arguments of ``Traversal``, ``values_`` what each node adds to the scores."""

    nodes_: dict[str, np.ndarray]
    values_: np.ndarray
    dtype_ = "float32"  # in which rows meet the thresholds

    def _derive(self) -> Traversal:
        return Traversal(**self.nodes_, n_features=self.n_features_in_)

    def _check_values(self, *shape: int) -> None:
        check_choice("dtype_", self.dtype_, ("float32", "float64"))
        check_array(self, "values_", "f", (len(self._ready().feature), *shape))

    def _sums(self, X: Any, outputs: int) -> np.ndarray:
        """The sum of the leaves' values, of shape (rows, outputs)."""
        X = validate_data(self, X, reset=False, dtype=self.dtype_, ensure_all_finite="allow-nan")
        trees = self._ready()
        parts = blocks(X, TILE // (len(trees.roots) * self.values_[0].size))
        return np.vstack([self.values_[trees.leaves(x)].reshape(len(x), -1, outputs).sum(1) for x in parts])


class SavedRegressionTree(RegressorMixin, _Trees):
    """A regression tree."""

    def check_state(self) -> None:
        self._check_values(1)

    def predict(self, X: Any) -> np.ndarray:
        return self._sums(X, 1).ravel()


class SavedForest(ClassifierMixin, _Trees):
    """One or more classification trees, with their class shares averaged."""

    def check_state(self) -> None:
        self._check_values(check_sizes(self)[0])

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._sums(X, len(self.classes_)) / len(self._ready().roots)


class SavedBoosting(ClassifierMixin, _Trees):
    """Stages of a tree for each score, added to ``start_``. Two classes share one score.

    That score times ``slope_`` is the log odds, and ``tie_`` is the class that a score of 0 gives.
    """

    start_: np.ndarray
    slope_: float
    tie_: int

    def check_state(self) -> None:
        n_classes = check_sizes(self)[0]
        check_array(self, "start_", "f", (n_classes if n_classes > 2 else 1,))
        self._check_values(1)

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self.start_ + self._sums(X, len(self.start_))
        return scores.ravel() if len(self.start_) == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return softmax(scores, axis=1) if scores.ndim == 2 else _two_columns(expit(self.slope_ * scores))

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        best = scores.argmax(axis=1) if scores.ndim == 2 else np.where(scores == 0, self.tie_, scores > 0)
        return self.classes_[best]


class SavedSVM(ClassifierMixin, Predictor):
    """A one-vs-one SVM in LIBSVM's layout. ``platt_`` is each pair's sigmoid, of shape (2, pairs or 0)."""

    kernel_: dict[str, Any]
    vectors_: np.ndarray
    counts_: np.ndarray
    dual_coef_: np.ndarray
    intercept_: np.ndarray
    platt_: np.ndarray
    one_vs_rest_: bool
    break_ties_: bool

    def check_state(self) -> None:
        n_classes, width = check_sizes(self)
        check_choice("kernel", self.kernel_["metric"], ("linear", "poly", "rbf", "sigmoid"))
        count = int(check_array(self, "counts_", "i", (n_classes,), 0).sum())
        pairs = n_classes * (n_classes - 1) // 2
        check_array(self, "vectors_", "f", (count, width))
        check_array(self, "dual_coef_", "f", (n_classes - 1, count))
        check_array(self, "intercept_", "f", (pairs,))
        check_array(self, "platt_", "f", (2, pairs if self.platt_.size else 0))

    def _margins(self, X: Any) -> np.ndarray:
        """For each pair of classes, a margin that is positive for the first; shape (rows, pairs)."""
        X = validate_data(self, X, reset=False, dtype=np.float64)
        ends = np.cumsum(self.counts_)
        spans = list(map(slice, ends - self.counts_, ends))
        margins = []
        for block in blocks(X, TILE // len(self.vectors_)):
            kernel = pairwise_kernels(block, self.vectors_, filter_params=True, **self.kernel_)
            sums = [kernel[:, span] @ self.dual_coef_[:, span].T for span in spans]
            pairs = combinations(range(len(spans)), 2)
            margins.append(np.column_stack([sums[i][:, j - 1] + sums[j][:, i] for i, j in pairs]))
        return np.vstack(margins) + self.intercept_

    def _by_class(self, for_first: np.ndarray, for_second: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(self.classes_), len(for_first)))
        for pair, (i, j) in enumerate(combinations(range(len(totals)), 2)):
            totals[i] += for_first[:, pair]
            totals[j] += for_second[:, pair]
        return totals.T

    def decision_function(self, X: Any) -> np.ndarray:
        margins = self._margins(X)
        if len(self.classes_) == 2:
            return -margins.ravel()
        if not self.one_vs_rest_:
            return margins
        totals = self._by_class(margins, -margins)  # squeezed to within a third of a vote, to break ties
        return self._by_class(margins >= 0, margins < 0) + totals / (3 * (np.abs(totals) + 1))

    def predict(self, X: Any) -> np.ndarray:
        if self.break_ties_ and len(self.classes_) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        margins = self._margins(X)
        return self.classes_[self._by_class(margins > 0, margins <= 0).argmax(axis=1)]

    @available_if(lambda self: self.platt_.size > 0)
    def predict_proba(self, X: Any) -> np.ndarray:
        wins = expit(-(self._margins(X) * self.platt_[0] + self.platt_[1])).clip(1e-7, 1 - 1e-7)
        n_classes = len(self.classes_)
        return np.vstack([_couple(block, n_classes) for block in blocks(wins, TILE // n_classes**2)])


def _couple(wins: np.ndarray, k: int) -> np.ndarray:
    """Class probabilities from pairwise ones: Wu, Lin and Weng's (2004) second method.

    It minimises p'Qp one coordinate at a time, and stops where LIBSVM does, so that the answers agree.
    """
    first, second = np.triu_indices(k, 1)
    r = np.zeros((len(wins), k, k))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    Q = -r * r.transpose(0, 2, 1)
    Q[:, range(k), range(k)] = (r**2).sum(axis=1)
    result, rows = np.full((len(wins), k), 1 / k), np.arange(len(wins))
    for _ in range(max(100, k)):
        p = result[rows]
        Qp = np.einsum("nij,nj->ni", Q, p)
        going = np.abs(Qp - (p * Qp).sum(axis=1, keepdims=True)).max(axis=1) >= 0.005 / k
        if not going.any():
            break
        rows, Q, p, Qp = rows[going], Q[going], p[going], Qp[going]
        for t in range(k):
            step = (((p * Qp).sum(axis=1) - Qp[:, t]) / Q[:, t, t])[:, None]
            p[:, [t]] += step
            p, Qp = p / (1 + step), (Qp + step * Q[:, t]) / (1 + step)
        result[rows] = p
    return result


class SavedCalibration(ClassifierMixin, Predictor):
    """The mean over ``folds_``. Each is a classifier and a sigmoid (a, b) for each of its scores."""

    folds_: list[tuple[Any, np.ndarray]]

    def check_state(self) -> None:
        check_sizes(self)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.mean([self._calibrated(X, *fold) for fold in self.folds_], axis=0)

    def _calibrated(self, X: Any, model: Any, sigmoids: np.ndarray) -> np.ndarray:
        scores = model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)
        scores = scores.reshape(len(scores), -1)
        scores = scores[:, -1:] if len(model.classes_) == 2 else scores[:, : len(sigmoids)]
        mapped = expit(-(scores * sigmoids[:, 0] + sigmoids[:, 1]))
        if len(self.classes_) == 2:
            return _two_columns(mapped[:, 0])
        shares = np.zeros((len(mapped), len(self.classes_)))
        shares[:, self.classes_.searchsorted(model.classes_)[: mapped.shape[1]]] = mapped
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)


class SavedCentroids(TransformerMixin, Predictor):
    """k-means: a row's distances to ``cluster_centers_``, and the nearest of them."""

    cluster_centers_: np.ndarray

    def check_state(self) -> None:
        check_array(self, "cluster_centers_", "f", (None, self.n_features_in_))

    def transform(self, X: Any) -> np.ndarray:
        X = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        return euclidean_distances(X, self.cluster_centers_)

    def predict(self, X: Any) -> np.ndarray:
        return self.transform(X).argmin(axis=1)


def _two_columns(second: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - second, second])
