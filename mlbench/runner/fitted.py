"""A case's record or fitted model: from the results folder if it is there, and otherwise by running it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mlbench.results.labels import typed_names
from mlbench.results.store import Store
from mlbench.runner import supervisor
from mlbench.runner.job import MODEL_FILE, NOT_SAVED, Job
from mlbench.schema import Case, Dataset, Result, Unsupported, UserError

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


def recorded(case: Case, results_dir: Path, watcher: supervisor.Watcher | None = None) -> Result:
    """The case's record, whatever its status. Bad settings raise UserError and leave none."""
    job = Job.of(case, results_dir)
    if record := job.finished():
        return record
    for earlier in job.store.find(job.identity)[-1:]:  # the new record takes its place in reports
        case = replace(case, train_accuracy=case.train_accuracy or earlier.train_accuracy is not None)
        job = Job.of(case, results_dir, typed=tuple(typed_names(earlier)))
    with supervisor.start_worker(job) as worker:
        supervisor.check(worker, [job])
        return supervisor.run(job, watcher, worker)


def fitted(
    case: Case, results_dir: Path, watcher: supervisor.Watcher | None = None
) -> tuple[Pipeline, Dataset, Result]:
    """Raises Unsupported if the case is skipped, and UserError if it fails."""
    from mlbench.datasets.load import load
    from mlbench.results.model_file import load_model

    record = recorded(replace(case, save_model=True), results_dir, watcher)
    if record.status != "ok":
        kind = Unsupported if record.status == "skipped" else UserError
        raise kind(f"{record.model} on {record.dataset}: {record.error}")
    if NOT_SAVED in record.details:
        raise UserError(f"{record.model} was not saved: {record.details[NOT_SAVED]}")
    pipeline, _ = load_model(Store(results_dir).folder(record.id) / MODEL_FILE)
    return pipeline, load(case.dataset, seed=case.seed, fold=case.fold, evaluate=case.evaluate), record
