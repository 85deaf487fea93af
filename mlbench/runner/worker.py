"""What the supervisor has its workers do. The supervisor imports this too, so the libraries load late."""

import faulthandler
import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

import psutil

from mlbench.runner import process
from mlbench.runner.contention import Meter, descendants
from mlbench.schema import Case, Predictions, Result

if TYPE_CHECKING:
    from mlbench.runner.job import Job
    from mlbench.runner.sources import Source


_preloaded = False  # whether this process, or the server that it is a fork of, has imported a case's model


@contextmanager
def _importing() -> Iterator[None]:
    """A collection would slow the imports, and later go through the libraries' objects while a timer runs."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def load_readers() -> None:
    faulthandler.enable()
    with _importing():
        for name in ("runner.sources", "datasets.load", "datasets.builtin", "datasets.user"):
            import_module(f"mlbench.{name}")


def load_harness(env: dict[str, str]) -> None:
    """The libraries read their thread limits from ``env`` as they load, but NumPy has loaded already."""
    os.environ.update(env)
    with _importing():
        from threadpoolctl import threadpool_limits

        threadpool_limits(int(env["OMP_NUM_THREADS"]))
        import_module("mlbench.runner.execute")
        import_module("mlbench.runner.warm_up").warm_up()


def load_case(case: Case) -> bool:
    """Import what this case needs, and no more, since it counts as the case's memory.

    Returns whether forks are safe: CUDA and OpenMP's threads do not survive a fork.
    """
    from mlbench.runner.build import resolve, takes
    from mlbench.runner.provenance import targets
    from mlbench.runner.warm_up import uses_gpu, warm_up

    global _preloaded
    _preloaded, on_gpu = True, False
    with _importing(), suppress(Exception):  # the checks say what is wrong
        if case.model.payload:
            case.model.payload.load()
        for target in (*targets(case.model, case.features, case.protocol), *case.meta.probes):
            resolve(target)
        warm_up()
        takes(case.model, "random_state")  # reads the constructor's signature once for all the forks
        on_gpu = uses_gpu(case)
    if not (pid := os.fork()):  # OpenBLAS stops its threads at a fork, and starts them again when needed
        os._exit(0)
    os.waitpid(pid, 0)
    return not on_gpu and psutil.Process().num_threads() == 1


def read(jobs: list["Job"], stored: dict[str, int | None], fd: int, split: bool) -> Any:
    from mlbench.runner import sources

    return sources.store_all(jobs, stored, fd, split)


def check(cases: list[Case], here: bool) -> None:
    from mlbench.runner.checks import check_cases

    check_cases(cases, here=here)


def run(job: "Job", record: Result, source: "Source", keep: bool) -> tuple[Result, Predictions | None, bytes]:
    """The record, the predictions and, with ``keep``, the fitted pipeline's pickle."""
    from mlbench.runner import sources
    from mlbench.runner.execute import execute
    from mlbench.runner.job import LOG_FILE, MODEL_FILE

    folder = job.store.folder(record.id)
    process.log_to(folder / LOG_FILE)
    if not _preloaded:
        job.check_code()
    sources.use(source)
    kept: list[Any] = []
    meter = Meter()

    def send(message: tuple[Any, ...]) -> None:
        process.send(message)
        if message[0] == "loaded":  # no timer starts until the supervisor has finished its own work
            process.pause()
            meter.start()

    predictions = execute(job, record, send, kept.append if keep else None)
    record.shared_machine = meter.disturbed()
    sys.stdout.flush()
    process.kill_all(descendants())
    if kept and not (folder / MODEL_FILE).exists():
        with suppress(Exception):
            return record, predictions, _pickled(kept[0])
    return record, predictions, b""


def call(function: Callable[..., Any], args: tuple[Any, ...], source: "Source") -> bytes:
    from mlbench.runner import sources

    sources.use(source)
    value = _pickled(function(*args))
    process.kill_all(descendants())
    return value


def _pickled(value: Any) -> bytes:
    import cloudpickle  # unlike pickle, it takes a class that was defined in a notebook

    return cloudpickle.dumps(value, pickle.HIGHEST_PROTOCOL)
