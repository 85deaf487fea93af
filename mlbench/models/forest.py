"""A random forest."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from mlbench.models import progress
from mlbench.models.common.base import check_number, count_threads
from mlbench.models.common.nodes import Trees
from mlbench.models.common.threads import blocks, parallel_map

TILE = 2**22
# Below these sizes, threads that grow or walk trees mostly wait for Python's lock.
THREADED_VALUES = 8000
THREADED_ROWS = 1000


class RandomForest(Trees):
    """Trees grown on bootstrap samples, with their class shares averaged (Breiman, 2001).

    Each tree shrinks to the plain arrays that ``Trees`` describes as soon as it has grown.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int | None = None,
        max_features: int | str | None = "sqrt",
        min_samples_leaf: int = 1,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        count_threads(self.n_jobs)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, codes = self._prepare(X, y)
        seeds = check_random_state(self.random_state).randint(np.iinfo(np.int32).max, size=self.n_estimators)

        def grow(seed: int) -> list[Any]:
            drawn = np.random.RandomState(seed).randint(len(X), size=len(X))
            return self._grow(X, codes, seed, np.bincount(drawn, minlength=len(X)).astype(np.float64))

        grown = []
        for tree in parallel_map(grow, seeds.tolist(), self.n_jobs if X.size >= THREADED_VALUES else 1):
            grown.append(tree)
            progress.report(len(grown), len(seeds))
        self._keep(grown)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._by_blocks(X, self._votes)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._by_blocks(X, lambda block: self._votes(block).argmax(axis=1))
        return self.classes_[best]

    def _by_blocks(self, X: ArrayLike, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        X = self._test_rows(X)
        share = max(THREADED_ROWS, -(-len(X) // count_threads(self.n_jobs)))
        most = TILE // (X.shape[1] + len(self._ready()) + len(self.classes_))
        return np.concatenate(list(parallel_map(work, blocks(X, min(share, most)), self.n_jobs)))
