"""Thin layers between the harness and a model. Each forwards the attributes that it does not have."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from mlbench.models.common import calibration


class Wrapper(ClassifierMixin, BaseEstimator):
    def __init__(self, estimator: Any) -> None:
        self.estimator_ = estimator

    @property
    def estimator(self) -> Any:
        return self.estimator_

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "estimator_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator_, name)

    def check_state(self) -> None:
        if not hasattr(self.estimator_, "predict"):
            raise ValueError(f"{type(self).__name__} holds no classifier")


def unwrap(model: Any) -> Any:
    while isinstance(model, Wrapper):
        model = model.estimator_
    return model


def adapted(model: Any) -> Any:
    """The model, wrapped if it does not follow scikit-learn's conventions by itself."""
    if hasattr(model, "learn_one") and not hasattr(model, "fit"):
        from mlbench.models.river import RiverClassifier

        return RiverClassifier(model)
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    if "catboost" in libraries(model):
        return CatBoostAdapter(model)
    if any("xgboost" in libraries(part) for part in (model, *parts)):
        return LabelCodes(model)
    return model


def libraries(model: Any) -> set[str]:
    """The top-level packages that the model's class and its bases come from."""
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


class LabelCodes(Wrapper):
    """For a model that takes only the labels 0 to K − 1, as XGBoost does."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_.fit(X, codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        codes = np.asarray(self.estimator_.predict(X))
        if codes.dtype.kind not in "iu":
            raise ValueError("it predicts numbers, not classes")
        return self.classes_[codes]


class CatBoostAdapter(Wrapper):
    """CatBoost is told its category columns in ``fit`` and its threads in each call, and answers a column."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        columns = list(X.select_dtypes("category")) if hasattr(X, "columns") else []
        self.estimator_.fit(X, y, **({"cat_features": columns} if columns else {}))
        self.classes_ = np.asarray(self.estimator_.classes_).astype(np.asarray(y).dtype)
        self.threads_ = self.estimator_.get_params().get("thread_count", -1)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X, thread_count=self.threads_)


class Calibrated(Wrapper):
    """A fitted model whose probabilities pass through a calibration map.

    Its label is the most probable class after calibration or, with ``own_labels``, still the model's own.
    """

    def __init__(self, estimator: Any, own_labels: bool = False) -> None:
        super().__init__(estimator)
        self.own_labels = own_labels

    def calibrate(self, probabilities: np.ndarray, y: np.ndarray) -> Self:
        """Fit the map to held-out rows' ``probabilities``, of shape (rows, classes), and their labels."""
        self.calibrated_classes_ = np.array(self.classes_)
        truth = columns_of(y, self.calibrated_classes_)
        self.weights_, self.biases_ = calibration.fit(probabilities[truth >= 0], truth[truth >= 0])
        return self

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Fit the model again, and keep the map."""
        self.estimator_.fit(X, y)
        return self

    @available_if(lambda self: hasattr(self.estimator_, "partial_fit"))
    def partial_fit(self, X: Any, y: np.ndarray, **options: Any) -> Self:
        self.estimator_.partial_fit(X, y, **options)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        places = columns_of(self.classes_, self.calibrated_classes_)  # a class learned since has no bias
        biases = np.where(places >= 0, self.biases_[places], 0.0)
        return calibration.apply(uncalibrated(self.estimator_, X), self.weights_, biases)

    def predict(self, X: Any) -> np.ndarray:
        if self.own_labels:
            return self.estimator_.predict(X)
        return np.asarray(self.classes_)[self.predict_proba(X).argmax(axis=1)]

    def check_state(self) -> None:
        super().check_state()
        fits = (
            self.weights_.shape == (calibration.TERMS,)
            and self.biases_.shape == self.calibrated_classes_.shape
        )
        if not (fits and np.isfinite(self.weights_).all() and np.isfinite(self.biases_).all()):
            raise ValueError("the calibration map is malformed")


def uncalibrated(model: Any, X: Any) -> np.ndarray:
    """The model's probabilities or, if it has none, the softmax of its decision function."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    from scipy.special import softmax

    scores = np.asarray(model.decision_function(X))
    return softmax(np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores, axis=1)


def columns_of(labels: Any, classes: Any) -> np.ndarray:
    """Each label's position among ``classes``, or -1."""
    place = {label: i for i, label in enumerate(np.asarray(classes).tolist())}
    distinct, codes = np.unique(labels, return_inverse=True)
    return np.array([place.get(label, -1) for label in distinct.tolist()], np.intp)[codes]
