"""A stream's steps for a model that cannot learn online: it is refitted on the newest labelled rows."""

from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.runner.protocols.stream.log import Log
from mlbench.runner.trial import Trial, predict, transform
from mlbench.schema import UserError

FIRST_FIT = 16
FEW_ROWS = 256  # a model may refuse fewer, as k neighbours do
TIMED_ROWS = 4  # in each stretch between two fits


class Sliding:
    """Refits after each quarter of a window, and at first whenever the rows have doubled.

    A row's time is that of predicting it alone, plus its share of the last fit.
    """

    def __init__(self, trial: Trial, log: Log, window: int) -> None:
        self.trial, self.log, self.window = trial, log, window
        self.pipeline: Pipeline | None = None
        self.rows = slice(0, 0)  # those that it learned
        self.only_class: np.ndarray | None = None  # the window's class, if it has just one
        self.due, self.fit_share = min(FIRST_FIT, window), 0.0

    def advance(self, start: int, stop: int) -> int:
        """Take the steps from ``start`` towards ``stop``, and return the first that is still to take."""
        log, asked = self.log, self.log.asked(start, stop)
        if asked.stop == asked.start:
            return stop
        if start == self.due:
            self.due += min(start, self.window // 4)
            seconds = self._fit(start)
            log.learn_seconds += seconds
            self.fit_share = seconds / (self.due - start)
        stop = min(stop, self.due)
        X = self.trial.data.X_train[log.asked(start, stop)]
        if self.only_class is not None:
            log.answer(start, self.only_class.repeat(len(X)), np.ones((len(X), 1)), self.only_class)
        elif self.pipeline is None:
            log.answer_without_model(start, stop)
        else:
            self._answer(self.pipeline, start, X)
        return stop

    def _answer(self, pipeline: Pipeline, start: int, X: Any) -> None:
        log, model = self.log, pipeline["model"]
        with self.trial.timed() as preparing:
            rows = transform(pipeline, X)
        with self.trial.timed() as testing:
            labels = model.predict(rows)
        log.other_seconds += preparing.seconds
        log.test_seconds += testing.seconds
        shares = None if log.probabilities is None else model.predict_proba(rows)
        log.answer(start, labels, shares, getattr(model, "classes_", np.unique(log.y[self.rows])))
        for i in range(min(TIMED_ROWS, len(X))):
            row = rows[i : i + 1]
            with self.trial.timed() as timer:
                model.predict(row)
            log.row_seconds.append(timer.seconds + self.fit_share)

    def _fit(self, known: int) -> float:
        began, rows = perf_counter(), slice(max(0, known - self.window), known)
        X, y = self.trial.data.X_train[rows], self.log.y[rows]
        self.only_class = y[:1] if (y == y[0]).all() else None
        if self.only_class is not None:
            return 0.0
        try:
            pipeline = self.trial.fit(X, y)
            if self.pipeline is None:
                predict(pipeline, X[:1])
        except ValueError:
            if known >= min(FEW_ROWS, len(self.log.y)):
                raise
        else:
            self.pipeline, self.rows = pipeline, rows
        return perf_counter() - began

    def finish(self) -> Pipeline:
        """The pipeline of the last window with more than one class."""
        self.log.other_seconds += self._fit(len(self.log.y))
        if self.pipeline is None:
            raise UserError(f"no window of {self.window} rows holds two classes: raise protocol.window")
        return self.pipeline

    def details(self) -> dict[str, Any]:
        return {"learning": "sliding window", "sliding_window": self.window}
