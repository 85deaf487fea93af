"""Thread limits, and a parallel map in which each task has one BLAS thread."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Event, Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from mlbench.models.common.base import count_threads

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")


@cache
def _libraries(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


class _OneBlasThread:
    """A context for small matrix products, which lose more to waking threads than they gain.

    The limit is the whole process's, so the first caller to enter sets it and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self.lock, self.callers = Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.callers:
                self.limit = _libraries("blas").limit(limits=1)
            self.callers += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.callers -= 1
            if not self.callers:
                self.limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


def one_blas_thread() -> _OneBlasThread:
    return _ONE_BLAS_THREAD


def one_openmp_thread() -> Any:
    """Likewise for OpenMP, whose limit is the calling thread's own."""
    return _libraries("openmp").limit(limits=1)


def parallel_map(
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


class Workers(ThreadPoolExecutor):
    """Threads that are kept between short parallel loops, for which starting them would cost too much."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.threads = threads

    def each(self, work: Callable[[Piece], object], pieces: Sequence[Piece]) -> None:
        """``work(piece)`` for each piece, in any order. The caller takes part, so it never waits idle."""
        queue = iter(list(pieces))

        def drain() -> None:
            for piece in queue:
                work(piece)

        helpers = [self.submit(drain) for _ in range(min(self.threads, len(pieces)) - 1)]
        try:
            drain()
        finally:
            deque(queue, maxlen=0)  # after an error, leave the others nothing to do
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def blocks(X: Any, size: int) -> list[Any]:
    """Consecutive views of ``size`` rows, or of one if that is less; the last may be shorter."""
    size = max(1, size)
    return [X[start : start + size] for start in range(0, len(X), size)]


def slices(stop: int, size: int, start: int = 0) -> list[slice]:
    """The places of such blocks."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
