"""Finds the leaves that rows reach in decision trees that are stored as plain arrays."""

import numpy as np

from mlbench.models.common.threads import blocks

LEAF = -1
PATHS = 2**15  # (row, tree) pairs that descend together, so that their arrays stay in the cache
LEVELS = 4  # descended before the paths that have reached a leaf are dropped


class Traversal:
    """Trees laid end to end: tree t has the nodes from ``roots[t]`` to ``roots[t + 1]``.

    ``left`` and ``right`` count from the tree's root, and are LEAF in a leaf. A row goes left if its value of
    ``feature`` is at most ``threshold``, or is NaN where ``missing_left`` is true. Raises ValueError unless
    every path ends in a leaf and tests only features below ``n_features``.
    """

    def __init__(
        self,
        left: np.ndarray,
        right: np.ndarray,
        feature: np.ndarray,
        threshold: np.ndarray,
        roots: np.ndarray,
        n_features: int,
        missing_left: np.ndarray | None = None,
    ) -> None:
        sizes, nodes = np.diff(roots), np.arange(len(left))
        if len(roots) < 2 or roots[0] != 0 or roots[-1] != len(left) or sizes.min() < 1:
            raise ValueError("the roots do not divide the nodes into trees")
        self.roots, self.is_fork = roots[:-1].astype(np.intp), left != LEAF
        starts = np.repeat(self.roots, sizes)
        places, limits = nodes - starts, np.repeat(sizes, sizes)
        for child in (left, right):
            if not np.where(self.is_fork, (child > places) & (child < limits), child == LEAF).all():
                raise ValueError("a node's children must follow it in its own tree")
        self.feature = np.where(self.is_fork, feature, 0).astype(np.intp)
        if self.feature.min() < 0 or self.feature.max() >= n_features:
            raise ValueError("a node tests a feature that the model does not have")
        # Node i's children are at 2i (right) and 2i + 1 (left). A leaf is its own child.
        children = [np.where(self.is_fork, child + starts, nodes) for child in (right, left)]
        self.children = np.stack(children, axis=1).ravel()
        self.threshold = threshold
        self.missing_left = None if missing_left is None else missing_left.astype(bool)

    def leaves(self, X: np.ndarray) -> np.ndarray:
        """The node, counted over all trees, that each row reaches in each tree; shape (rows, trees)."""
        return np.concatenate([self._descend(block) for block in blocks(X, PATHS // len(self.roots))])

    def _descend(self, X: np.ndarray) -> np.ndarray:
        values, nodes = X.ravel(), np.tile(self.roots, len(X))
        row_starts = np.repeat(np.arange(0, X.size, X.shape[1]), len(self.roots))
        reached, paths = np.empty_like(nodes), np.arange(len(nodes))
        while len(paths):
            for _ in range(LEVELS):
                tested = values.take(self.feature.take(nodes) + row_starts)
                go_left = tested <= self.threshold.take(nodes)
                if self.missing_left is not None:
                    go_left |= np.isnan(tested) & self.missing_left.take(nodes)
                nodes = self.children.take(2 * nodes + go_left)
            reached[paths] = nodes
            going = np.flatnonzero(self.is_fork.take(nodes))
            nodes, row_starts, paths = nodes.take(going), row_starts.take(going), paths.take(going)
        return reached.reshape(len(X), -1)
