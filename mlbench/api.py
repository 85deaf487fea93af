"""``mlbench.run``: the command line's work, from Python."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any

from mlbench.report.interactive import Results
from mlbench.runner.supervisor import Supervisor
from mlbench.schema import Result, UserError

__all__ = ["Results", "run"]

_log = logging.getLogger("mlbench")


def run(
    model: Any = None,
    dataset: Any = None,
    target: str | int | None = None,
    overrides: Mapping[str, Any] | None = None,
    results_dir: str | os.PathLike[str] | None = None,
    config_dir: str | os.PathLike[str] | None = None,
) -> Results:
    """Run each case in a process of its own, as ``mlbench run`` does.

    ``model`` is a name, an estimator object or a list of them. ``dataset`` is a name, a path, a DataFrame or
    ``(X, y)``, and ``target`` names its column of labels. ``overrides`` sets any config key; a list sweeps,
    unless the key takes a list. Without a ``results_dir``, nothing stays on disk. ``config_dir`` is a folder
    of your own configs.

    Bad input raises ``UserError`` before any case runs. A case that fails is a record with that status.

    >>> run(["artmap", "svm"], "iris", overrides={"dataset.folds": 5}).table()  # doctest: +SKIP
    """
    with ExitStack() as stack:
        supervisor = stack.enter_context(Supervisor())  # first: its imports go on beside ours
        from mlbench.config.arguments import plan_call
        from mlbench.config.compose import composing
        from mlbench.runner.job import LOG_FILE, NOT_SAVED
        from mlbench.runner.sweep import Sweep

        is_kept = results_dir is not None or (isinstance(overrides, Mapping) and "results_dir" in overrides)
        if not is_kept:
            results_dir = stack.enter_context(TemporaryDirectory(prefix="mlbench-"))
            stack.callback(supervisor.close)  # before its folder goes
        with composing(config_dir) as composer:
            plan = plan_call(composer, model, dataset, target, overrides, results_dir)
        if not is_kept and any(job.case.save_model or job.resume for job in plan.jobs):
            raise UserError("save_model, refit and resume need a results_dir")
        sweep, progress = Sweep(plan), _Log()
        sweep.run(supervisor, progress)
        records, store = sweep.records(), plan.jobs[0].store
        for record in records:
            if NOT_SAVED in record.details:
                _log.warning("%s was measured but not saved: %s", record.model, record.details[NOT_SAVED])
        files = {record.id: store.folder(record.id) / LOG_FILE for record in records}
        logs = {id: file.read_text("utf-8", "replace") for id, file in files.items() if file.exists()}
        return Results(records, store if is_kept else store.in_memory(), progress.notes, logs)


@dataclass
class _Log:
    """Progress goes to the ``mlbench`` logger, at the level INFO."""

    notes: list[str] = field(default_factory=list)
    total: int = 0

    def say(self, text: str) -> None:
        self.notes.append(text)
        _log.info("%s", text)

    def begin(self, caption: str) -> None:
        _log.debug("Running %s", caption)

    def stage(self, name: str, fraction: float | None) -> None:
        _log.debug("%s", name)

    def finish(self, caption: str, record: Result) -> None:
        _log.info("%s: %s", caption, record.status)
