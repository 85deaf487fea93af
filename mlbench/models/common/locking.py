"""A readers-writer lock for each online model, so that threads may predict while another teaches.

Put ``@writes`` on each public method that changes a model, and ``@reads`` on each that uses more than one
part of it, ``__getstate__`` included. They may call one another, except that a reader must not write. What a
reader returns is used after the lock is released, so it must not be an array that learning changes in place.
"""

import os
from collections.abc import Callable
from functools import wraps
from threading import Lock, RLock, get_ident
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Method = TypeVar("Method", bound=Callable[..., Any])


class _ReadWriteLock:
    def __init__(self) -> None:
        self.gate = RLock()  # a writer holds it throughout, and a reader only to register
        self.readers: dict[int, Any] = {}  # by thread, a lock that is held until its read ends


# Kept outside the models, so that cloning, comparing and saving them never meets a lock.
_LOCKS: WeakKeyDictionary[Any, _ReadWriteLock] = WeakKeyDictionary()
os.register_at_fork(after_in_child=_LOCKS.clear)  # the threads that held them are not in the child


def _lock_of(model: Any) -> _ReadWriteLock:
    return _LOCKS.get(model) or _LOCKS.setdefault(model, _ReadWriteLock())


def reads(method: Method) -> Method:
    """Run a method beside other readers of the same model, but never beside a writer."""

    @wraps(method)
    def locked(self: Any, *args: Any, **kwargs: Any) -> Any:
        lock, thread = _lock_of(self), get_ident()
        if thread in lock.readers:
            return method(self, *args, **kwargs)
        reading = Lock()
        with reading:
            try:
                with lock.gate:
                    lock.readers[thread] = reading
                return method(self, *args, **kwargs)
            finally:
                lock.readers.pop(thread, None)

    return cast(Method, locked)


def writes(method: Method) -> Method:
    """Run a method while no other thread reads or writes the same model."""

    @wraps(method)
    def locked(self: Any, *args: Any, **kwargs: Any) -> Any:
        lock = _lock_of(self)
        with lock.gate:
            for thread, reading in lock.readers.copy().items():
                if thread != get_ident():
                    with reading:
                        pass
            return method(self, *args, **kwargs)

    return cast(Method, locked)
