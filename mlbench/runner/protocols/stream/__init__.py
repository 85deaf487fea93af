"""Test-then-train: rows arrive in order, and each is predicted before it is learned."""

from dataclasses import dataclass, replace

import numpy as np

from mlbench.datasets.splits import select
from mlbench.runner.protocols.class_incremental import with_known_range
from mlbench.runner.protocols.stream.log import Log
from mlbench.runner.protocols.stream.online import Online
from mlbench.runner.protocols.stream.sliding import Sliding
from mlbench.runner.protocols.stream.summary import Windows, summary
from mlbench.runner.trial import Outcome, Trial
from mlbench.schema import UserError

STEP_ROWS = 4096  # the most rows that are prepared at once


@dataclass(frozen=True)
class Stream:
    """Row i's label arrives just before row ``i + delay`` is predicted, as in river; so 0 and 1 are alike."""

    delay: int = 0
    window: int = 1000

    uses_all_rows = True

    def __post_init__(self) -> None:
        for name, least in (("delay", 0), ("window", 10)):
            if type(value := getattr(self, name)) is not int or value < least:
                raise UserError(
                    f"protocol.{name} must be a whole number of rows, {least} or more, not {value!r}"
                )

    def __call__(self, trial: Trial) -> Outcome:
        if trial.case.evaluate != "test":
            raise UserError("a stream scores every row, so it has no validation rows: leave out evaluate=")
        trial = _without_measured_bounds(_shortened(trial))
        n_rows, lag = len(trial.data.y_train), max(self.delay, 1)
        if n_rows <= lag:
            raise UserError(
                f"with protocol.delay={self.delay}, no label of these {n_rows} rows arrives in time"
            )
        model = trial.new_model()
        log = Log(trial.data.y_train, lag, hasattr(model, "predict_proba"))
        learner: Online | Sliding
        if hasattr(model, "partial_fit") and not getattr(model, "learns_in_batches", False):
            learner = Online(with_known_range(trial), log, model)
        else:
            learner = Sliding(trial, log, self.window)
        windows = Windows(n_rows, lag, self.window)
        trial.watcher("streaming", None)
        known = 1
        for end in windows.ends:
            while known < end:
                known = learner.advance(known, min(end, known + STEP_ROWS))
                trial.watcher("streaming", known / n_rows)
            windows.measure(learner.pipeline)
        pipeline = learner.finish()
        ids = np.arange(n_rows) if trial.data.train_ids is None else trial.data.train_ids
        predictions = log.predictions(ids)
        details = summary(trial.case, log, predictions, windows) | learner.details() | {"delay": self.delay}
        return Outcome(pipeline, predictions, *log.seconds(), {"stream": details}, np.arange(n_rows))


def _shortened(trial: Trial) -> Trial:
    """``dataset.train_size`` ends the stream early."""
    train, test = (trial.case.dataset.params.get(f"{part}_size") for part in ("train", "test"))
    if not isinstance(train, int):
        return trial
    rows = np.arange(len(trial.data.y_train))[: train + (test if isinstance(test, int) else 0)]
    return replace(trial, data=select(trial.data, rows, rows[:0]))


def _without_measured_bounds(trial: Trial) -> Trial:
    """The range of a file's pixels was measured on all its rows. Only that of bytes is known in advance."""
    data = trial.data
    if not data.image_shape:
        return trial
    is_bytes = getattr(data.X_train, "dtype", None) == np.uint8
    return replace(trial, data=replace(data, bounds=(0.0, 255.0) if is_bytes else None))
