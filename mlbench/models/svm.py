"""A support vector machine with the RBF kernel."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mlbench.models import progress, rbf
from mlbench.models.base import Classifier, check_choice, check_number, count_threads
from mlbench.models.margins import solve_pair
from mlbench.models.state import check_array, check_sizes
from mlbench.models.threads import blocks, spread


class KernelSVM(Classifier):
    def __init__(self, C: float = 10.0, gamma: float | str = "scale", n_jobs: int | None = -1) -> None:
        self.C = C
        self.gamma = gamma
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        check_number("C", self.C, 0, open_low=True)
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, ("scale", "auto"))
        else:
            check_number("gamma", self.gamma, 0, open_low=True)
        count_threads(self.n_jobs)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        X, y = self._training_rows(X, y, reset=True)
        self.classes_, codes = np.unique(y, return_inverse=True)
        n_classes = len(self.classes_)
        self.centre_ = (
            X[:: len(X) // 1024 + 1].mean(axis=0, dtype=np.float64).astype(np.float32).astype(float)
        )
        self.gamma_ = self._gamma(X)
        lifted = rbf.lift(X, self.centre_, self.gamma_, np.float32)
        members = [np.flatnonzero(codes == k) for k in range(n_classes)]
        pairs = list(combinations(range(n_classes), 2))

        def solve(pair: tuple[int, int]) -> tuple[np.ndarray, float]:
            first, second = members[pair[0]], members[pair[1]]
            return solve_pair(
                lifted, np.concatenate([first, second]), np.repeat([1, -1], [len(first), len(second)]), self.C
            )

        weights = np.zeros((n_classes - 1, len(X)))
        self.intercept_ = np.zeros(len(pairs))
        for done, (beta, bias) in enumerate(spread(solve, pairs, self.n_jobs)):
            i, j = pairs[done]
            weights[j - 1, members[i]], weights[i, members[j]] = np.split(beta, [len(members[i])])
            self.intercept_[done] = bias
            progress.report(done + 1, len(pairs))
        order = np.concatenate(members)
        self.support_ = order[weights.any(axis=0)[order]]
        self.support_vectors_ = X[self.support_]
        self.n_support_ = np.bincount(codes[self.support_], minlength=n_classes)
        self.dual_coef_ = weights[:, self.support_]
        self.n_parameters_ = self.support_vectors_.size + self.dual_coef_.size + len(pairs)
        self.details_: dict[str, Any] = {"support_vectors": len(self.support_)}
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._by_blocks(X, lambda d: self._votes(d).argmax(axis=1))
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self._by_blocks(X, lambda d: d[1, 0] if len(d) == 2 else self._votes(d))

    def _votes(self, decisions: np.ndarray) -> np.ndarray:
        return (decisions > 0).sum(axis=1).T.astype(float)

    def _gamma(self, X: np.ndarray) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        return 1 / X.shape[1] / (1 if self.gamma == "auto" else float(X.var(dtype=np.float64)) or 1)

    def _by_blocks(self, X: ArrayLike, reduce: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        X = self._test_rows(X)
        n = len(self.classes_)
        support = rbf.lift(self.support_vectors_, self.centre_, self.gamma_, np.float32)
        ends = np.cumsum([0, *self.n_support_])

        def decide(block: np.ndarray) -> np.ndarray:
            rows = rbf.mirror(rbf.lift(block, self.centre_, self.gamma_, np.float32))
            sums = np.zeros((n, n, len(block)))
            for k in range(n):
                part = slice(ends[k], ends[k + 1])
                sums[k, np.arange(n) != k] = self.dual_coef_[:, part] @ rbf.kernel(support[part], rows)
            sums += sums.transpose(1, 0, 2)
            sums[np.triu_indices(n, 1)] += self.intercept_[:, None]
            sums[np.triu_indices(n, 1)[::-1]] = -sums[np.triu_indices(n, 1)]
            return reduce(sums)

        return np.concatenate(list(spread(decide, blocks(X, 512), self.n_jobs)))

    def check_state(self) -> None:
        n_classes, width = check_sizes(self)
        count = int(check_array(self, "n_support_", "i", (n_classes,), 0).sum())
        check_array(self, "support_vectors_", "fiub", (count, width))
        check_array(self, "dual_coef_", "f", (n_classes - 1, count))
