"""The folder in which a model may keep its progress, so that an interrupted case can go on."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mlbench.runner.build import takes
from mlbench.runner.job import Job


@contextmanager
def checkpoint_dir(job: Job) -> Iterator[Path | None]:
    """Empty unless the job resumes, and removed on success.

    None if the model keeps no checkpoints, or while another run of the same case holds the folder.
    """
    if not takes(job.case.model, "checkpoint_dir"):
        yield None
        return
    folder = job.results_dir / "checkpoints" / job.identity
    folder.parent.mkdir(exist_ok=True)
    lock_file = folder.with_suffix(".lock")
    with lock_file.open("a") as lock:
        locked = False
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = os.path.samestat(os.fstat(lock.fileno()), lock_file.stat())  # not just removed
        if not locked:
            yield None
            return
        if not job.resume:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        yield folder
        shutil.rmtree(folder, ignore_errors=True)
        lock_file.unlink()
