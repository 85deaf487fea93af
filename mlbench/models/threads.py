"""Spreads independent pieces of NumPy work over threads, each piece on one BLAS thread."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Event
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from mlbench.models.base import count_threads

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> Any:
    """A context for small matrix products, which lose more to waking threads than they gain."""
    return _libraries().select(user_api="blas").limit(limits=1)


def one_thread() -> Any:
    """Likewise, for OpenMP as well."""
    return _libraries().limit(limits=1)


def spread(
    work: Callable[[Piece], Outcome], pieces: Sequence[Piece], n_jobs: Any, stop: Event | None = None
) -> Generator[Outcome, None, None]:
    """``work(piece)`` for each piece, in order. What a piece gives does not depend on ``n_jobs``.

    ``stop`` is set when nobody waits for the outcomes any more, so that a long piece can give up.
    """
    threads = min(count_threads(n_jobs), len(pieces))
    with one_blas_thread():
        if threads <= 1:
            yield from map(work, pieces)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(work, pieces)
        finally:
            if stop:
                stop.set()
            pool.shutdown(cancel_futures=True)


def blocks(X: Any, size: int) -> list[Any]:
    """Consecutive views of ``size`` rows, or of one if that is less; the last may be shorter."""
    size = max(1, size)
    return [X[start : start + size] for start in range(0, len(X), size)]
