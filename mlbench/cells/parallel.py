"""Spreads work on large columns over a few threads. NumPy and Arrow release the GIL for it."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MANY_ROWS = 100_000
MAX_THREADS = 8


def parallel_map(work: Callable[[T], R], items: Iterable[T], rows: int) -> list[R]:
    """``work`` on each item, in order; in this thread if the items have few ``rows``."""
    if rows < MANY_ROWS:
        return list(map(work, items))
    from joblib import cpu_count

    with ThreadPoolExecutor(min(MAX_THREADS, cpu_count())) as pool:
        return list(pool.map(work, items))
