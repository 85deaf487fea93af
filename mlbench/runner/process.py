"""Worker processes that call functions for us and cannot outlive us, however we end."""

import math
import os
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, Self

import psutil

from mlbench.schema import Unsupported, UserError

# Nobody writes to the guard's input, so `read` returns when we are gone, even by kill -9. A thread in the
# worker could not do this job: native code may hold the GIL for hours.
GUARD = ("/bin/sh", "-c", "read -r line; kill -s KILL 0")
# -P: a user's random.py in the working folder must not shadow the standard library's.
PYTHON = (sys.executable, "-P", "-c", f"import {__name__} as process; process.main()")
POLL_SECONDS = 0.5
_QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

Listener = Callable[[tuple[Any, ...] | None], None]  # gets what a worker sends, and None while it is silent

_connection: Connection  # in a worker: to the process that commands it


class Worker:
    """A process in a group of its own. Its output is dropped until it calls ``log_to``.

    Make one with ``spawn`` or ``fork``. Closing kills it and all that it started.
    """

    pid: int
    _exit_code: Callable[[], int]

    def __init__(self) -> None:
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0, **_QUIET)
        self.group = self._guard.pid
        self.deadline = math.inf  # on time.monotonic()'s clock
        self._connection, self._theirs = Pipe()
        self._unanswered = 0
        self._code: int | None = None

    @classmethod
    def spawn(cls, role: str, env: dict[str, str], fds: Sequence[int] = ()) -> Self:
        """A new interpreter, which inherits ``fds``. ``role`` ends its command line."""
        worker = cls()
        with worker._theirs as theirs:
            process = subprocess.Popen(
                [*PYTHON, str(theirs.fileno()), role],
                pass_fds=[theirs.fileno(), *fds],
                process_group=worker.group,
                env=env,
                stdin=subprocess.DEVNULL,
                **_QUIET,
            )
        worker.pid, worker._exit_code = process.pid, process.wait
        worker.submit(extend_path, import_path())
        return worker

    def fork(self) -> "Worker":
        """A copy of this worker, once it has done what it was asked."""
        child = Worker()
        try:
            self.submit(_fork, child.group, import_path())
            with child._theirs as theirs, suppress(OSError), _as_socket(self._connection) as channel:
                socket.send_fds(channel, [b"."], [theirs.fileno()])
            child.pid = self.result()
        except BaseException:
            child._guard.communicate()
            raise
        child._exit_code = lambda: os.waitstatus_to_exitcode(self.call(os.waitpid, child.pid, 0)[1])
        return child

    def submit(self, function: Callable[..., Any], *args: Any) -> None:
        """Have the worker call an importable function, without waiting for it."""
        self._unanswered += 1
        with suppress(OSError):  # ``result`` reports the death
            self._connection.send((function, args))

    def result(self, listener: Listener | None = None) -> Any:
        """What the last call returned, or raised.

        Raises ChildProcessError if the worker dies, and TimeoutError at its ``deadline``.
        """
        value = None
        while self._unanswered:
            match message := self._receive():
                case ("returned", value):
                    self._unanswered -= 1
                case ("raised", error):
                    self._unanswered -= 1
                    raise error
                case _ if time.monotonic() >= self.deadline:
                    raise TimeoutError("the process ran out of time")
                case _ if listener:
                    listener(message)
        return value

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        self.submit(function, *args)
        return self.result()

    def proceed(self) -> None:
        """End the worker's ``pause``."""
        with suppress(OSError):
            self._connection.send(None)

    def _receive(self) -> Any:
        with suppress(EOFError, OSError, psutil.NoSuchProcess):
            if self._connection.poll(min(max(self.deadline - time.monotonic(), 0), POLL_SECONDS)):
                return self._connection.recv()
            # Its own children may hold the connection open after its death.
            if psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE or self._connection.poll():
                return None
        code = self.close()
        if code == -signal.SIGKILL:
            raise ChildProcessError("the process was killed (SIGKILL), as happens when memory runs out")
        if code < 0:
            raise ChildProcessError(f"the process died of signal {-code} ({signal.strsignal(-code)})")
        raise ChildProcessError(f"the process exited with status {code} before it had finished")

    def kill(self) -> None:
        """End it without waiting for the system to free its memory."""
        if self._connection.closed:
            return
        if self._unanswered:  # cut short, it may have children that left the group
            with suppress(psutil.Error):
                kill_all(psutil.Process(self.pid).children(recursive=True))
        for kill, target in ((os.killpg, self.group), (os.kill, self.pid)):
            with suppress(ProcessLookupError, PermissionError):
                kill(target, signal.SIGKILL)
        self._connection.close()

    def close(self) -> int:
        """Returns its exit code, which is negative for a signal."""
        if self._code is None:
            self.kill()
            self._code = -signal.SIGKILL
            with suppress(OSError):  # the worker that forked it is gone too
                self._code = self._exit_code()
            self._guard.communicate()
        return self._code

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _as_socket(connection: Connection) -> socket.socket:
    """For passing a file descriptor. From Python 3.14, multiprocessing's way waits for the receiver."""
    channel = socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
    channel.setblocking(True)  # whatever default timeout the program has set
    return channel


def import_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100


def extend_path(entries: list[str]) -> None:
    sys.path += [entry for entry in entries if entry not in sys.path]


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def send(message: tuple[Any, ...]) -> None:
    """In a worker: tell the ``listener`` of the current call."""
    _connection.send(message)


def pause() -> None:
    """In a worker: wait for ``proceed``."""
    _connection.recv()


def log_to(path: os.PathLike[str]) -> None:
    """In a worker: send all output, native code's too, to a file."""
    sys.stdout.flush()
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


def main() -> None:
    _serve(int(sys.argv[1]))


def _serve(fd: int) -> NoReturn:
    global _connection
    _connection = Connection(fd)
    os.set_inheritable(fd, False)
    status = 1
    try:
        while True:
            function, args = _connection.recv()
            try:
                send(("returned", function(*args)))
            except Exception as error:
                if not isinstance(error, UserError | Unsupported):
                    error.add_note(f"In the worker process:\n{traceback.format_exc()}")
                send(("raised", error))
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)  # a forked worker must not return into its parent's calls


def _fork(group: int, path: list[str]) -> int:
    extend_path(path)
    with _as_socket(_connection) as channel:
        _, (fd,), *_ = socket.recv_fds(channel, 1, 1)
    if pid := os.fork():
        os.close(fd)
        os.setpgid(pid, group)
        return pid
    _connection.close()
    _serve(fd)
