"""One case, from its settings to its record, in this process."""

import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.datasets.identity import data_hash
from mlbench.datasets.load import split, whole
from mlbench.datasets.splits import take
from mlbench.models.common.wrappers import unwrap
from mlbench.results.record import jsonable
from mlbench.results.scores import fill_scores
from mlbench.runner import measure, provenance
from mlbench.runner.answers import completed, require_probabilities
from mlbench.runner.build import MissingExtra, build, resolve, takes
from mlbench.runner.checkpoints import checkpoint_dir
from mlbench.runner.checks import check_settings
from mlbench.runner.explainability import explainability
from mlbench.runner.frozen import encoded, with_reader
from mlbench.runner.job import MODEL_FILE, NOT_SAVED, Job
from mlbench.runner.protocols.batch import train
from mlbench.runner.sizes import parameters
from mlbench.runner.sources import source_of
from mlbench.runner.trial import Outcome, Trial, predict
from mlbench.runner.tuning import tune, with_params
from mlbench.runner.warm_up import ready
from mlbench.schema import Case, Predictions, Result, Unsupported, UserError

PROGRESS_SECONDS = 0.2
PROBE_ERRORS = "probe_errors"  # the key in a record's details

Send = Callable[[tuple[Any, ...]], None]


def execute(
    job: Job, record: Result, send: Send, keep: Callable[[Pipeline], object] | None = None
) -> Predictions | None:
    """Fill in ``record``, whatever happens.

    ``send`` tells the supervisor how far the case is. ``keep`` is given the fitted pipeline.
    """
    predictions = None
    try:
        predictions = _run(job, record, send, keep)
    except (Unsupported, MissingExtra) as reason:
        record.status, record.error = "skipped", str(reason)
        if isinstance(reason, MissingExtra):  # so that resume tries it again
            record.details["missing"] = reason.extra
    except UserError as error:
        record.error = str(error)
    except MemoryError as error:
        record.error = f"out of memory. {error}".strip()
    except Exception as error:
        traceback.print_exc()
        record.error = f"{type(error).__name__}: {error}"
    _finish(record, job.case)
    return predictions


def _finish(record: Result, case: Case) -> None:
    record.details = jsonable(record.details)
    record.environment["versions"] |= provenance.loaded_versions(case)


def _run(job: Job, record: Result, send: Send, keep: Callable[[Pipeline], object] | None) -> Predictions:
    case = job.case
    record.target_class = case.model.target
    check_settings(case)
    if gpu := ready(case, job.threads):
        record.environment["gpu"] = gpu
    send(("started",))
    protocol = build(case.protocol)
    if case.calibrate and not getattr(protocol, "calibrates", False):
        raise Unsupported(
            f"calibrate=true needs rows to hold out, and protocol={case.protocol.name} has none"
        )
    if getattr(protocol, "uses_all_rows", False):
        data = whole(source_of(case))
    else:
        data = split(source_of(case), case.dataset, seed=case.seed, fold=case.fold, evaluate=case.evaluate)
    record.data_hash, record.n_train, record.n_test = data_hash(data), len(data.y_train), len(data.y_test)
    record.data_facts = jsonable(data.facts)
    trial = encoded(case, data, job.threads, _watcher(send))
    data = trial.data
    record.details |= trial.encoder_details
    send(("loaded", record))

    require_probabilities(trial)
    if case.tune:
        record.details["tuning"] = tune(trial, protocol)
        trial = replace(trial, case=with_params(trial.case, record.details["tuning"]["chosen"]))
    with checkpoint_dir(job) as folder:
        resumed = folder is not None and any(folder.iterdir())
        outcome = protocol(replace(trial, checkpoint_dir=folder))
    record.peak_memory_mb = measure.peak_memory_mb()

    predictions = completed(trial, outcome)
    record.n_test = len(data.y_test) or len(predictions.truth)
    record.metric, record.positive = case.metric, case.positive
    fill_scores(record, predictions, data.y_train)
    _describe(record, trial, outcome)
    if resumed:  # the time of the epochs that were left is not the model's training time
        record.train_seconds, record.details["resumed_from_checkpoint"] = None, True
    _probe(record, trial, outcome.pipeline, "explain", explainability)
    if case.save_model:
        _save(job, record, trial, outcome)
    if keep:
        keep(with_reader(trial, outcome.pipeline, outcome.train_rows))
    record.status = "ok"
    if probes := _probes(case):
        _finish(record, case)
        send(("measured", record, predictions))  # it stands even if a probe hangs or crashes
    for name, probe in probes.items():
        _probe(record, trial, outcome.pipeline, name, probe)
    return predictions


