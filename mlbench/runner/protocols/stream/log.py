"""The answers and times of a stream.

The stream advances in steps. At step i the first i rows have their labels: row ``i - 1 + lag`` is predicted,
if there is one, and then row i is learned. So the first ``lag`` rows are never predicted.
"""

from typing import Any

import numpy as np

from mlbench.labels import encode
from mlbench.schema import Predictions


class Log:
    def __init__(self, y: np.ndarray, lag: int, with_probabilities: bool) -> None:
        self.y, self.lag = y, lag
        self.classes, self.codes = encode(y)  # for scoring; no model sees them
        self.majority = _majority_so_far(self.codes)
        self.predicted = np.empty(len(y) - lag, y.dtype)
        self.probabilities = np.zeros((len(y) - lag, len(self.classes))) if with_probabilities else None
        self.row_seconds: list[float] = []  # of steps that were taken one at a time
        self.test_seconds = self.learn_seconds = 0.0  # of calls that do only the one or the other
        self.batch_rows, self.batch_seconds = 0, 0.0  # of calls to test_then_train
        self.other_seconds = 0.0  # preparing rows, and learning them again

    def asked(self, start: int, stop: int) -> slice:
        """The rows that these steps predict."""
        return slice(*(min(step - 1 + self.lag, len(self.y)) for step in (start, stop)))

    def answer(self, start: int, labels: Any, probabilities: Any, classes: Any) -> None:
        """Keep the answers of the steps from ``start`` on."""
        places = slice(start - 1, start - 1 + len(labels))
        self.predicted[places] = labels = np.reshape(labels, len(labels))
        if self.probabilities is None:
            return
        table = self.probabilities[places]
        table[:, self.classes.searchsorted(classes)] = probabilities
        if not np.isfinite(probabilities).all():  # as from a variance of zero in the first rows
            undefined = ~np.isfinite(table).all(axis=1)
            table[undefined] = labels[undefined, None] == self.classes

    def answer_without_model(self, start: int, stop: int) -> None:
        """Until a model can be fitted, the answer is the commonest class so far."""
        stop = min(stop, len(self.predicted) + 1)
        if start >= stop:
            return
        arrived = self.codes[start - 1 : stop - 1, None] == np.arange(len(self.classes))
        counts = np.bincount(self.codes[: start - 1], minlength=len(self.classes)) + arrived.cumsum(axis=0)
        shares = counts / np.arange(start, stop)[:, None]
        self.answer(start, self.classes[self.majority[start - 1 : stop - 1]], shares, self.classes)

    def predictions(self, ids: np.ndarray) -> Predictions:
        classes = None if self.probabilities is None else self.classes
        lag, times = self.lag, np.arange(self.lag, len(self.y))
        return Predictions(ids[lag:], self.y[lag:], self.predicted, self.probabilities, classes, times=times)

    def seconds(self) -> tuple[float, float]:
        """The training and test times. That of test_then_train is split as those of the single rows are."""
        single = self.test_seconds + self.learn_seconds
        testing = self.test_seconds + (self.batch_seconds * self.test_seconds / single if single else 0)
        return single + self.batch_seconds + self.other_seconds - testing, testing

    def rows_per_second(self) -> float | None:
        if self.batch_rows:
            return self.batch_rows / self.batch_seconds
        seconds = self.test_seconds + self.learn_seconds
        return len(self.y) / seconds if seconds else None


def _majority_so_far(codes: np.ndarray) -> np.ndarray:
    """The commonest class up to and including each row. In a tie, the one that got there first."""
    order = np.argsort(codes, kind="stable")
    counts = np.empty(len(codes), np.intp)  # each row's number within its class
    counts[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    takes_lead = np.diff(np.maximum.accumulate(counts), prepend=-1) > 0
    return codes[takes_lead][takes_lead.cumsum() - 1]
