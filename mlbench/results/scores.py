"""The scores of one set of predictions."""

from dataclasses import dataclass

import numpy as np

from mlbench import labels
from mlbench.schema import Predictions


@dataclass(frozen=True)
class Scores:
    """``confusion[i][j]`` counts the rows of ``classes[i]`` that were given ``classes[j]``."""

    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    classes: list[str]
    confusion: list[list[int]]


def encode(predictions: Predictions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted labels, then the true and the predicted label of each row as positions among them."""
    columns = [np.asarray(column) for column in (predictions.truth, predictions.predicted)]
    truth, predicted = (np.array(c.tolist()) if c.dtype.kind in "OT" else c for c in columns)
    if truth.ndim != 1 or truth.shape != predicted.shape or not len(truth):
        raise ValueError(
            f"expected one label for each of {len(truth)} test rows, got shape {predicted.shape}"
        )
    if truth.dtype.kind in "iub" and predicted.dtype.kind in "iubf":
        exact = predicted.astype(truth.dtype)
        predicted = exact if (exact == predicted).all() else predicted  # so that class 2 is not named 2.0
    classes, codes = labels.encode(np.concatenate([truth, predicted]))
    return classes, codes[: len(truth)], codes[len(truth) :]


def score(predictions: Predictions) -> Scores:
    """Balanced accuracy averages over the classes that have test rows; macro F1 also over those predicted."""
    classes, truth, predicted = encode(predictions)
    k = len(classes)
    confusion = np.bincount(truth * k + predicted, minlength=k * k).reshape(k, k)
    right, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return Scores(
        accuracy=float(right.sum() / len(truth)),
        balanced_accuracy=float(np.mean(right[actual > 0] / actual[actual > 0])),
        macro_f1=float(np.mean(2 * right / (actual + claimed))),
        classes=[str(label) for label in classes.tolist()],
        confusion=confusion.tolist(),
    )
