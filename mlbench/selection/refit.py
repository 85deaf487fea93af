"""Fits the winner on all rows and saves it. This runs in a worker, as a case does."""

import pickle
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from mlbench.runner.job import Job
from mlbench.schema import Result, UserError
from mlbench.selection.threshold import threshold_advice


@dataclass(frozen=True)
class Refitted:
    """``not_saved`` says why the model could not be saved, if so. ``advice`` is on its threshold."""

    pickled: bytes | None
    not_saved: str | None
    advice: str


def refit(job: Job, held_out: list[Result], calibrate: bool, send_back: bool) -> Refitted:
    """The model goes beside the last of ``held_out``, whose stored probabilities calibrate it."""
    from mlbench.datasets.load import whole
    from mlbench.runner.calibrate import with_calibration
    from mlbench.runner.execute import save
    from mlbench.runner.frozen import encoded, with_reader
    from mlbench.runner.sources import source_of
    from mlbench.runner.warm_up import ready

    case = job.case
    ready(case, job.threads)
    trial = encoded(case, whole(source_of(case)), job.threads)
    pipeline = trial.fit(trial.data.X_train, trial.data.y_train)
    stored = [job.store.predictions(record.id) for record in held_out]
    held: list[Any] = [
        (p.probabilities, p.classes, p.truth) for p in stored if p and p.probabilities is not None
    ]
    advice = ""
    if calibrate and held:
        pipeline = with_calibration(pipeline, held, case.metric)
        advice = _advice(pipeline[-1], held, held_out[-1].positive)
    pipeline, not_saved = with_reader(trial, pipeline), None
    try:
        save(job, held_out[-1], trial, pipeline)
    except UserError as error:
        not_saved = str(error)
    pickled = cloudpickle.dumps(pipeline, pickle.HIGHEST_PROTOCOL) if send_back else None
    return Refitted(pickled, not_saved, advice)


def _advice(model: Any, held: list[Any], positive: str | None) -> str:
    """For a calibrated model of two classes that labels each row with the likelier."""
    from mlbench.models.common import calibration

    classes = [str(label) for label in model.classes_.tolist()]
    if (
        model.own_labels
        or positive not in classes
        or {len(classes), *(len(own) for _, own, _ in held)} != {2}
    ):
        return ""
    probabilities, _, truth = map(np.concatenate, zip(*held, strict=True))
    column = classes.index(positive)
    chances = calibration.apply(probabilities, model.weights_, model.biases_)[:, column]
    return threshold_advice(chances, truth == model.classes_[column], positive)
