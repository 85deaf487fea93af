"""A random forest."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.utils import check_random_state

from mlbench.models import progress
from mlbench.models.common.base import check_number, count_threads
from mlbench.models.common.nodes import ClassWeight, Trees
from mlbench.models.common.threads import blocks, parallel_map

TILE = 2**22
# Below these sizes, threads that grow or walk trees mostly wait for Python's lock.
THREADED_VALUES = 8000
THREADED_ROWS = 1000


class RandomForest(Trees):
    """Trees grown on bootstrap samples, with their class shares averaged (Breiman, 2001).

    Each tree shrinks to the plain arrays that ``Trees`` describes as soon as it has grown. As in
    scikit-learn, ``class_weight`` sets how likely a row is to be drawn.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int | None = None,
        max_features: int | str | None = "sqrt",
        min_samples_leaf: int = 1,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
        class_weight: ClassWeight = None,
        min_weight_fraction_leaf: float = 0.0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.min_weight_fraction_leaf = min_weight_fraction_leaf

    def check_params(self) -> None:
        super().check_params()
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        count_threads(self.n_jobs)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, codes, weights = self._prepare(X, y)
        n, chances = len(codes), None if weights is None else weights / weights.sum()
        seeds = check_random_state(self.random_state).randint(np.iinfo(np.int32).max, size=self.n_estimators)

        def grow(seed: int) -> list[Any]:
            drawn = np.random.RandomState(seed).choice(n, n, p=chances)
            return self._grow(rows, codes, np.bincount(drawn, minlength=n).astype(np.float64), seed)

        grown, n_jobs = [], self.n_jobs if n * self.n_features_in_ >= THREADED_VALUES else 1
        for tree in parallel_map(grow, seeds.tolist(), n_jobs):
            grown.append(tree)
            progress.report(len(grown), len(seeds))
        self._keep(grown)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._by_blocks(X, self._votes)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._by_blocks(X, lambda block: self._votes(block).argmax(axis=1))
        return self.classes_[best]

    def _votes(self, X: np.ndarray) -> np.ndarray:
        """The trees' mean class shares, of shape (rows, classes)."""
        outcomes = self.outcome_.take(self._leaves(X))
        n_trees = outcomes.shape[1]
        starts = np.arange(0, outcomes.size + 1, n_trees, dtype=np.int32)
        chosen = csr_array((np.ones(outcomes.size), outcomes.ravel(), starts), (len(X), len(self.shares_)))
        return chosen @ self.shares_ / n_trees

    def _by_blocks(self, X: ArrayLike, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        X = self._test_rows(X)
        share = max(THREADED_ROWS, -(-len(X) // count_threads(self.n_jobs)))
        most = TILE // (X.shape[1] + len(self.roots_) + len(self.classes_))
        return np.concatenate(list(parallel_map(work, blocks(X, min(share, most)), self.n_jobs)))
