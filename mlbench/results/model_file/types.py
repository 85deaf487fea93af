"""The only types that a model file may hold, and how they are taken apart and rebuilt.

A name in a file is only ever looked up here. What gets imported is decided by these lists.
"""

from importlib import import_module
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mlbench.results.model_file.native import pack, unpack
from mlbench.results.model_file.parts import PARTS

# Each predicts with NumPy alone, or has its arrays checked in model_file_native.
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

# What scikit-learn keeps for further training, or for looking up parts by name. Predicting needs none of it.
TRAINING_ONLY = ("_optimizer", "_loss_function_", "named_estimators_")
GENERATORS = (np.random.RandomState, np.random.Generator)


def _allowed(name: str) -> type | None:
    place, _, class_name = name.rpartition(".")
    if class_name in PARTS and (not place or place.startswith("mlbench.models.")):
        return resolve_name(f"mlbench.models.{PARTS[class_name]}")
    if place.startswith("sklearn.") and class_name in SKLEARN.get(place.removeprefix("sklearn."), "").split():
        return getattr(import_module(place), class_name, None)
    return None


def resolve(name: str) -> type:
    if (kind := _allowed(name)) is None:
        raise ValueError(f"it names {name!r}, which a model file may not hold")
    return kind


def name_of(kind: type) -> str:
    """The name under which a type is stored; for scikit-learn's, the public one."""
    parts = kind.__module__.split(".")
    name = ".".join([*(parts[:2] if parts[0] == "sklearn" else parts), kind.__name__])
    if parts[0] == "mlbench":
        name = next((key for key, place in PARTS.items() if place.endswith(f":{kind.__name__}")), name)
    if _allowed(name) is not kind:
        raise ValueError(
            f"{name} is not among the types that can be loaded without running code from the file "
            "(docs/saved-models.md lists them)"
        )
    return name


def state_of(value: Any) -> dict[str, Any]:
    state = dict(value.__getstate__())
    state.pop("_sklearn_version", None)
    if type(value).__module__.startswith("sklearn."):
        state |= {
            key: None for key, item in state.items() if key in TRAINING_ONLY or isinstance(item, GENERATORS)
        }
    return pack(value, state)


def restore(kind: type, state: dict[str, Any]) -> Any:
    """A checked instance. An unfitted estimator, which another keeps as a template, has nothing to check."""
    if hiding := [key for key in state if callable(getattr(kind, key, None)) or key.startswith("__")]:
        raise ValueError(f"the state of {kind.__name__} replaces {hiding[0]}")
    value: Any = object.__new__(kind)
    if hasattr(value, "__setstate__"):
        value.__setstate__(state)
    else:
        vars(value).update(state)
    unpack(value)
    if hasattr(value, "check_state") and any(key.endswith("_") for key in state):
        value.check_state()
    return value