def _probes(case: Case) -> dict[str, Callable[..., dict[str, Any]]]:
    """One that has ``uses_all_rows`` would find the same in every fold, so it runs in the first."""
    probes = {name: resolve(name) for name in case.meta.probes}
    return {name: p for name, p in probes.items() if not (case.fold and getattr(p, "uses_all_rows", False))}


def _probe(record: Result, trial: Trial, pipeline: Pipeline, name: str, probe: Callable[..., Any]) -> None:
    """A probe that fails leaves its reason, and the measurement stands."""
    trial.watcher("probing", None)
    try:
        record.details |= probe(pipeline, trial.data, trial.case.seed)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        record.details.setdefault(PROBE_ERRORS, {})[name] = f"{type(error).__name__}: {error}"


def _save(job: Job, record: Result, trial: Trial, outcome: Outcome) -> None:
    """A model that cannot be refitted or saved keeps its measurements."""
    pipeline, learned = outcome.pipeline, outcome.train_rows
    try:
        if trial.case.refit and len(trial.data.y_test):
            case = replace(job.case, model=trial.case.model)  # with the tuned settings
            trial = encoded(case, whole(source_of(case)), job.threads, trial.watcher)
            with trial.timed("refitting on all rows") as timer:
                pipeline, learned = train(trial), None
            record.details |= {"refit_rows": len(trial.data.y_train), "refit_seconds": timer.seconds}
        trial.watcher("saving", None)
        save(job, record, trial, with_reader(trial, pipeline, learned))
    except (ValueError, OSError) as error:
        record.details[NOT_SAVED] = getattr(error, "strerror", None) or str(error)


def save(job: Job, record: Result, trial: Trial, pipeline: Pipeline) -> None:
    """Write the model into the record's folder."""
    from mlbench.results.model_file import save_model

    info = {name: getattr(record, name) for name in ("id", "model", "dataset", "metric", "positive")}
    info |= {"target": record.data_facts.get("target"), "data_hash": data_hash(trial.data)}
    info["case"] = asdict(replace(job.case, model=trial.case.model))
    save_model(job.store.folder(record.id) / MODEL_FILE, pipeline, jsonable(info))


def _watcher(send: Send) -> Callable[[str, float | None], None]:
    """Passes on each new stage but only a few fractions a second, so that reporting slows no model."""
    due = 0.0

    def watch(stage: str, fraction: float | None) -> None:
        nonlocal due
        if fraction is None or time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_SECONDS
            send(("progress", stage, None if fraction is None else float(fraction)))

    return watch


def _describe(record: Result, trial: Trial, outcome: Outcome) -> None:
    pipeline, data, case = outcome.pipeline, trial.data, trial.case
    model = unwrap(pipeline["model"])
    rows = np.arange(len(data.y_train)) if outcome.train_rows is None else outcome.train_rows
    record.n_train = len(rows)
    record.train_seconds, record.test_seconds = outcome.train_seconds, outcome.test_seconds
    asked = data if len(data.y_test) else replace(data, X_test=data.X_train, y_test=data.y_train)
    record.latency_ms = measure.one_row_ms(replace(trial, data=asked), lambda row, _: predict(pipeline, row))
    record.model_bytes = measure.model_bytes(pipeline)
    record.parameters = parameters(model)
    record.epochs = None if (epochs := getattr(model, "n_epochs_", None)) is None else int(epochs)
    record.simd = getattr(model, "simd_", None)
    record.device = str(getattr(model, "device", None) or "cpu")
    record.effective_params = effective_params(model, case.model.params)
    record.randomised = _is_randomised(case)
    for _, step in pipeline.steps:
        record.details = getattr(step, "details_", {}) | record.details
    record.details |= outcome.details
    if case.train_accuracy:
        trial.watcher("scoring the training rows", None)
        predicted = predict(pipeline, take(data.X_train, rows))
        record.train_accuracy = float(np.mean(predicted == data.y_train[rows]))


def effective_params(model: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Every setting of the model, defaults and those that the harness supplied included."""
    if not hasattr(model, "get_params"):
        return jsonable(given)
    return jsonable({name: _setting(value) for name, value in model.get_params().items()})


def _setting(value: Any) -> Any:
    """An estimator among the settings goes by its class's name, as its own settings are listed too."""
    if hasattr(value, "get_params"):
        return f"{type(value).__module__}.{type(value).__qualname__}"
    return list(map(_setting, value)) if isinstance(value, list | tuple) else value


def _is_randomised(case: Case) -> bool:
    return takes(case.model, "random_state") if case.meta.randomised is None else case.meta.randomised
