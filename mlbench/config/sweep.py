"""Takes a command line's cases through their checks and runs, keeping the records as they arrive."""

import os
from contextlib import nullcontext
from pathlib import Path

from mlbench.config import launch, overrides
from mlbench.config.compose import composing
from mlbench.config.display import Display
from mlbench.config.plan import make_plan
from mlbench.results.labels import captions
from mlbench.runner import supervisor
from mlbench.runner.job import Job
from mlbench.runner.process import Child
from mlbench.schema import Result, UserError


class Sweep:
    def __init__(self, arguments: list[str], multirun: bool, config_dir: str | None) -> None:
        with composing(config_dir) as composer:
            asked = overrides.parse(arguments, composer.folder)
            hydra = {key: values for key, values in asked.items() if values[0].is_hydra}
            if key := overrides.swept_key(hydra):
                raise UserError(f"{key} takes one value")
            self._launch_settings = [values[0] for values in hydra.values()]
            self._launcher = launch.launcher_name(composer, self._launch_settings)
            plan = make_plan(composer, {k: v for k, v in asked.items() if k not in hydra}, multirun)
        self._config_dir = composer.folder
        self.jobs, self.figures = plan.jobs, list(dict.fromkeys(plan.figures))
        planned = [job.blank_record("") for job in self.jobs]
        self.captions = dict(zip((job.identity for job in self.jobs), captions(planned), strict=True))
        self._records = {job.identity: job.finished() if job.resume else None for job in self.jobs}

    def records(self) -> list[Result]:
        """Those so far, in the order of the jobs."""
        return [record for record in self._records.values() if record]

    def run(self) -> None:
        jobs = [job for job in self.jobs if not self._records[job.identity]]
        with Display() as display:
            display.total = len(jobs)
            if len(jobs) < len(self.jobs):
                display.say(f"Resuming: {len(self.jobs) - len(jobs)} of {len(self.jobs)} cases are done.")
            if not jobs:
                return
            _check_writable(jobs[0].results_dir)
            display.stage("checking the settings and reading the data", None)
            if self._launcher != "basic":
                with supervisor.start_worker(jobs[0]) as checker:
                    self._check(checker, jobs, display)
                self._launch(jobs, display)
                return
            # A lone case is checked by its own worker. Otherwise the first worker starts up meanwhile.
            with supervisor.start_worker(jobs[0]) as first:
                with supervisor.start_worker(jobs[0]) if jobs[1:] else nullcontext(first) as checker:
                    self._check(checker, jobs, display)
                for job in jobs:
                    display.begin(self.captions[job.identity])
                    self._keep(supervisor.run(job, display.stage, first if job is jobs[0] else None), display)

    def _check(self, checker: Child, jobs: list[Job], display: Display) -> None:
        for note in supervisor.check(checker, jobs, here=self._launcher in launch.ON_THIS_MACHINE):
            display.say(note)

    def _keep(self, record: Result, display: Display) -> None:
        self._records[record.identity] = record
        display.finish(self.captions[record.identity], record)

    def _launch(self, jobs: list[Job], display: Display) -> None:
        stage = f"running through {self._launcher}"
        display.stage(stage, None)
        for record in launch.launch(jobs, self._launcher, self._launch_settings, self._config_dir):
            self._keep(record, display)
            display.stage(stage, display.done / display.total)


def _check_writable(results_dir: Path) -> None:
    nearest = next(folder for folder in (results_dir, *results_dir.parents) if folder.exists())
    if not nearest.is_dir():
        raise UserError(f"results_dir cannot be made: {nearest} is a file")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"results_dir cannot be written: there is no permission for {nearest}")
