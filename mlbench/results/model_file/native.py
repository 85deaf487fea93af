"""The scikit-learn estimators whose compiled code trusts their arrays.

``pack`` replaces their compiled parts by plain arrays. ``unpack`` checks every shape and index, and only then
builds those parts again. They are known by class name, so that loading one does not import the others.
"""

from typing import Any

import numpy as np

TREES = {"DecisionTreeClassifier", "DecisionTreeRegressor"}
SVMS = {"SVC", "NuSVC"}
KMEANS = {"KMeans", "MiniBatchKMeans"}
NEIGHBORS = "KNeighborsClassifier"
BOOSTING = "GradientBoostingClassifier"
HISTOGRAMS = "HistGradientBoostingClassifier"


def _kinds(model: Any) -> set[str]:
    return {kind.__name__ for kind in type(model).__mro__ if kind.__module__.startswith("sklearn.")}


def pack(model: Any, state: dict[str, Any]) -> dict[str, Any]:
    kinds = _kinds(model)
    if kinds & TREES and "tree_" in state:
        tree = model.tree_.__getstate__()
        state["tree_"] = _fields(tree["nodes"]) | {"values": tree["values"]}
    if NEIGHBORS in kinds:
        state.pop("_tree", None)
    if kinds & {BOOSTING, HISTOGRAMS} and "_loss" in state:
        state["_loss"] = type(model._loss).__name__
    if HISTOGRAMS in kinds and "_predictors" in state:
        _require(model.is_categorical_ is None, "categorical_features is not supported")
        state["_predictors"] = [[_fields(tree.nodes) for tree in stage] for stage in model._predictors]
        del state["_bin_mapper"]
        state["_scorer"] = None
    return state


def unpack(model: Any) -> None:
    kinds, state = _kinds(model), vars(model)
    if kinds and "classes_" in state and ("coef_" in state or "n_trees_per_iteration_" in state):
        scores = state.get("n_trees_per_iteration_") or len(np.atleast_2d(model.coef_))
        _require(np.shape(model.classes_) == (max(2, scores),), "the classes do not match the scores")
    if kinds & TREES and "tree_" in state:
        _unpack_tree(model)
    if "ForestClassifier" in kinds and "estimators_" in state:
        _require(np.shape(model.classes_) == (model.n_classes_,), "the classes do not match the scores")
    if kinds & SVMS and any(key.endswith("_") for key in state):
        _check_svm(model)
    if kinds & KMEANS and "cluster_centers_" in state:
        _check_array(model.cluster_centers_, (model.n_clusters, model.n_features_in_), "f", "centroids")
        _require(model.n_clusters > 0, "there are no centroids")
        model._n_threads = 1
    if NEIGHBORS in kinds and any(key.endswith("_") for key in state):
        model.fit(model._fit_X, model.classes_[model._y])  # builds its search tree afresh
    if BOOSTING in kinds and "estimators_" in state:
        _unpack_boosting(model)
    if HISTOGRAMS in kinds and "_predictors" in state:
        _unpack_histograms(model)


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check_array(array: Any, shape: tuple[int, ...], kinds: str, what: str) -> None:
    fits = isinstance(array, np.ndarray) and array.shape == shape and array.dtype.kind in kinds
    _require(fits, f"the {what} should be an array of shape {shape}")


def _fields(nodes: np.ndarray) -> dict[str, np.ndarray]:
    return {name: nodes[name].copy() for name in nodes.dtype.names or ()}


def _nodes(fields: dict[str, np.ndarray], dtype: np.dtype) -> np.ndarray:
    """Nodes in this scikit-learn's layout. A field that it gained since the file was saved is zero."""
    nodes = np.zeros(len(next(iter(fields.values()))), dtype)
    for name in fields.keys() & set(dtype.names or ()):
        _check_array(fields[name], nodes.shape, "iuf", f"nodes' {name}")
        nodes[name] = fields[name]
    return nodes


def _check_branches(
    left: np.ndarray, right: np.ndarray, feature: np.ndarray, leaf: np.ndarray, width: int
) -> int:
    """The depth of a tree, if its children follow their parents and its tests lie inside the row."""
    inner = np.flatnonzero(~leaf)
    children = np.concatenate([left[inner], right[inner]])
    is_tree = len(leaf) > 0 and np.array_equal(np.sort(children), np.arange(1, len(leaf)))
    _require(is_tree and (children > np.tile(inner, 2)).all(), "a tree's nodes do not form a tree")
    _require(
        ((feature[inner] >= 0) & (feature[inner] < width)).all(), "a tree tests a feature that is not there"
    )
    depth, level = 0, inner[:1]
    while len(level):
        level = np.concatenate([left[level], right[level]])
        depth, level = depth + 1, level[~leaf[level]]
    return depth


