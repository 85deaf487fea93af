"""Fits the winner on all rows and saves it. This runs in a worker, as a case does."""

import pickle

import cloudpickle

from mlbench.runner.job import Job
from mlbench.schema import Result, UserError


def refit(job: Job, held_out: list[Result], calibrate: bool, send_back: bool) -> tuple[str | None, bytes]:
    """The model goes beside the last of ``held_out``, whose stored probabilities calibrate it.

    Returns why it could not be saved, if so, and with ``send_back`` its pickle.
    """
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
    held = [(p.probabilities, p.classes, p.truth) for p in stored if p and p.probabilities is not None]
    if calibrate and held:
        pipeline = with_calibration(pipeline, held, case.metric)  # type: ignore[arg-type]
    pipeline, problem = with_reader(trial, pipeline), None
    try:
        save(job, held_out[-1], trial, pipeline)
    except UserError as error:
        problem = str(error)
    return problem, cloudpickle.dumps(pipeline, pickle.HIGHEST_PROTOCOL) if send_back else b""
