"""What the tree and the forest share: trees grown by scikit-learn, and kept as plain arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from mlbench.labels import encode
from mlbench.models.common.base import Classifier, check_choice, check_number
from mlbench.models.common.columns import column_range, training_matrix
from mlbench.models.common.state import Derives, as_float32, check_array, check_sizes
from mlbench.models.common.traversal import LEAF, Traversal
from mlbench.schema import Unsupported

ClassWeight = str | Mapping[Any, float] | None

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
    # Models stored in format 1 lack these two, and get the defaults.
    class_weight: ClassWeight = None
    min_weight_fraction_leaf: float = 0.0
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
        check_number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5)
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_number(f"class_weight of {label!r}", weight, 0, open_low=True)
        elif self.class_weight is not None and self.class_weight != "balanced":
            raise ValueError(
                f"class_weight must be None, balanced or a weight for each class, not {self.class_weight!r}"
            )

    def check_state(self) -> None:
        n_classes, width = check_sizes(self)
        count = len(check_array(self, "left_", "i", (None,)))
        check_array(self, "roots_", "i", (None,), 0, count)
        outcomes = len(check_array(self, "shares_", "f", (None, n_classes), 0, 1))
        check_array(self, "outcome_", "i", (count,), 0, outcomes - 1)
        check_array(self, "right_", "i", (count,))
        check_array(self, "feature_", "i", (count,), 0, width - 1)
        check_array(self, "threshold_", "f", (count,))
        check_array(self, "origin_", "f", (width,))
        check_array(self, "unit_", "f", (width,), np.finfo(float).tiny)
        check_array(self, "node_rows_", "i", (count,), 0)
        self._derive()  # checks that the nodes form trees

    def _prepare(self, X: ArrayLike, y: ArrayLike) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """The rows in float32, each row's class index, and its weight if ``class_weight`` gives one."""
        self.check_params()
        X, y = self._training_rows(X, y, reset=True)
        classes, codes = encode(y)
        leaves = min(len(X) // self.min_samples_leaf, 2 ** min(self.max_depth or 62, 62))
        if 2 * leaves * len(classes) > MAX_GROWING_SHARES:
            raise Unsupported(
                f"a tree of up to {leaves:,} leaves and {len(classes):,} classes could take over "
                f"{MAX_GROWING_SHARES * 8 // 2**30} GiB to grow; set max_depth or raise min_samples_leaf"
            )
        weights = None if self.class_weight is None else self._class_weights(classes, codes)[codes]
        self.classes_ = classes
        low, high = column_range(X)
        span = high - low
        cramped = (span > 0) & (span * CRAMPED < np.maximum(np.maximum(-low, high), 1))
        self.origin_ = np.where(cramped, low, 0)
        self.unit_ = np.exp2(np.floor(np.log2(np.where(cramped, span, 1))))
        return training_matrix(X, lambda rows: as_float32(self._rescaled(rows)), "csc"), codes, weights

    def _class_weights(self, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        if not isinstance(self.class_weight, Mapping):
            return len(codes) / (len(classes) * np.bincount(codes))
        # A key may also be a label's text, since that is all that a command line or JSON can give.
        labels = classes.tolist()
        places = {key: k for k, label in enumerate(labels) for key in (str(label), label)}
        weights = np.ones(len(labels))
        for label, weight in self.class_weight.items():
            if label not in places:
                raise ValueError(
                    f"class_weight names {label!r}, which is not among the classes {labels[:20]}"
                )
            weights[places[label]] = weight
        return weights

    def _rescaled(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin_) / self.unit_ if self.origin_.any() or (self.unit_ != 1).any() else X

    def _grow(self, X: Any, codes: np.ndarray, weights: np.ndarray | None, seed: Any) -> list[Any]:
        """One tree's NODE_ARRAYS, then its mixed leaves' places and shares, then its depth."""
        most = self.max_features
        grower = DecisionTreeClassifier(
            max_depth=self.max_depth,
            max_features=most if most is None or isinstance(most, str) else min(most, X.shape[1]),
            min_samples_leaf=self.min_samples_leaf,
            min_weight_fraction_leaf=self.min_weight_fraction_leaf,
            random_state=seed,
        )
        with config_context(skip_parameter_validation=True):
            tree = grower.fit(X, codes, sample_weight=weights, check_input=False).tree_
        shares = tree.value[:, 0]
        majority = shares.argmax(axis=1)
        mixed = np.flatnonzero((tree.children_left == LEAF) & (shares[np.arange(len(shares)), majority] < 1))
        whole = (tree.children_left, tree.children_right, tree.feature.clip(0), tree.n_node_samples, majority)
        left, right, feature, rows, outcome = (array.astype(np.int32) for array in whole)
        nodes = [left, right, feature, tree.threshold.copy(), rows, outcome]
        return [*nodes, mixed, shares[mixed], tree.max_depth]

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

    def _derive(self) -> Traversal:
        thresholds = (self.threshold_ - self.origin_[self.feature_]) / self.unit_[self.feature_]
        return Traversal(self.left_, self.right_, self.feature_, thresholds, self.roots_, self.n_features_in_)

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """The node that each row reaches in each tree; shape (rows, trees)."""
        X = self._rescaled(X)
        return self._ready().leaves(X if X.itemsize == 1 else as_float32(X))
