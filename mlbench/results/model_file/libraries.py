"""The classifiers of the extra ``[tabular]``, each as its parameters and its library's own model format."""

import tempfile
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from mlbench.models.common.state import Derives, check_sizes
from mlbench.results.model_file.objects import restore, state_of
from mlbench.results.model_file.predictors import Predictor

CLASSES = {
    "catboost": "catboost:CatBoostClassifier",
    "interpret": "interpret.glassbox:ExplainableBoostingClassifier",
    "lightgbm": "lightgbm:LGBMClassifier",
    "xgboost": "xgboost:XGBClassifier",
}


def name_of(kind: type) -> str | None:
    """The library's name, if ``kind`` is exactly its classifier."""
    name = kind.__module__.partition(".")[0]
    return name if name in CLASSES and _imported(CLASSES[name]) is kind else None


def _imported(name: str) -> Any:
    try:
        return resolve_name(name)
    except ImportError as error:
        raise ImportError(f"{error}. It comes with mlbench's extra [tabular]") from error


def pack(name: str, model: Any) -> dict[str, Any]:
    if name == "interpret":  # it writes JSON but cannot read it; its documented attributes are the model
        return state_of(model)
    state = {"params": model.get_params()}
    if not (model.is_fitted() if name == "catboost" else model.__sklearn_is_fitted__()):
        return state
    if name == "xgboost":
        return state | {"model": bytes(model.get_booster().save_raw("ubj"))}
    if name == "lightgbm":
        return state | {"model": model.booster_.model_to_string().encode(), "classes": model.classes_}
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.cbm")))
        return state | {"model": path.read_bytes()}


def unpack(name: str, state: dict[str, Any]) -> Any:
    kind = _imported(CLASSES[name])
    if name == "interpret":
        return restore(kind, state)
    if name == "lightgbm" and "model" in state:
        return LightGBMModel.of(model_=state["model"], classes_=state["classes"], params_=state["params"])
    model = kind(**state["params"])
    if "model" in state and name == "xgboost":
        model.load_model(bytearray(state["model"]))
    elif "model" in state:
        model.load_model(blob=state["model"])
    return model


class LightGBMModel(Derives, ClassifierMixin, Predictor):
    """A saved ``LGBMClassifier``, which LightGBM has no public way to rebuild from its ``booster_``."""

    model_: bytes
    params_: dict[str, Any]

    def _derive(self) -> Any:
        return _imported("lightgbm:Booster")(model_str=self.model_.decode())

    @property
    def booster_(self) -> Any:
        return self._ready()

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        return self.booster_.num_feature()

    def check_state(self) -> None:
        if check_sizes(self)[0] > max(2, self.booster_.num_model_per_iteration()):
            raise ValueError("the classes do not match the scores")

    def predict_proba(self, X: Any) -> np.ndarray:
        threads = max(self.params_.get("n_jobs") or 0, 0)  # 0 leaves it to OpenMP
        scores = self.booster_.predict(X, num_threads=threads)
        return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
