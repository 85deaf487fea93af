"""Keeps training fast when another process wants one of its cores.

GNU OpenMP's threads spin for milliseconds at each barrier. On an idle machine that is fastest. On a busy one,
they spin while the thread that they wait for has no core, and training takes four times as long. Using fewer
threads would change the rounding, and so the model. But libgomp all but stops spinning while it has more
threads than CPUs (see GOMP_SPINCOUNT in its manual), and a second, idle team of threads brings that about.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

WINDOW_SECONDS = 0.08
LOST_CORES = 0.35  # spinning threads use all the time that they get, so any shortfall went to someone else


@contextmanager
def yielding_when_busy() -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step. Once it finds a core taken, threads sleep while they wait."""
    threads = torch.get_num_threads()
    watching, wall, cpu = threads > 1, time.perf_counter(), time.process_time()

    def start_team() -> None:
        torch.set_num_threads(threads)
        torch.ones(threads * 2**16)  # large enough to be filled in parallel

    def check() -> None:
        nonlocal watching, wall, cpu
        if watching and (elapsed := time.perf_counter() - wall) > WINDOW_SECONDS:
            if threads - (time.process_time() - cpu) / elapsed > LOST_CORES:
                pool.submit(start_team).result()
                watching = False
            wall, cpu = time.perf_counter(), time.process_time()

    with ThreadPoolExecutor(1) as pool:  # the team lasts as long as the pool's thread
        yield check
