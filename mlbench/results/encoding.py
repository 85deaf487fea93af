"""Predictions with their labels as class numbers, which is how the metrics and the store take them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlbench import labels
from mlbench.schema import Predictions


@dataclass(frozen=True, eq=False)
class Coded:
    """Predictions with each label as its position in ``classes``, which ``probabilities``' columns follow."""

    classes: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None = None
    positive: int | None = None

    @cached_property
    def hits(self) -> np.ndarray:
        return self.truth == self.predicted

    @cached_property
    def counts(self) -> np.ndarray:
        """For each class: the rows labelled rightly, the rows that it has, and the rows given its label."""
        columns = self.truth[self.hits], self.truth, self.predicted
        return np.array([np.bincount(c, minlength=len(self.classes)) for c in columns], dtype=float)

    @property
    def scores(self) -> np.ndarray:
        assert self.probabilities is not None
        return self.probabilities

    def one_vs_rest(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(scores, is a member) for the positive class, or else for each, if it has members and others."""
        for k in range(len(self.classes)) if self.positive is None else [self.positive]:
            if 0 < self.counts[1, k] < len(self.truth):
                yield np.ascontiguousarray(self.scores[:, k]), self.truth == k

    def take(self, rows: np.ndarray) -> "Coded":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return replace(
            self, truth=self.truth[rows], predicted=self.predicted[rows], probabilities=probabilities
        )


def encode(predictions: Predictions, positive: object = None) -> Coded:
    """A class without a column has probability 0. Of two classes, ``positive`` defaults to the rarer."""
    truth, predicted = _native_array(predictions.truth), _native_array(predictions.predicted)
    n = len(truth)
    if truth.ndim != 1 or truth.shape != predicted.shape or not n:
        raise ValueError(f"expected one label for each of {n} test rows, got shape {predicted.shape}")
    known = truth[:0] if predictions.classes is None else _native_array(predictions.classes)
    predicted = _cast_like(truth, predicted)
    wrong = predicted != truth  # the others need no second look-up
    classes, codes = labels.encode(np.concatenate([truth, predicted[wrong], _cast_like(truth, known)]))
    true_codes, wrong_codes, columns = np.split(codes, [n, len(codes) - len(known)])
    predicted_codes = true_codes.copy()
    predicted_codes[wrong] = wrong_codes
    probabilities = _all_columns(predictions.probabilities, columns, (n, len(classes)))
    place = position(positive, classes)
    if positive is None and len(classes) == 2:
        place = rarer(np.bincount(true_codes, minlength=2))
    return Coded(classes, true_codes, predicted_codes, probabilities, place)


def rarer(counts: np.ndarray) -> int:
    """Which of two classes has fewer rows; the second if they are level, as in scikit-learn."""
    return int(counts[1] <= counts[0])


def position(label: object, classes: np.ndarray) -> int | None:
    """Where a label stands among the classes. It may be typed as text: ``true`` for True, ``1`` for 1.0."""
    if label is None:
        return None
    names = [str(name) for name in classes.tolist()]
    for spell in (str, lambda name: name.casefold().removesuffix(".0")):
        if spell(str(label)) in (spelled := list(map(spell, names))):
            return spelled.index(spell(str(label)))
    return None


def _native_array(column: np.ndarray) -> np.ndarray:
    column = np.asarray(column)
    return np.array(column.tolist()) if column.dtype.kind in "OT" else column


def _cast_like(truth: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Whole numbers in the truth's type, so that class 2 is not named 2.0."""
    if truth.dtype.kind in "iub" and column.dtype.kind in "iubf":
        exact = column.astype(truth.dtype)
        return exact if (exact == column).all() else column
    return column


def _all_columns(
    probabilities: np.ndarray | None, columns: np.ndarray, shape: tuple[int, int]
) -> np.ndarray | None:
    if probabilities is None:
        return None
    probabilities = np.asarray(probabilities)
    if probabilities.shape != (shape[0], len(columns)):
        raise ValueError(
            f"expected probabilities of shape {shape[0], len(columns)}, got {probabilities.shape}"
        )
    if probabilities.dtype != np.float32:
        probabilities = probabilities.astype(np.float64, copy=False)
    if not np.isfinite(probabilities.sum()):
        return None
    if np.array_equal(columns, np.arange(shape[1])):
        return probabilities
    whole = np.zeros(shape, probabilities.dtype)
    whole[:, columns] = probabilities
    return whole
