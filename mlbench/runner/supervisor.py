"""Runs each case in a process of its own, watches it, and records how it ended."""

from __future__ import annotations

import math
import pickle
import shutil
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mlbench.runner import worker
from mlbench.runner.contention import OtherSweeps
from mlbench.runner.process import Worker
from mlbench.runner.servers import FORKS, START_UP_SECONDS, Servers, kind
from mlbench.schema import Predictions, Result

if TYPE_CHECKING:
    from mlbench.runner.job import Job
    from mlbench.runner.sources import Source

Watcher = Callable[[str, float | None], None]  # a stage's name, and its finished fraction if known


class Supervisor:
    """A context manager. Make it early: the libraries load in the background from then on.

    It runs one thing at a time. This module imports little, so that the loading can start at once.
    """

    def __init__(self) -> None:
        self._servers = Servers()
        self._offsets: dict[str, int | None] = {}
        self._other_sweeps = OtherSweeps()
        self.expired: str | None = None  # set it to stop the case as a timeout, for this reason

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._servers.close()

    def check(
        self, jobs: Sequence[Job], *, here: bool = True, meanwhile: Callable[[], object] | None = None
    ) -> list[str]:
        """Raise UserError if any job has a bad setting or unreadable data. Returns notes on the data.

        ``here`` says that the jobs will run on this machine, so that its hardware counts. ``meanwhile`` is
        called while the workers are busy. A check that crashes or hangs refuses nothing: the case to blame
        will fail by itself.
        """
        kinds: dict[Any, list[Job]] = {}
        for job in jobs:
            kinds.setdefault(FORKS and kind(job), []).append(job)
        with self._start_reading(jobs, splits=True) as reader:
            if meanwhile:
                meanwhile()
            for alike in kinds.values():
                with self._servers.worker(alike[0]) as checker, suppress(ChildProcessError, TimeoutError):
                    checker.deadline = _deadline(alike)
                    checker.call(worker.check, [job.without_data().case for job in alike], here)
            return self._finish_reading(reader, jobs)

    def run(
        self,
        job: Job,
        watcher: Watcher | None = None,
        keep: Callable[[Any], object] | None = None,
        folder: Path | None = None,
    ) -> Result:
        """Run and record one case, in a new ``folder`` of its store.

        ``keep`` is given the fitted pipeline if that was not saved, and can be pickled.
        """
        with self._begin(job, folder, keep=bool(keep)) as run:
            run.follow(watcher, self._has_company)
            record = run.save()
        if keep and run.pipeline:
            keep(pickle.loads(run.pipeline))
        return record

    def run_all(self, jobs: Sequence[Job], watcher: Watcher | None = None) -> Generator[Result, None, None]:
        """Each job's record, in order.

        While a case loads its rows, the one before is recorded and the one after is forked. Its timers wait
        for both.
        """
        ended: Run | None = None
        try:
            for job, following in zip_longest(jobs, jobs[1:]):
                with ExitStack() as stack:
                    run = stack.enter_context(self._begin(job))
                    before, ended = ended, None
                    with before or nullcontext():  # its process has been dying meanwhile
                        if before:
                            yield before.save()
                        if following:
                            self._servers.fork_ahead(following)
                    run.follow(watcher, self._has_company)
                    ended = run
                    stack.pop_all()
        finally:
            if ended:
                with ended:
                    record = ended.save()
        if ended:
            yield record

    def call(self, function: Callable[..., Any], *args: Any, job: Job, timeout: float | None = None) -> Any:
        """``function(*args)`` in a process like the job's, where ``source_of(job.case)`` is quick.

        Its exception is raised here, as is TimeoutError, or ChildProcessError if the process dies.
        """
        child, source = self._start(job)
        with child:
            child.deadline = _deadline([job])
            child.result()  # the imports of a spawned one
            child.deadline = time.monotonic() + (timeout or math.inf)
            return pickle.loads(child.call(worker.call, function, args, source))

    def _start(self, job: Job) -> tuple[Worker, Source]:
        from mlbench.runner.sources import Source, key

        if key(job) not in self._offsets:
            with self._start_reading([job], splits=False) as reader:
                self._finish_reading(reader, [job])
        source = Source(job.source_hash, self._servers.file.fileno(), self._offsets.get(key(job)))
        return self._servers.worker(job), source

    def _begin(self, job: Job, folder: Path | None = None, keep: bool = False) -> Run:
        child, source = self._start(job)
        try:
            record = job.blank_record((folder or job.store.new_run(job.identity)).name)
            child.deadline = _deadline([job])
            child.submit(
                worker.run, job if source.offset is None else job.without_data(), record, source, keep
            )
        except BaseException:
            child.close()
            raise
        return Run(job, child, record, lambda: self.expired)

    def _has_company(self, child: Worker) -> bool:
        return self._other_sweeps.running(self._servers.groups | {child.group})

    def _start_reading(self, jobs: Sequence[Job], splits: bool) -> Worker:
        self._servers.warm_up(jobs[0])
        distinct = {
            repr((job.case.dataset, job.case.evaluate, job.case.protocol.name)): job for job in reversed(jobs)
        }
        reader = self._servers.reader()
        reader.submit(
            worker.read, [*distinct.values()][::-1], self._offsets, self._servers.file.fileno(), splits
        )
        return reader

    def _finish_reading(self, reader: Worker, jobs: Sequence[Job]) -> list[str]:
        from mlbench.runner.sources import key

        reader.deadline = _deadline(jobs)
        try:
            self._offsets, notes = reader.result()
        except (ChildProcessError, TimeoutError):
            self._offsets, notes = dict.fromkeys(map(key, jobs)) | self._offsets, []
        return notes


@dataclass
class Run:
    """A case that has begun. Leaving its context ends its process, and removes its folder unless saved."""

    job: Job
    child: Worker
    record: Result
    expired: Callable[[], str | None]
    predictions: Predictions | None = None
    pipeline: bytes = b""

    def follow(self, watcher: Watcher | None, has_company: Callable[[Worker], bool]) -> None:
        """Until it ends, in whatever way."""
        child, timeout = self.child, self.job.case.timeout or math.inf
        shared = has_company(child)

        def listen(message: tuple[Any, ...] | None) -> None:
            nonlocal shared
            match message:
                case ("started",):
                    child.deadline = time.monotonic() + timeout
                case ("progress", stage, fraction) if watcher:
                    watcher(stage, fraction)
                case ("loaded", record):
                    self.record = record
                    child.proceed()
                case ("measured", record, predictions):
                    self.record, self.predictions = record, predictions
            shared = shared or has_company(child)
            if self.expired():
                raise TimeoutError

        try:
            self.record, self.predictions, self.pipeline = child.result(listen)
        except Exception as error:
            late = self.expired() or isinstance(error, TimeoutError)
            cause = self.expired() or (f"stopped after {timeout:g} s" if late else str(error))
            if self.record.status == "ok":  # it was measured, and then a probe did not end
                self.record.details.setdefault("probe_errors", {})["probes"] = cause
            else:
                self.record.status, self.record.error = "timeout" if late else "failed", cause
        child.kill()
        self.record.shared_machine |= shared

    def save(self) -> Result:
        self.job.save(self.record, self.predictions)
        return self.record

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.child.close()
        if not ((folder := self.job.store.folder(self.record.id)) / "result.json").exists():
            shutil.rmtree(folder, ignore_errors=True)


def _deadline(jobs: Sequence[Job]) -> float:
    return time.monotonic() + START_UP_SECONDS + max(job.case.timeout or math.inf for job in jobs)
