"""Takes a plan's jobs through their checks and runs, keeping the records as they arrive."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mlbench.results.naming import captions
from mlbench.runner.job import Job
from mlbench.runner.supervisor import Supervisor
from mlbench.schema import Result, UserError


class Launcher(Protocol):
    """Runs jobs elsewhere or side by side. ``here`` says that it uses only this machine."""

    name: str

    @property
    def here(self) -> bool: ...

    def launch(self, jobs: list[Job]) -> Iterator[Result]: ...


@dataclass
class Plan:
    """``figures`` are drawn from the records once the jobs have run. ``notes`` are for the user."""

    jobs: list[Job] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    launcher: Launcher | None = None


class Progress(Protocol):
    """Is told how far a sweep is."""

    total: int

    def say(self, text: str) -> None: ...
    def begin(self, caption: str) -> None: ...
    def stage(self, name: str, fraction: float | None) -> None: ...
    def finish(self, caption: str, record: Result) -> None: ...


class Sweep:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.jobs = plan, plan.jobs
        planned = [job.blank_record("") for job in self.jobs]
        self.captions = dict(zip((job.identity for job in self.jobs), captions(planned), strict=True))
        self._records = {job.identity: job.finished() if job.resume else None for job in self.jobs}

    def records(self) -> list[Result]:
        """Those so far, in the order of the jobs."""
        return [record for record in self._records.values() if record]

    def run(
        self, supervisor: Supervisor, progress: Progress, meanwhile: Callable[[], object] | None = None
    ) -> None:
        """``meanwhile`` is called while the workers start, where it delays nothing and disturbs no timer."""
        jobs = [job for job in self.jobs if not self._records[job.identity]]
        launcher, progress.total = self.plan.launcher, len(jobs)
        for note in self.plan.notes:
            progress.say(note)
        if len(jobs) < len(self.jobs):
            progress.say(f"Resuming: {len(self.jobs) - len(jobs)} of {len(self.jobs)} cases are done.")
        if not jobs:
            return
        check_writable(jobs[0].results_dir)
        progress.stage("checking the settings and reading the data", None)
        for note in supervisor.check(jobs, here=not launcher or launcher.here, meanwhile=meanwhile):
            progress.say(note)
        if launcher:
            supervisor.close()
            stage = f"running through {launcher.name}"
            progress.stage(stage, None)
            for done, record in enumerate(launcher.launch(jobs), 1):
                self._keep(record, progress)
                progress.stage(stage, done / len(jobs))
            return
        with closing(supervisor.run_all(jobs, progress.stage)) as records:
            for job in jobs:
                progress.begin(self.captions[job.identity])
                self._keep(next(records), progress)

    def _keep(self, record: Result, progress: Progress) -> None:
        self._records[record.identity] = record
        progress.finish(self.captions[record.identity], record)


def check_writable(results_dir: Path) -> None:
    nearest = next(folder for folder in (results_dir, *results_dir.parents) if folder.exists())
    if not nearest.is_dir():
        raise UserError(f"results_dir cannot be made: {nearest} is a file")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"results_dir cannot be written: there is no permission for {nearest}")