def _unpack_tree(model: Any) -> None:
    from sklearn.tree._tree import NODE_DTYPE, Tree

    nodes, values = _nodes(model.tree_, NODE_DTYPE), model.tree_["values"]
    left, right, width = nodes["left_child"], nodes["right_child"], model.n_features_in_
    _require(((left == -1) == (right == -1)).all(), "a tree's node has only one child")
    depth = _check_branches(left, right, nodes["feature"], left == -1, width)
    n_classes = len(model.classes_) if "DecisionTreeClassifier" in _kinds(model) else 1
    _check_array(values, (len(nodes), 1, n_classes), "f", "leaves' values")
    _require(n_classes > 0 and model.n_outputs_ == 1, "a tree must have one output")
    model.tree_ = Tree(width, np.array([n_classes], np.intp), 1)
    state = {
        "max_depth": depth,
        "node_count": len(nodes),
        "nodes": nodes,
        "values": np.ascontiguousarray(values),
    }
    model.tree_.__setstate__(state)


def _check_svm(model: Any) -> None:
    _require(
        model.kernel in ("linear", "poly", "rbf", "sigmoid"), f"the kernel {model.kernel!r} is not supported"
    )
    classes, vectors = len(model.classes_), len(model.support_)
    pairs = classes * (classes - 1) // 2
    _require(
        pairs and vectors and model._sparse is False and "_impl" not in vars(model), "the SVM is malformed"
    )
    _check_array(model.support_, (vectors,), "i", "support indices")
    _check_array(model.support_vectors_, (vectors, model.n_features_in_), "f", "support vectors")
    _check_array(model._n_support, (classes,), "i", "support counts")
    _check_array(model._dual_coef_, (classes - 1, vectors), "f", "dual coefficients")
    _check_array(model._intercept_, (pairs,), "f", "intercepts")
    for calibration in (model._probA, model._probB):
        _check_array(calibration, (pairs if model._probA.size else 0,), "f", "probability calibration")
    counts = model._n_support.tolist()
    _require(min(counts) >= 0 and sum(counts) == vectors, "the support counts do not match the vectors")


def _unpack_loss(model: Any) -> None:
    from sklearn._loss import loss

    known = (loss.HalfBinomialLoss, loss.HalfMultinomialLoss, loss.ExponentialLoss)
    kind = {kind.__name__: kind for kind in known}[model._loss]
    model._loss = kind(n_classes=len(model.classes_)) if kind is loss.HalfMultinomialLoss else kind()


def _unpack_boosting(model: Any) -> None:
    _unpack_loss(model)
    for tree in model.estimators_.flat:
        fitted = "DecisionTreeRegressor" in _kinds(tree) and tree.tree_.n_features == model.n_features_in_
        _require(fitted, "a stage does not hold trees of the model's width")
    _require(
        model.init_ == "zero" or "DummyClassifier" in _kinds(model.init_), "a custom init is not supported"
    )
    start = model._raw_predict_init(np.zeros((2, model.n_features_in_)))
    _check_array(start, (2, *model.estimators_.shape[1:]), "f", "starting scores")


def _unpack_histograms(model: Any) -> None:
    from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
    from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
    from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

    def predictor(fields: dict[str, np.ndarray]) -> TreePredictor:
        nodes, no_categories = _nodes(fields, PREDICTOR_RECORD_DTYPE), np.zeros((0, 8), np.uint32)
        _require(not nodes["is_categorical"].any(), "a tree tests a category")
        _check_branches(nodes["left"], nodes["right"], nodes["feature_idx"], nodes["is_leaf"] != 0, width)
        return TreePredictor(nodes, no_categories, no_categories)

    _unpack_loss(model)
    width = model.n_features_in_
    _require(model._preprocessor is None and not vars(model).get("_in_fit"), "the model is malformed")
    model._predictors = [[predictor(fields) for fields in stage] for stage in model._predictors]
    model._bin_mapper = _BinMapper(n_threads=1).fit(np.zeros((1, width)))  # asked only for its categories
