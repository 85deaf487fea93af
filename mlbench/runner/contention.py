"""Notices when a case does not have the machine to itself."""

import os
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

ROLE = "mlbench-worker"  # the last word of a worker's command line
LOOK_SECONDS = 0.5
TICK = 0.01  # the resolution of the system's count of busy time
SHARE = 0.1  # of the case's time, or of its CPUs
LEAST_WAIT = 0.02


class Meter:
    """In a case's process: tells whether other processes have taken the CPU since ``start``."""

    def __init__(self) -> None:
        self._cpus = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        self._start: tuple[float, ...] = ()

    def start(self) -> None:
        self._start = self._read()

    def _read(self) -> tuple[float, ...]:
        cores = [core for n, core in enumerate(psutil.cpu_times(True)) if not self._cpus or n in self._cpus]
        busy = sum(core.user + core.nice + core.system for core in cores)
        times = os.times()
        own = time.process_time() + times.children_user + times.children_system
        for child in descendants():
            with suppress(psutil.Error):
                own += sum(child.cpu_times()[:4])
        return time.monotonic(), busy, own, time.thread_time(), _waited()

    def disturbed(self) -> bool:
        if not self._start:
            return False
        wall, busy, own, main, waited = (
            now - then for now, then in zip(self._read(), self._start, strict=True)
        )
        return disturbed(
            wall, len(self._cpus or ()) or os.cpu_count() or 1, busy - own, waited - (own - main)
        )


def disturbed(wall: float, cpus: int, others: float, waited: float) -> bool:
    """``others`` is the CPU time of all other processes, which the system counts only in ticks.

    ``waited`` is exact, and so serves for short cases: the time for which the main thread was ready and got
    no CPU, less all that the case's other threads can account for.
    """
    noise = TICK * (4 + cpus)
    return others > noise + wall * min(SHARE * cpus, 0.5) or waited > max(LEAST_WAIT, SHARE * wall)


def _waited() -> float:
    with suppress(OSError, IndexError), open("/proc/thread-self/schedstat", "rb") as file:  # noqa: PTH123
        return int(file.read().split()[1]) / 1e9
    return 0.0


def descendants() -> list[psutil.Process]:
    """This process's. The search goes through every process, so it is made only if there is a child."""
    try:
        if hasattr(os, "waitid"):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []
    return psutil.Process().children(recursive=True)


class OtherSweeps:
    """Looks for the workers of other sweeps. Even on spare cores, they compete for memory and caches."""

    def __init__(self) -> None:
        self._due = 0.0
        self._looks: dict[int, int] = {}
        self._found: set[int] = set()

    def running(self, own_groups: Collection[int]) -> bool:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + LOOK_SECONDS
            # A new process gets a second look, as the first may fall between its fork and its exec.
            self._looks = {pid: self._looks.get(pid, 0) + 1 for pid in psutil.pids()}
            suspects = (pid for pid, looks in self._looks.items() if looks <= 2 or pid in self._found)
            self._found = {pid for pid in suspects if _is_worker(pid, own_groups)}
        return bool(self._found)


def _is_worker(pid: int, own_groups: Collection[int]) -> bool:
    with suppress(psutil.Error, OSError):
        group = os.getpgid(pid)  # 0 for the kernel's threads
        return group != 0 and group not in own_groups and psutil.Process(pid).cmdline()[-1:] == [ROLE]
    return False
