"""A stream's steps for a model with ``partial_fit``."""

import inspect
from bisect import bisect_right
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.cells.words import MAX_CATEGORIES
from mlbench.models.common.base import Classifier
from mlbench.runner.protocols.stream.log import Log
from mlbench.runner.trial import Trial, catch_up, transform
from mlbench.schema import UserError

RELEARN_ROWS = 10_000  # in one call
BURST_ROWS, BURSTS = 200, 10  # a model with test_then_train gets these rows singly, to time them


class Online:
    """The preparation is fitted to the rows that have labels, and again from time to time.

    The model is kept unless its input's columns change, or it has to be told its classes in advance and a new
    one has arrived. Then a new model learns the rows so far.
    """

    def __init__(self, trial: Trial, log: Log, model: Any) -> None:
        self.trial, self.log, self.X, self.y = trial, log, trial.data.X_train, log.y
        self.pipeline: Pipeline | None = None
        self.relearned = 0
        is_ours = isinstance(model, Classifier)
        self.needs_classes = not is_ours and "classes" in inspect.signature(model.partial_fit).parameters
        self.takes_batches = is_ours and hasattr(model, "test_then_train")
        # The steps at which each class is first known. Most models refuse to start with a single class.
        self.arrivals = (np.sort(np.unique(log.codes, return_index=True)[1]) + 1).tolist()
        start = 1 if self.takes_batches else self.arrivals[min(1, len(self.arrivals) - 1)]
        steps = {start, *refit_steps(self.X), *(self.arrivals if self.needs_classes else ())}
        self.refits = sorted(step for step in steps if step >= start)

    def advance(self, start: int, stop: int) -> int:
        """Take the steps from ``start`` towards ``stop``, and return the first that is still to take."""
        passed = bisect_right(self.refits, start)
        if passed and self.refits[passed - 1] == start:
            self._refit(start)
        stop = min([stop, *self.refits[passed : passed + 1]])
        if self.pipeline is None:
            self.log.answer_without_model(start, stop)
            return stop
        asked, singly = self.log.asked(start, stop), True
        if self.takes_batches and asked.stop > asked.start:
            burst = min(BURST_ROWS, len(self.log.predicted) // 4 + 1)
            period = max(2 * burst, len(self.log.predicted) // BURSTS)
            left = period - start % period
            singly = left <= burst
            stop = min(stop, start + (left if singly else left - burst), start + asked.stop - asked.start)
            asked = self.log.asked(start, stop)
        began = perf_counter()
        rows, newer = self._prepared(self.pipeline, slice(start, stop), asked)
        self.log.other_seconds += perf_counter() - began
        (self._singly if singly else self._in_a_batch)(self.pipeline["model"], start, rows, newer)
        return stop

    def _prepared(self, pipeline: Pipeline, learned: slice, asked: slice) -> tuple[Any, Any]:
        """The rows to learn and the rows to predict. Where they overlap, each row is prepared once."""
        if asked.start < min(learned.stop, asked.stop):
            both = transform(pipeline, self.X[learned.start : max(learned.stop, asked.stop)])
            rows = both[: learned.stop - learned.start]
            return rows, rows if asked == learned else both[asked.start - learned.start :]
        rows = transform(pipeline, self.X[learned])
        return rows, transform(pipeline, self.X[asked]) if asked.stop > asked.start else rows[:0]

    def _singly(self, model: Any, start: int, rows: Any, newer: Any) -> None:
        log = self.log
        for i in range(len(rows)):
            row, label, asked = rows[i : i + 1], self.y[start + i : start + i + 1], newer[i : i + 1]
            testing = 0.0
            if len(asked):
                began = perf_counter()
                predicted = model.predict(asked)
                testing = perf_counter() - began
                shares = None if log.probabilities is None else model.predict_proba(asked)
                log.answer(start + i, predicted, shares, getattr(model, "classes_", self.classes))
            log.test_seconds += testing
            if self.needs_classes and label[0] not in self.classes:
                continue  # the next step's new model learns it
            began = perf_counter()
            model.partial_fit(row, label)
            catch_up(model)
            learning = perf_counter() - began
            log.learn_seconds += learning
            if len(asked):
                log.row_seconds.append(testing + learning)

    def _in_a_batch(self, model: Any, start: int, rows: Any, newer: Any) -> None:
        labels, asked = self.y[start : start + len(rows)], None if newer is rows else newer
        began = perf_counter()
        predicted, shares = model.test_then_train(rows, labels, X_test=asked, return_proba=True)
        self.log.batch_seconds += perf_counter() - began
        self.log.batch_rows += len(rows)
        self.log.answer(start, predicted, shares, model.classes_)

    def _refit(self, known: int) -> None:
        began = perf_counter()
        X, y, old = self.X[:known], self.y[:known], self.pipeline
        prepare = self.trial.preprocessor().fit(X, y)
        has_new_class = self.needs_classes and known in self.arrivals
        if old is not None and not has_new_class and self._is_alike(prepare, old["prepare"]):
            self.pipeline = Pipeline([("prepare", prepare), *old.steps[1:]])
        else:
            self.pipeline = self._learn_afresh(prepare, X, y)
            self.relearned += 0 if old is None else known
        self.log.other_seconds += perf_counter() - began

    def _is_alike(self, new: Any, old: Any) -> bool:
        """Whether the columns mean what they did. Those made of free text, or by features, may not."""
        is_learned = self.trial.case.features or new.free_text_columns_
        return not is_learned and np.array_equal(new.get_feature_names_out(), old.get_feature_names_out())

    def _learn_afresh(self, prepare: Any, X: Any, y: np.ndarray) -> Pipeline:
        pipeline, rows = self.trial.assemble(prepare, prepare.transform(X), y)
        self.classes = np.unique(y)
        declared = {"classes": self.classes} if self.needs_classes else {}
        for first in range(0, len(y), RELEARN_ROWS):
            part = slice(first, first + RELEARN_ROWS)
            pipeline["model"].partial_fit(rows[part], y[part], **declared)
        catch_up(pipeline["model"])
        return pipeline

    def finish(self) -> Pipeline:
        """The pipeline that has learned every row."""
        if self.refits[-1] == len(self.y):
            self._refit(len(self.y))
        if self.pipeline is None:
            raise UserError("the stream ended before a model could be fitted")
        return self.pipeline

    def details(self) -> dict[str, Any]:
        return {"learning": "online", "relearned_rows": self.relearned}


def refit_steps(X: Any) -> Iterator[int]:
    """When the preparation is fitted again: when the rows have doubled, and after a first occurrence.

    The latter waits if all the refits together would cover more than four times the rows so far, plus 5,000.
    """
    due = sorted({*_first_occurrences(X), 2 * len(X)})
    step, spent = 1, 0
    while step <= len(X):
        yield step
        spent += step
        step = min(2 ** step.bit_length(), max(due[bisect_right(due, step - 1)] + 1, (spent - 5000) // 3))


def _first_occurrences(X: Any) -> Iterator[int]:
    """The rows that hold a column's first missing value, or the first of one of its categories."""
    if not hasattr(X, "columns"):
        if X.dtype.kind == "f":
            gaps = np.isnan(X)
            yield from gaps.argmax(axis=0)[gaps.any(axis=0)].tolist()
        return
    for name, column in X.items():
        if column.dtype.kind in "fiub":
            yield from np.flatnonzero(column.isna())[:1].tolist()
        elif name not in X.attrs.get("text", ()):
            yield from np.flatnonzero(~column.duplicated())[:MAX_CATEGORIES].tolist()
