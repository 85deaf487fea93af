"""Runs a case in a fresh process, watches it, and records how it ended."""

import math
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from mlbench.runner.job import LOG_FILE, Job
from mlbench.runner.process import Child
from mlbench.schema import Predictions, Result, UserError

WORKER = "mlbench.runner.worker"
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
START_UP_SECONDS = 60  # allowed on top of a timeout for imports, which the timeout does not count
WATCH_SECONDS = 0.5

Watcher = Callable[[str, float | None], None]  # a stage's name, and its finished fraction if known


def start_worker(job: Job) -> Child:
    """Thread limits go in through the environment, which the libraries read as they load."""
    env = os.environ | dict.fromkeys(THREAD_LIMITS, str(job.threads))
    env["TORCHINDUCTOR_CACHE_DIR"] = str(job.results_dir)  # torch creates it on import; it stays unused
    if job.case.hardware.simd != "auto":
        env["MLBENCH_SIMD"] = job.case.hardware.simd
    return Child(WORKER, env)


def check(worker: Child, jobs: Sequence[Job], *, here: bool = True) -> list[str]:
    """Raise UserError if any job has a bad setting or unreadable data. Returns notes on the data.

    ``here`` says that the jobs will run on this machine, so that its hardware counts. A check that crashes
    or hangs refuses nothing: the case to blame will fail by itself. The worker is then closed.
    """
    worker.send(("check", [job.case for job in jobs], here))
    deadline = time.monotonic() + START_UP_SECONDS + max(job.case.timeout or math.inf for job in jobs)
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            match worker.receive(WATCH_SECONDS):
                case ("checked", notes):
                    return notes
                case ("refused", reason):
                    raise UserError(reason)
    worker.close()
    return []


def run(job: Job, watcher: Watcher | None = None, worker: Child | None = None) -> Result:
    """Run and record one case. ``worker`` is one started for it, which has checked no other case."""
    store = job.store
    folder = store.new_run(job.identity)
    try:
        with worker if worker and worker.process.poll() is None else start_worker(job) as child:
            record, predictions = _follow(child, job, job.blank_record(folder.name), watcher)
        log = folder / LOG_FILE
        if log.exists() and not log.stat().st_size:
            log.unlink()
        try:
            store.save(record, predictions, job.config)
        except OSError as error:
            raise UserError(
                f"a record cannot be written in {job.results_dir}: {error.strerror or error}"
            ) from error
    finally:
        if not (folder / "result.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
    return record


def _follow(
    worker: Child, job: Job, record: Result, watcher: Watcher | None
) -> tuple[Result, Predictions | None]:
    worker.send(("run", job, record))
    timeout = job.case.timeout or math.inf
    deadline = time.monotonic() + timeout + START_UP_SECONDS
    company = Company(worker.group)
    predictions = None
    try:
        while True:
            company.look()
            match worker.receive(min(max(deadline - time.monotonic(), 0), WATCH_SECONDS)):
                case ("started",):
                    deadline = time.monotonic() + timeout
                case ("progress", stage, fraction) if watcher:
                    watcher(stage, fraction)
                case ("loaded", record):
                    pass
                case ("done", record, predictions):
                    break
                case None if time.monotonic() >= deadline:
                    record.status, record.error = "timeout", f"stopped after {timeout:g} s"
                    break
    except ChildProcessError as death:
        record.error = str(death)
    record.shared_machine = company.found
    return record, predictions


class Company:
    """Looks for other mlbench cases on this machine, whichever sweep or folder they belong to."""

    def __init__(self, own_group: int) -> None:
        self.found = False
        self._own_group = own_group
        self._next_look = 0.0
        self._looks: dict[int, int] = {}

    def look(self) -> None:
        if self.found or time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + WATCH_SECONDS
        # A new process gets a second look, as the first may fall between its fork and its exec.
        self._looks = {pid: self._looks.get(pid, 0) + 1 for pid in psutil.pids()}
        self.found = any(self._is_other_worker(pid) for pid, looks in self._looks.items() if looks <= 2)

    def _is_other_worker(self, pid: int) -> bool:
        with suppress(psutil.Error, OSError):
            return (
                psutil.Process(pid).cmdline()[-3:-1] == ["-m", WORKER] and os.getpgid(pid) != self._own_group
            )
        return False
