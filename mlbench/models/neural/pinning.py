"""Gives each of torch's two threads a core of its own, on a machine that has only two.

OpenMP's threads spin while they wait for each other. Beside a busy process the scheduler often puts both on
one core, where each spins through the other's turn. Fewer threads would round differently, and threads that
sleep instead of spinning are slow on an idle machine. A larger team is left alone: OpenMP replaces its
threads as it goes, and the new ones would inherit their creator's single core.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil
import torch

WATCH_SECONDS = 0.1  # long enough for the system's count of CPU time to show which thread is OpenMP's


@contextmanager
def pinned_threads() -> Iterator[Callable[[], None]]:
    """Yields a function to call after every step of work. The threads are released at the end."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    if not len(cores) == torch.get_num_threads() == 2:
        yield lambda: None
        return
    due, before = time.monotonic() + WATCH_SECONDS, _other_threads()
    team: list[int] = []

    def after_step() -> None:
        if team or time.monotonic() < due:
            return
        used = {thread: seconds - before.get(thread, 0) for thread, seconds in _other_threads().items()}
        if any(used.values()):
            team.extend([threading.get_native_id(), max(used, key=used.__getitem__)])
            for thread, core in zip(team, cores, strict=True):
                _confine(thread, {core})

    try:
        yield after_step
    finally:
        for thread in team:
            _confine(thread, cores)


def _other_threads() -> dict[int, float]:
    """The CPU time of each."""
    threads = (each for each in psutil.Process().threads() if each.id != threading.get_native_id())
    return {each.id: each.user_time + each.system_time for each in threads}


def _confine(thread: int, cores: set[int]) -> None:
    with suppress(OSError):  # it has ended, or the sandbox forbids this
        os.sched_setaffinity(thread, cores)
