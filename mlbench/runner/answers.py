"""Checks a model's labels for the test rows, and adds its probabilities. All this is outside the timers."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.cells.wording import listing
from mlbench.results.metrics import METRICS
from mlbench.runner.trial import Outcome, Trial, transform
from mlbench.schema import Predictions, Unsupported, UserError

MOST_PROBABILITIES = 50_000_000  # rows × classes; past this they are computed only if the metric needs them


def require_probabilities(trial: Trial) -> None:
    """Skip the case before it trains if the model cannot give what the metric or the calibration needs."""
    case = trial.case
    if not (case.calibrate or METRICS[case.metric].needs_probabilities):
        return
    model = trial.new_model()
    has_scores = hasattr(model, "decision_function")
    if not (hasattr(model, "predict_proba") or (case.calibrate and has_scores)):
        need = "calibrate=true" if case.calibrate else f"metric={case.metric}"
        advice = "; calibrate=true makes them from its decision function" * has_scores
        raise Unsupported(f"{need} needs probabilities, and it has no predict_proba{advice}")


def completed(trial: Trial, outcome: Outcome) -> Predictions:
    """The outcome's predictions, checked, and with probabilities if the protocol did not supply them."""
    predictions, data = outcome.predictions, trial.data
    if len(data.y_test):
        _check_labels(predictions.predicted, data.y_train)
    if predictions.probabilities is None and len(predictions.predicted) == len(data.y_test):
        return with_probabilities(trial, outcome.pipeline, predictions, outcome.details)
    return predictions


def _check_labels(predicted: np.ndarray, y_train: np.ndarray) -> None:
    strays = set(predicted.tolist()) - set(y_train[:10_000].tolist())  # which usually hold every class
    if strays and (strays := strays - set(y_train.tolist())):
        some = listing(sorted(strays, key=str)[:3])
        raise UserError(f"it predicted labels that are not among the classes, such as {some}")


def with_probabilities(
    trial: Trial, pipeline: Pipeline, predictions: Predictions, details: dict[str, Any]
) -> Predictions:
    """A fault in ``predict_proba`` fails the case if its metric needs them, and else goes in ``details``."""
    model, X = pipeline["model"], trial.data.X_test
    needed = METRICS[trial.case.metric].needs_probabilities
    if not hasattr(model, "predict_proba"):
        return predictions
    classes = np.asarray(model.classes_) if hasattr(model, "classes_") else np.unique(trial.data.y_train)
    if len(X) * len(classes) > MOST_PROBABILITIES and not needed:
        return predictions
    try:
        probabilities = np.asarray(model.predict_proba(transform(pipeline, X)))
        if probabilities.shape != (len(X), len(classes)):
            raise ValueError(f"predict_proba gave shape {probabilities.shape}, not {(len(X), len(classes))}")
        if not (probabilities.min() >= 0 and np.allclose(probabilities.sum(axis=1), 1, atol=1e-3)):
            raise ValueError("predict_proba gave rows that are not probabilities with a sum of 1")
    except Exception as error:
        if needed:
            raise
        details["no_probabilities"] = f"{type(error).__name__}: {error}"
        return predictions
    return replace(predictions, probabilities=probabilities, classes=classes)
