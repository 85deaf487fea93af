"""Spreads work on large columns over a few threads. NumPy and Arrow release the GIL for it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MANY_ROWS = 100_000
MAX_THREADS = 8


def each(work: Callable[[T], R], items: Iterable[T], rows: int) -> list[R]:
    """``work`` on each item, in order; in this thread if the items have few ``rows``."""
    if rows < MANY_ROWS:
        return list(map(work, items))
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(work, items))
