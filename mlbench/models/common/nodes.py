"""What the tree and the forest share: trees grown by scikit-learn, and kept as plain arrays."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from mlbench.labels import encode
from mlbench.models.common.base import Classifier, check_choice, check_number
from mlbench.models.common.columns import column_range
from mlbench.models.common.state import Derives, as_float32, check_array, check_sizes
from mlbench.schema import Unsupported

LEAF = -1
# While a tree grows, scikit-learn holds a float64 for every class in every node.
MAX_GROWING_SHARES = 2**29
# scikit-learn splits in float32, and takes values within 1e-7 for equal. A column is moved to [0, 2) first
# if its range is this many times smaller than its largest value, or than 1.
CRAMPED = 1024
NODE_ARRAYS = ("left_", "right_", "feature_", "threshold_", "node_rows_", "outcome_")


class Trees(Derives, Classifier):
    """One or more decision trees, laid end to end.

    Tree t has the nodes from ``roots_[t]`` to ``roots_[t + 1]``. For each node, ``left_`` and ``right_`` are
    its children, counted from its root (-1 in a leaf); a row goes left if its value of ``feature_`` is at
    most ``threshold_``; and ``node_rows_`` counts the distinct training rows that reached it. Values are
    compared as the float32 of (value - ``origin_``) / ``unit_``, which are 0 and 1 for most features.
    A leaf's class shares are ``shares_[outcome_]``; a fork's ``outcome_`` is its majority class.
    """

    max_depth: int | None
    max_features: int | str | None
    min_samples_leaf: int
    left_: np.ndarray
    right_: np.ndarray
    feature_: np.ndarray
    threshold_: np.ndarray
    node_rows_: np.ndarray
    outcome_: np.ndarray

    def check_params(self) -> None:
        if self.max_depth is not None:
            check_number("max_depth", self.max_depth, 1, whole=True)
        if isinstance(self.max_features, str):
            check_choice("max_features", self.max_features, ("sqrt", "log2"))
        elif self.max_features is not None:
            check_number("max_features", self.max_features, 1, whole=True)
        check_number("min_samples_leaf", self.min_samples_leaf, 1, whole=True)

    def check_state(self) -> None:
        n_classes, width = check_sizes(self)
        count = len(check_array(self, "left_", "i", (None,)))
        roots = check_array(self, "roots_", "i", (None,), 0, count)
        if len(roots) < 2 or roots[0] != 0 or roots[-1] != count or (np.diff(roots) < 1).any():
            raise ValueError("roots_ does not divide the nodes into trees")
        outcomes = len(check_array(self, "shares_", "f", (None, n_classes), 0, 1))
        check_array(self, "outcome_", "i", (count,), 0, outcomes - 1)
        check_array(self, "right_", "i", (count,))
        check_array(self, "feature_", "i", (count,), 0, width - 1)
        check_array(self, "threshold_", "f", (count,))
        check_array(self, "origin_", "f", (width,))
        check_array(self, "unit_", "f", (width,), np.finfo(float).tiny)
        check_array(self, "node_rows_", "i", (count,), 0)
        sizes = np.repeat(np.diff(roots), np.diff(roots))
        places = np.arange(count) - np.repeat(roots[:-1], np.diff(roots))
        for child in (self.left_, self.right_):
            if not np.where(self.left_ == LEAF, child == LEAF, (child > places) & (child < sizes)).all():
                raise ValueError("a node's children must follow it in its own tree")

    def _prepare(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The rows in float32, and each row's class index."""
        self.check_params()
        X, y = self._training_rows(X, y, reset=True)
        classes, codes = encode(y)
        leaves = min(len(X) // self.min_samples_leaf, 2 ** min(self.max_depth or 62, 62))
        if 2 * leaves * len(classes) > MAX_GROWING_SHARES:
            raise Unsupported(
                f"a tree of up to {leaves:,} leaves and {len(classes):,} classes could take over "
                f"{MAX_GROWING_SHARES * 8 // 2**30} GiB to grow; set max_depth or raise min_samples_leaf"
            )
        self.classes_ = classes
        low, high = column_range(X)
        span = high - low
        cramped = (span > 0) & (span * CRAMPED < np.maximum(np.maximum(-low, high), 1))
        self.origin_ = np.where(cramped, low, 0)
        self.unit_ = np.exp2(np.floor(np.log2(np.where(cramped, span, 1))))
        return self._as_split(X), codes

    def _as_split(self, X: np.ndarray) -> np.ndarray:
        """Rows as the trees compare them."""
        if np.count_nonzero(self.origin_) or np.count_nonzero(self.unit_ - 1):
            X = (X - self.origin_) / self.unit_
        return as_float32(X)

    def _grow(
        self, X: np.ndarray, codes: np.ndarray, seed: Any, weights: np.ndarray | None = None
    ) -> list[Any]:
        """One tree's NODE_ARRAYS, then its mixed leaves' places and shares, then its depth."""
        most = self.max_features
        grower = DecisionTreeClassifier(
            max_depth=self.max_depth,
            max_features=most if most is None or isinstance(most, str) else min(most, X.shape[1]),
            min_samples_leaf=self.min_samples_leaf,
            random_state=seed,
        )
        with config_context(skip_parameter_validation=True):
            tree = grower.fit(X, codes, sample_weight=weights, check_input=False).tree_
        shares = tree.value[:, 0]
        majority = shares.argmax(axis=1)
        mixed = np.flatnonzero((tree.children_left == LEAF) & (shares[np.arange(len(shares)), majority] < 1))
        whole = (tree.children_left, tree.children_right, tree.feature.clip(0), tree.n_node_samples, majority)
        left, right, feature, rows, outcome = (array.astype(np.int32) for array in whole)
        return [
            left,
            right,
            feature,
            tree.threshold.copy(),
            rows,
            outcome,
            mixed,
            shares[mixed],
            tree.max_depth,
        ]

    def _keep(self, grown: Iterable[list[Any]]) -> None:
        *arrays, mixed, shares, depths = zip(*grown, strict=True)
        for name, parts in zip(NODE_ARRAYS, arrays, strict=True):
            setattr(self, name, np.concatenate(parts))
        self.threshold_ = self.threshold_ * self.unit_[self.feature_] + self.origin_[self.feature_]
        self.roots_ = np.cumsum([0, *map(len, arrays[0])])
        self.shares_ = np.vstack([np.eye(len(self.classes_)), *shares])
        places = np.concatenate([root + leaves for root, leaves in zip(self.roots_, mixed, strict=False)])
        self.outcome_[places] = len(self.classes_) + np.arange(len(places))
        leaves = int((self.left_ == LEAF).sum())
        self.n_parameters_ = 4 * (len(self.left_) - leaves) + leaves + len(places) * len(self.classes_)
        self.n_epochs_ = 1
        self.details_: dict[str, Any] = {
            "nodes": len(self.left_),
            "leaves": leaves,
            "depth": int(max(depths)),
        }
        self._derived = []
        self._ready()

    def _derive(self) -> list[Any]:
        """scikit-learn's compiled walker for each tree. It trusts the arrays, as ``check_state`` vouches."""
        return [self._walker(slice(*ends)) for ends in pairwise(self.roots_.tolist())]

    def _walker(self, part: slice) -> Any:
        tree_type, node_type = _pickled_form()
        nodes = np.zeros(part.stop - part.start, node_type)
        nodes["left_child"], nodes["right_child"] = self.left_[part], self.right_[part]
        nodes["feature"] = feature = self.feature_[part]
        nodes["threshold"] = (self.threshold_[part] - self.origin_[feature]) / self.unit_[feature]
        tree = tree_type(self.n_features_in_, np.ones(1, np.intp), 1)
        values = np.zeros((len(nodes), 1, 1))
        tree.__setstate__({"max_depth": 0, "node_count": len(nodes), "nodes": nodes, "values": values})
        return tree

    def _votes(self, X: np.ndarray) -> np.ndarray:
        """The trees' mean class shares, of shape (rows, classes)."""
        X = self._as_split(X)
        leaves = np.stack([tree.apply(X) for tree in self._ready()]) + self.roots_[:-1, None]
        outcomes = self.outcome_.take(leaves).T.ravel()
        starts = np.arange(0, leaves.size + 1, len(leaves), dtype=np.int32)
        chosen = csr_array((np.ones(leaves.size), outcomes, starts), shape=(len(X), len(self.shares_)))
        return chosen @ self.shares_ / len(leaves)


@cache
def _pickled_form() -> tuple[Any, np.dtype]:
    """The class and the node type with which the installed scikit-learn rebuilds a pickled tree."""
    tree_type, _, state = DecisionTreeClassifier(random_state=0).fit([[0]], [0]).tree_.__reduce__()
    return tree_type, state["nodes"].dtype
