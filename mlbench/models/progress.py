"""Progress reports from a long fit to whoever displays them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Listener = Callable[[float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(done: float, total: float) -> None:
    """Tell the listener, if there is one, that ``done`` of ``total`` units are finished."""
    if listener := _listener.get():
        listener(done / total)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Call ``listener`` with the finished fraction whenever this thread reports."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def part(start: float, end: float) -> AbstractContextManager[None]:
    """Map the progress reported within the block onto the range ``start`` to ``end`` of the whole."""
    outer = _listener.get() or (lambda done: None)
    return listen(lambda done: outer(start + done * (end - start)))
