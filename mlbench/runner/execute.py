"""One case, from its settings to its record, in this process."""

import random
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_X_y

from mlbench.datasets.identity import data_hash
from mlbench.models.common.threads import one_blas_thread
from mlbench.results.record import jsonable
from mlbench.results.scores import score
from mlbench.runner import measure, provenance
from mlbench.runner.build import MissingTorch, build, resolve
from mlbench.runner.checkpoints import checkpoint_dir
from mlbench.runner.checks import check_cases, check_settings, take_data
from mlbench.runner.job import MODEL_FILE, NOT_SAVED, Job
from mlbench.runner.trial import Outcome, Trial, predict, take
from mlbench.runner.tuning import tune, with_params
from mlbench.schema import Predictions, Result, Unsupported, UserError

PROGRESS_SECONDS = 0.2

Send = Callable[[tuple[Any, ...]], None]


def answer(request: tuple[Any, ...], send: Send) -> None:
    """Do what the supervisor asks."""
    match request:
        case ("check", cases, here):
            try:
                send(("checked", check_cases(cases, here=here)))
            except UserError as error:
                send(("refused", str(error)))
        case ("run", job, record):
            predictions = execute(job, record, send)
            sys.stdout.flush()
            send(("done", record, predictions))


def execute(job: Job, record: Result, send: Send) -> Predictions | None:
    """Fill in ``record``, whatever happens. ``send`` tells the supervisor how far the case is."""
    predictions = None
    try:
        predictions = _run(job, record, send)
        record.status = "ok"
    except (Unsupported, MissingTorch) as reason:
        record.status, record.error = "skipped", str(reason)
        if isinstance(reason, MissingTorch):  # so that resume tries it again
            record.details["missing"] = "torch"
    except UserError as error:
        record.error = str(error)
    except MemoryError as error:
        record.error = f"out of memory. {error}".strip()
    except Exception as error:
        traceback.print_exc()
        record.error = f"{type(error).__name__}: {error}"
    record.details = jsonable(record.details)
    record.environment["versions"] |= provenance.loaded_versions(job.case)
    return predictions


def _run(job: Job, record: Result, send: Send) -> Predictions:
    case = job.case
    check_settings(case)
    random.seed(case.seed)  # for a model that takes no random_state
    np.random.seed(case.seed)
    _warm_up()
    _ready_torch(job, record)
    send(("started",))
    data = take_data(case)
    record.data_hash, record.n_train, record.n_test = data_hash(data), len(data.y_train), len(data.y_test)
    send(("loaded", record))

    protocol = build(case.protocol)
    trial = Trial(case, data, job.threads, _watcher(send))
    if case.tune:
        record.details["tuning"] = tune(trial, protocol)
        trial = replace(trial, case=with_params(case, record.details["tuning"]["chosen"]))
    with checkpoint_dir(job) as folder:
        resumed = folder is not None and any(folder.iterdir())
        outcome = protocol(replace(trial, checkpoint_dir=folder))
    record.peak_memory_mb = measure.peak_memory_mb()

    predictions = outcome.predictions(data)
    vars(record).update(vars(score(predictions)))
    _describe(record, trial, outcome)
    if resumed:  # the time of the epochs that were left is not the model's training time
        record.train_seconds, record.details["resumed_from_checkpoint"] = None, True
    for probe in case.meta.probes:
        trial.watcher("probing", None)
        record.details |= resolve(probe)(outcome.pipeline, data, case.seed)
    if case.save_model:
        _save(job, record, trial, outcome)
    return predictions


def _save(job: Job, record: Result, trial: Trial, outcome: Outcome) -> None:
    """A model that cannot be saved keeps its measurements."""
    from mlbench.results.model_file import save_model

    trial.watcher("saving", None)
    info = {"id": record.id, "model": record.model, "dataset": record.dataset, "case": asdict(trial.case)}
    try:
        save_model(job.store.folder(record.id) / MODEL_FILE, outcome.pipeline, jsonable(info))
    except (UserError, OSError) as error:
        record.details[NOT_SAVED] = getattr(error, "strerror", None) or str(error)


def _watcher(send: Send) -> Callable[[str, float | None], None]:
    """Passes on each new stage but only a few fractions a second, so that reporting slows no model."""
    due = 0.0

    def watch(stage: str, fraction: float | None) -> None:
        nonlocal due
        if fraction is None or time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_SECONDS
            send(("progress", stage, None if fraction is None else float(fraction)))

    return watch


def _warm_up() -> None:
    """Pay what any first fit in a process would: the search for BLAS, and scikit-learn's late imports."""
    with one_blas_thread():
        check_classification_targets(check_X_y([[0.0], [1.0]], [0, 1])[1])


def _ready_torch(job: Job, record: Result) -> None:
    """Pay torch's one-off costs before the timers start."""
    if (torch := sys.modules.get("torch")) is None:
        return
    torch.set_num_threads(job.threads)
    torch.manual_seed(job.case.seed)
    if not job.case.model.target.startswith("mlbench."):
        import_module("torch._dynamo")  # torch.optim's classes do on first use; our models avoid them
    if job.case.hardware.device == "cuda":
        torch.zeros(1, device="cuda")
        record.environment["gpu"] = torch.cuda.get_device_name()


def _describe(record: Result, trial: Trial, outcome: Outcome) -> None:
    pipeline, model, data = outcome.pipeline, outcome.pipeline[-1], trial.data
    rows = slice(None) if outcome.train_rows is None else outcome.train_rows
    record.n_train = len(data.y_train[rows])
    record.train_seconds, record.test_seconds = outcome.train_seconds, outcome.test_seconds
    record.latency_ms = measure.one_row_ms(trial, lambda row, _: predict(pipeline, row))
    record.model_bytes = measure.model_bytes(pipeline)
    record.parameters = _whole(getattr(model, "n_parameters_", None))
    record.epochs = _whole(getattr(model, "n_epochs_", None))
    record.simd = getattr(model, "simd_", None)
    record.device = str(getattr(model, "device", None) or "cpu")
    record.details = getattr(model, "details_", {}) | outcome.details | record.details
    if trial.case.train_accuracy:
        trial.watcher("scoring the training rows", None)
        record.train_accuracy = float(
            np.mean(predict(pipeline, take(data.X_train, rows)) == data.y_train[rows])
        )


def _whole(value: Any) -> int | None:
    return None if value is None else int(value)
