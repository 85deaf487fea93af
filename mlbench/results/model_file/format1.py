"""Opens the parts of a format-1 file, which named classes by module and held scikit-learn's attributes.

The attribute names here are those of the file, whatever the installed scikit-learn calls them.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mlbench.models.common.traversal import LEAF
from mlbench.results.model_file import predictors
from mlbench.results.model_file.objects import restore

State = dict[str, Any]

SKLEARN = {
    "calibration": "CalibratedClassifierCV _CalibratedClassifier _SigmoidCalibration",
    "cluster": "KMeans MiniBatchKMeans",
    "decomposition": "PCA TruncatedSVD",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier",
    "ensemble": "AdaBoostClassifier BaggingClassifier ExtraTreesClassifier GradientBoostingClassifier "
    "HistGradientBoostingClassifier RandomForestClassifier VotingClassifier",
    "feature_selection": "VarianceThreshold",
    "kernel_approximation": "Nystroem RBFSampler",
    "linear_model": "LogisticRegression LogisticRegressionCV PassiveAggressiveClassifier Perceptron "
    "RidgeClassifier RidgeClassifierCV SGDClassifier",
    "multiclass": "OneVsOneClassifier OneVsRestClassifier",
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": "KNeighborsClassifier NearestCentroid",
    "neural_network": "MLPClassifier",
    "pipeline": "Pipeline",
    "preprocessing": "LabelBinarizer LabelEncoder MaxAbsScaler MinMaxScaler Normalizer "
    "RobustScaler StandardScaler",
    "semi_supervised": "LabelPropagation LabelSpreading",
    "svm": "LinearSVC NuSVC SVC",
    "tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier",
}
# These serve only training, and scikit-learn no longer takes the None that a file may hold for them.
DROPPED = ("_optimizer", "_loss_function_", "l1_ratios")


def stable_name(name: str) -> str:
    return name.rpartition(".")[2] if name.startswith("mlbench.models.") else name


def migrate(name: str, state: State) -> Any:
    """What stands for a scikit-learn estimator. Those that ``state`` holds have been migrated already."""
    module, _, kind = name.rpartition(".")
    if not (module.startswith("sklearn.") and kind in SKLEARN.get(module[len("sklearn.") :], "").split()):
        raise ValueError(f"it names {name!r}, which a model file may not hold")
    if kind.startswith("_"):  # a piece of a calibration
        return state
    if kind in CONVERTERS and any(key.endswith("_") for key in state):
        return CONVERTERS[kind](state)
    if "_label_binarizer" in state:  # scikit-learn 1.7 kept a ridge's classes only there
        state.setdefault("classes_", state["_label_binarizer"].classes_)
    if "coef_" in state and np.shape(state["classes_"]) != (max(2, len(np.atleast_2d(state["coef_"]))),):
        raise ValueError("the classes do not match the scores")
    if kind == "PassiveAggressiveClassifier":  # scikit-learn 1.10 has it only as a kind of SGD
        kind = "SGDClassifier"
    elif kind.startswith("Logistic") and "coef_" in state and _is_one_vs_rest(state):
        kind, state = "SGDClassifier", _shared(state, "coef_", "intercept_") | {"loss": "log_loss"}
    elif state.get("multi_class") == "multinomial" and len(state.get("classes_", ())) == 2:
        state |= {key: 2 * state[key] for key in ("coef_", "intercept_")}  # 1.7 took a softmax of (-s, s)
    return restore(resolve_name(f"{module}:{kind}"), {k: v for k, v in state.items() if k not in DROPPED})


def _is_one_vs_rest(state: State) -> bool:
    """scikit-learn 1.7 could fit a logistic regression for each class. Only SGD still predicts that way."""
    return len(state["classes_"]) > 2 and (
        state.get("multi_class") == "ovr" or state["solver"] == "liblinear"
    )


def _shared(state: State, *more: str) -> State:
    return {key: state[key] for key in ("classes_", "n_features_in_", *more) if key in state}


def _nodes(left: np.ndarray, **others: np.ndarray) -> State:
    if any(array.shape != (len(left),) for array in (left, *others.values())):
        raise ValueError("a tree's arrays differ in length")
    return {"left": left, **others, "roots": np.array([0, len(left)])}


def _joined(nodes: list[State], values: list[np.ndarray]) -> State:
    """The nodes and values of several trees, end to end."""
    joined = {key: np.concatenate([tree[key] for tree in nodes]) for key in nodes[0]}
    joined["roots"] = np.cumsum([0, *(len(tree["left"]) for tree in nodes)])
    return {"nodes_": joined, "values_": np.concatenate(values)}


def _tree(state: State) -> Any:
    tree = state["tree_"]
    nodes = _nodes(
        tree["left_child"],
        right=tree["right_child"],
        feature=tree["feature"],
        threshold=tree["threshold"],
        missing_left=tree["missing_go_to_left"],
    )
    kind = predictors.SavedForest if "classes_" in state else predictors.SavedRegressionTree
    return kind.of(**_shared(state), nodes_=nodes, values_=tree["values"].squeeze(axis=1))


def _forest(state: State) -> Any:
    trees = state["estimators_"]
    joined = _joined([tree.nodes_ for tree in trees], [tree.values_ for tree in trees])
    return predictors.SavedForest.of(**_shared(state), **joined)


def _boosting(state: State) -> Any:
    trees, slope = state["estimators_"].ravel(), 2.0 if state["_loss"] == "ExponentialLoss" else 1.0
    start = np.zeros(state["estimators_"].shape[1])
    if state["init_"] != "zero":
        eps = np.finfo(float).eps
        prior = state["init_"].predict_proba(np.zeros((1, state["n_features_in_"])))[0]
        logs = np.log(np.clip(prior, eps, 1 - eps, dtype=np.float64))
        start = np.diff(logs) / slope if len(logs) == 2 else logs - logs.mean()
    joined = _joined(
        [tree.nodes_ for tree in trees], [state["learning_rate"] * tree.values_ for tree in trees]
    )
    return predictors.SavedBoosting.of(**_shared(state), **joined, start_=start, slope_=slope, tie_=1)


def _histogram_boosting(state: State) -> Any:
    trees = [tree for stage in state["_predictors"] for tree in stage]
    if any(tree["is_categorical"].any() for tree in trees):
        raise ValueError("a tree tests a category")
    nodes = [
        _nodes(
            np.where(tree["is_leaf"], LEAF, tree["left"].astype(np.intp)),
            right=np.where(tree["is_leaf"], LEAF, tree["right"].astype(np.intp)),
            feature=tree["feature_idx"],
            threshold=tree["num_threshold"],
            missing_left=tree["missing_go_to_left"],
        )
        for tree in trees
    ]
    joined = _joined(nodes, [tree["value"][:, None] for tree in trees])
    start = state["_baseline_prediction"].ravel()
    return predictors.SavedBoosting.of(
        **_shared(state), **joined, start_=start, slope_=1.0, tie_=0, dtype_="float64"
    )


def _svm(state: State) -> Any:
    kernel = {"metric": state["kernel"], "gamma": state["_gamma"]}
    return predictors.SavedSVM.of(
        **_shared(state),
        kernel_=kernel | {"degree": state["degree"], "coef0": state["coef0"]},
        vectors_=state["support_vectors_"],
        counts_=state["_n_support"],
        dual_coef_=state["_dual_coef_"],
        intercept_=state["_intercept_"],
        platt_=np.stack([state["_probA"], state["_probB"]]),
        one_vs_rest_=state["decision_function_shape"] == "ovr",
        break_ties_=state["break_ties"],
    )


def _neighbors(state: State) -> Any:
    model = resolve_name("sklearn.neighbors:KNeighborsClassifier")()
    model.set_params(**{key: state[key] for key in model.get_params() if key in state})
    return model.fit(state["_fit_X"], state["classes_"][state["_y"]])


def _calibration(state: State) -> Any:
    folds = [
        (fold["estimator"], np.array([(sigmoid["a_"], sigmoid["b_"]) for sigmoid in fold["calibrators"]]))
        for fold in state["calibrated_classifiers_"]
    ]
    return predictors.SavedCalibration.of(**_shared(state), folds_=folds)


def _centroids(state: State) -> Any:
    return predictors.SavedCentroids.of(**_shared(state, "cluster_centers_"))


CONVERTERS: dict[str, Callable[[State], Any]] = {
    **dict.fromkeys(SKLEARN["tree"].split(), _tree),
    **dict.fromkeys(["ExtraTreesClassifier", "RandomForestClassifier"], _forest),
    **dict.fromkeys(["KMeans", "MiniBatchKMeans"], _centroids),
    **dict.fromkeys(["NuSVC", "SVC"], _svm),
    "CalibratedClassifierCV": _calibration,
    "GradientBoostingClassifier": _boosting,
    "HistGradientBoostingClassifier": _histogram_boosting,
    "KNeighborsClassifier": _neighbors,
}
