"""A case's record or fitted model: from the results folder if it is there, and otherwise by running it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlbench.results.naming import typed_names
from mlbench.results.store import Store
from mlbench.runner.job import MODEL_FILE, NOT_SAVED, Job
from mlbench.runner.supervisor import Supervisor, Watcher
from mlbench.schema import Case, Dataset, Result, Unsupported, UserError

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


def recorded(
    case: Case, results_dir: Path, watcher: Watcher | None = None, keep: Callable[[Any], object] | None = None
) -> Result:
    """The case's record, whatever its status. Bad settings raise UserError and leave none.

    If the case has to run and its model is not saved, ``keep`` is given the fitted pipeline.
    """
    job = Job.of(case, results_dir)
    if record := job.finished():
        return record
    for earlier in job.store.find(job.identity)[-1:]:  # the new record takes its place in reports
        case = replace(case, train_accuracy=case.train_accuracy or earlier.train_accuracy is not None)
        job = Job.of(case, results_dir, typed=tuple(typed_names(earlier)))
    with Supervisor() as supervisor:
        supervisor.check([job])
        return supervisor.run(job, watcher, keep)


def fitted(case: Case, results_dir: Path, watcher: Watcher | None = None) -> tuple[Pipeline, Dataset, Result]:
    """Raises Unsupported if the case is skipped, and UserError if it fails.

    A model that cannot be saved comes from the case's process, and so is fitted anew each time.
    """
    from mlbench.datasets.load import load
    from mlbench.results.model_file import load_model
    from mlbench.runner.frozen import encoded

    unsaved: list[Pipeline] = []
    record = recorded(replace(case, save_model=True, refit=False), results_dir, watcher, unsaved.append)
    if record.status != "ok":
        kind = Unsupported if record.status == "skipped" else UserError
        raise kind(f"{record.model} on {record.dataset}: {record.error}")
    if NOT_SAVED in record.details and not unsaved:
        raise UserError(f"{record.model} can be neither pickled nor saved: {record.details[NOT_SAVED]}")
    pipeline = unsaved[0] if unsaved else load_model(Store(results_dir).folder(record.id) / MODEL_FILE)[0]
    data = load(case.dataset, seed=case.seed, fold=case.fold, evaluate=case.evaluate)
    return pipeline, encoded(case, data, threads=record.threads or 1).data, record
