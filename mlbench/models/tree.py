"""A decision tree."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mlbench.models.common.nodes import ClassWeight, Trees
from mlbench.models.common.threads import blocks
from mlbench.models.common.traversal import LEAF
from mlbench.schema import Explanation, Reference, Split

TILE = 2**22


class DecisionTree(Trees):
    """scikit-learn's ``DecisionTreeClassifier``, kept as the plain arrays that ``Trees`` describes.

    A leaf of one class ignores ``class_weight``, so use that with a limit on depth or leaf size.
    """

    def __init__(
        self,
        max_depth: int | None = None,
        max_features: int | str | None = None,
        min_samples_leaf: int = 1,
        random_state: int | None = 0,
        class_weight: ClassWeight = None,
        min_weight_fraction_leaf: float = 0.0,
    ) -> None:
        self.max_depth = max_depth
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state
        self.class_weight = class_weight
        self.min_weight_fraction_leaf = min_weight_fraction_leaf

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._keep([self._grow(*self._prepare(X, y), self.random_state)])
        return self

    @property
    def node_labels_(self) -> np.ndarray:
        """The majority class of every node."""
        return self.classes_[self.shares_.argmax(axis=1)[self.outcome_]]

    def apply(self, X: ArrayLike) -> np.ndarray:
        """The leaf that each row reaches."""
        X = self._test_rows(X)
        return np.concatenate([self._leaves(block)[:, 0] for block in blocks(X, TILE // X.shape[1])])

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        leaves = self.apply(X)
        return self.shares_[self.outcome_[leaves]]

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._labels(self.apply(X))

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """The tests on each row's way to its leaf, and the share of the leaf's rows that have its class."""
        leaves = self.apply(X)
        forks = np.flatnonzero(self.left_ != LEAF)
        parents = np.zeros(len(self.left_), np.intp)
        parents[self.left_[forks]] = parents[self.right_[forks]] = forks
        explanations = []
        for leaf, label in zip(leaves.tolist(), self._labels(leaves).tolist(), strict=True):
            path, node = [], leaf
            while node:
                fork = parents[node]
                below = bool(self.left_[fork] == node)
                path.append(Split(int(self.feature_[fork]), float(self.threshold_[fork]), below))
                node = fork
            winner = Reference("leaf", leaf, label, "purity", float(self.shares_[self.outcome_[leaf]].max()))
            explanations.append(Explanation(label, winner, path=tuple(reversed(path))))
        return explanations

    def _labels(self, leaves: np.ndarray) -> np.ndarray:
        outcomes = self.outcome_.take(leaves)
        mixed = np.flatnonzero(outcomes >= len(self.classes_))
        outcomes[mixed] = self.shares_[outcomes[mixed]].argmax(axis=1)
        return self.classes_.take(outcomes)
