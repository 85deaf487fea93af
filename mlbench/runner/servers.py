"""Idle workers that have imported the libraries, so that a fork of one starts a case in milliseconds.

They form a tree. The root has NumPy and pandas. Under it is a server for each thread limit and instruction
set, with scikit-learn and the harness, and under that one for each model, with only that model's libraries.
No server runs a case or holds data, so a case starts from the same state whatever ran before it.
"""

from __future__ import annotations

import math
import os
import sys
import tempfile
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from mlbench.runner import worker
from mlbench.runner.contention import ROLE
from mlbench.runner.process import Worker

if TYPE_CHECKING:
    from mlbench.runner.job import Job

FORKS = sys.platform == "linux"  # macOS's own libraries do not survive a fork
START_UP_SECONDS = 60  # allowed on top of a timeout for imports, which the timeout does not count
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
QUIET_LIBRARIES = {
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    # OpenBLAS starts its threads anew after a fork. Idle, they would spin through the first 2**28 cycles.
    "OPENBLAS_THREAD_TIMEOUT": "20",
}


class Servers:
    """``file`` is a temporary file that every worker has open."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self._servers: dict[tuple[str, ...], Worker | None] = {}
        self._ahead: dict[tuple[str, ...], Worker] = {}
        if FORKS:
            self._root()

    @property
    def groups(self) -> set[int]:
        return {server.group for server in (*self._servers.values(), *self._ahead.values()) if server}

    def reader(self) -> Worker:
        """A new worker that can read data."""
        if FORKS:
            with suppress(ChildProcessError):
                return self._root().fork()
        return self._spawn({})

    def warm_up(self, job: Job) -> Worker | None:
        """Start the server for the job's hardware, which then imports while we do other things."""
        env = environment(job)
        if FORKS and (key := tuple(env.values())) not in self._servers:
            server = self._servers[key] = self.reader()
            server.submit(worker.load_harness, env)
        return self._servers.get(tuple(env.values()))

    def worker(self, job: Job) -> Worker:
        """A new worker with the job's limits and libraries: forked if that is safe, and otherwise spawned."""
        if ready := self._ahead.pop(kind(job), None):
            return ready
        if server := self._server(job):
            try:
                return server.fork()
            except ChildProcessError:  # someone killed it: the next job makes another
                del self._servers[kind(job)]
        spawned = self._spawn(environment(job))
        spawned.submit(worker.load_harness, environment(job))
        return spawned

    def fork_ahead(self, job: Job) -> None:
        """Have the job's ``worker`` wait ready. One that must be spawned would import while a timer runs."""
        if (key := kind(job)) not in self._ahead and (server := self._servers.get(key)):
            with suppress(ChildProcessError):
                self._ahead[key] = server.fork()

    def _server(self, job: Job) -> Worker | None:
        if (key := kind(job)) not in self._servers and (parent := self.warm_up(job)):
            self._servers[key] = server = None
            with suppress(ChildProcessError, TimeoutError):
                self._servers[key] = server = parent.fork()
                server.deadline = time.monotonic() + START_UP_SECONDS + (job.case.timeout or math.inf)
                if server.call(worker.load_case, job.without_data().case):
                    server.deadline = math.inf
                    return server
            if server:
                server.close()
            self._servers[key] = None
        return self._servers.get(key)

    def _root(self) -> Worker:
        root = self._servers.get(()) or self._spawn({"OPENBLAS_NUM_THREADS": "1"})
        self._servers[()] = root
        return root

    def _spawn(self, env: dict[str, str]) -> Worker:
        spawned = Worker.spawn(ROLE, QUIET_LIBRARIES | os.environ | env, [self.file.fileno()])
        spawned.submit(worker.load_readers)
        return spawned

    def close(self) -> None:
        for each in filter(None, [*self._ahead.values(), *reversed(self._servers.values())]):
            each.close()  # children first, so that each is reaped by its parent
        self.file.close()


def environment(job: Job) -> dict[str, str]:
    env = dict.fromkeys(THREAD_LIMITS, str(job.threads))
    env["TORCHINDUCTOR_CACHE_DIR"] = str(job.results_dir)  # torch creates it on import; it stays unused
    return env | ({} if job.case.hardware.simd == "auto" else {"MLBENCH_SIMD": job.case.hardware.simd})


def kind(job: Job) -> tuple[str, ...]:
    """Equal for jobs that have the same limits and import the same modules."""
    from mlbench.runner.provenance import modules

    case = job.case
    names = modules(case.model, case.features, case.protocol)
    return *environment(job).values(), case.hardware.device, *sorted(names), *case.meta.probes
