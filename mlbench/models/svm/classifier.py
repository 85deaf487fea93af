"""A support vector machine with the RBF kernel."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mlbench.labels import encode
from mlbench.models.common.base import Classifier, agreeing, check_choice, check_number, count_threads
from mlbench.models.common.heap import keep_freed_memory
from mlbench.models.common.state import Derives, check_array, check_sizes
from mlbench.models.common.threads import blocks, one_blas_thread, parallel_map
from mlbench.models.svm import rbf
from mlbench.models.svm.one_vs_one import solve_all
from mlbench.models.svm.probabilities import couple, fit_slope
from mlbench.schema import Unsupported

MAX_WEIGHTS = 2**28
# A kernel value is off by about its dtype's epsilon times the largest γ|x - centre|², and C multiplies that.
FLOAT32_REACH = 300
FLOAT64_REACH = 1e11
FLOAT32_ROWS = 200
PAIR_SUMS = 2**22


class KernelSVM(Derives, Classifier):
    """The model of ``sklearn.svm.SVC``: one machine for each pair of classes, and a vote among them.

    It is solved by working sets, with kernel values from BLAS (see working_set.py). ``gamma`` is a number,
    "scale" for 1 / (features × the variance of all values), or "auto" for 1 / features.

    Fitted: ``support_`` (training row numbers, by class), ``support_vectors_``, ``n_support_`` (classes,),
    ``weights_`` (classes, support vectors: each one's weight for its own class against that class),
    ``biases_`` (classes, classes) and ``gamma_``.

    >>> KernelSVM().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"]).predict([[7]]).tolist()
    ['high']
    """

    def __init__(self, C: float = 10.0, gamma: float | str = "scale", n_jobs: int | None = -1) -> None:
        self.C = C
        self.gamma = gamma
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        check_number("C", self.C, 1e-12, 1e12)
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, ("scale", "auto"))
        else:
            check_number("gamma", self.gamma, 0, open_low=True)
        count_threads(self.n_jobs)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        X, y = self._training_rows(X, y, reset=True)
        classes, codes = encode(y)
        if len(classes) * max(len(X), len(classes)) > MAX_WEIGHTS:
            raise Unsupported(
                f"{len(X):,} rows of {len(classes):,} classes need {len(X) * len(classes):,} weights, "
                f"and the limit is {MAX_WEIGHTS:,}"
            )
        self.centre_ = X[:: len(X) // 1024 + 1].mean(axis=0, dtype=np.float64)
        self.gamma_ = self._gamma(X)
        lifted = rbf.lift(X, self.centre_, self.gamma_, np.float32)
        reaches = 1 - lifted[:, -2]
        if not reaches.max() < FLOAT64_REACH:
            raise ValueError(f"gamma={self.gamma_:g} is too large for the spread of these values; scale them")
        # An outlier may reach further, since it has few neighbours whose errors could add up.
        reach = max(np.quantile(reaches, 0.99), reaches.max() / 64)
        worthwhile = len(X) > FLOAT32_ROWS and reach * max(self.C, 10) < FLOAT32_REACH
        self.precision_ = "float32" if worthwhile else "float64"
        if self.precision_ == "float64":
            lifted = rbf.lift(X, self.centre_, self.gamma_, np.float64)
        keep_freed_memory()
        order = np.argsort(codes, kind="stable")
        members = np.split(order, np.bincount(codes).cumsum()[:-1])
        weights, self.biases_ = solve_all(lifted, members, float(self.C), count_threads(self.n_jobs))
        self.classes_ = classes
        self.support_ = order[np.count_nonzero(weights, axis=0)[order] > 0]
        self.support_vectors_ = X[self.support_]
        self.n_support_ = np.bincount(codes[self.support_], minlength=len(classes))
        self.weights_ = weights[:, self.support_].astype(self.precision_, order="C")
        rivals = len(classes) - 1
        self.n_parameters_ = len(self.support_) * (X.shape[1] + rivals) + len(classes) * rivals // 2
        self.details_: dict[str, Any] = {"support_vectors": len(self.support_)}
        self._derived = []
        self._ready()
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the most votes; as in libsvm, a tie goes to the first."""
        best = self._by_blocks(X, lambda leads: _votes(leads).argmax(axis=0))
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Sigmoids of the pairs' decision values, coupled; the class with the most votes gets the largest."""
        check_is_fitted(self, "classes_")
        slope = self._slope()
        return self._by_blocks(
            X, lambda leads: agreeing(couple(slope * leads.astype(np.float64)), _votes(leads).argmax(axis=0))
        )

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """As in ``SVC``: for two classes, the second's lead; else the votes, ± up to ⅓ for the leads."""

        def scores(leads: np.ndarray) -> np.ndarray:
            if len(leads) == 2:
                return leads[1, 0].astype(np.float64)
            total = leads.sum(axis=1, dtype=np.float64)
            return (_votes(leads) + total / (3 * (np.abs(total) + 1))).T

        return self._by_blocks(X, scores)

    def check_state(self) -> None:
        self.check_params()
        n_classes, width = check_sizes(self)
        count = sum(check_array(self, "n_support_", "i", (n_classes,), 0).tolist())
        check_array(self, "support_", "i", (count,), 0)
        check_array(self, "support_vectors_", "fiub", (count, width))
        check_array(self, "weights_", "f", (n_classes, count), 0)
        check_array(self, "biases_", "f", (n_classes, n_classes))
        check_array(self, "centre_", "f", (width,))
        check_number("gamma_", getattr(self, "gamma_", None), 0, open_low=True)
        check_choice("precision_", getattr(self, "precision_", None), ("float32", "float64"))

    def _gamma(self, X: np.ndarray) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto":
            return 1 / X.shape[1]
        origin, total, squares = self.centre_.mean(), 0.0, 0.0
        for block in blocks(X, rbf.TILE // X.shape[1]):
            deviations = np.subtract(block, origin, dtype=np.float64).ravel()
            total, squares = total + deviations.sum(), squares + np.einsum("i,i", deviations, deviations)
        variance = float(squares / X.size - (total / X.size) ** 2)
        return 1 / (X.shape[1] * variance) if variance > 0 else 1.0

    def _derive(self) -> dict[str, Any]:
        lifted = rbf.lift(self.support_vectors_, self.centre_, self.gamma_, self.precision_)
        return {"support": rbf.mirror(lifted)}

    def _slope(self) -> float:
        """Fitted when probabilities are first asked for, so that those who want labels do not pay for it."""
        derived = self._ready()
        if "slope" not in derived:
            codes = np.repeat(np.arange(len(self.classes_)), self.n_support_)
            n_rows = int(self.support_.max(initial=0)) + 1  # nearly all the training rows
            with one_blas_thread():
                derived["slope"] = fit_slope(
                    derived["support"], codes, self.weights_, self.biases_, self.C, n_rows
                )
        return derived["slope"]

    def _by_blocks(self, X: ArrayLike, reduce: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """``reduce`` of each class's lead over each other, (classes, classes, rows), a block at a time."""
        X = self._test_rows(X)
        support, n_classes = self._ready()["support"], len(self.classes_)
        wide = X.shape[1] >= rbf.WIDE
        size = min(512 if wide else 1024, PAIR_SUMS // n_classes**2)
        tile = 1024 if wide else max(128, rbf.TILE // max(1, min(size, len(X))))
        ends = np.cumsum([0, *self.n_support_]).tolist()

        def decide(block: np.ndarray) -> np.ndarray:
            rows = rbf.lift(block, self.centre_, self.gamma_, self.precision_)
            sums = np.zeros((n_classes, n_classes, len(block)), self.precision_)
            for k, (first, end) in enumerate(pairwise(ends)):
                for start in range(first, end, tile):
                    part = slice(start, min(start + tile, end))
                    sums[k] += self.weights_[:, part] @ rbf.kernel(support[part], rows)
            leads = sums - sums.transpose(1, 0, 2)
            leads += self.biases_.astype(self.precision_)[:, :, None]
            return reduce(leads)

        return np.concatenate(list(parallel_map(decide, blocks(X, size), self.n_jobs)))


def _votes(leads: np.ndarray) -> np.ndarray:
    """Shape (classes, rows). A lead of zero counts for the later class."""
    return ((leads > 0) | ((leads == 0) & np.tri(len(leads), k=-1, dtype=bool)[:, :, None])).sum(axis=1)
