"""Child processes that cannot outlive us, however we end."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, Self

import psutil

# Nobody writes to the guard's input, so `read` returns when we are gone, even by kill -9. A thread in the
# child could not do this job: native code may hold the GIL for hours.
GUARD = ("/bin/sh", "-c", "read -r line; kill -s KILL 0")


class Child:
    """``python -m module`` in a process group of its own, with a two-way connection to it.

    Its output is dropped until it calls ``log_to``. Closing kills it and all that it started.
    """

    def __init__(self, module: str, env: dict[str, str]) -> None:
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0, **quiet)
        self.group = self._guard.pid
        self.connection, theirs = Pipe()
        with theirs:
            # -P: a user's random.py in the working folder must not shadow the standard library's.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                process_group=self.group,
                env=env,
                stdin=subprocess.DEVNULL,
                **quiet,
            )
        self.send([os.path.abspath(entry) for entry in sys.path])  # noqa: PTH100

    def send(self, message: Any) -> None:
        with suppress(ConnectionError):  # the next receive reports the death
            self.connection.send(message)

    def receive(self, seconds: float) -> Any:
        """The next message, or None after ``seconds``. Raises ChildProcessError if the child has died."""
        gone = self.process.poll() is not None  # its own children may still hold the connection open
        try:
            if self.connection.poll(0 if gone else seconds):
                return self.connection.recv()
        except (EOFError, OSError):
            gone = True
        if gone:
            raise ChildProcessError(self._cause_of_death())
        return None

    def _cause_of_death(self) -> str:
        try:
            code = self.process.wait(5)
        except subprocess.TimeoutExpired:
            return "the process closed its connection"
        if code == -signal.SIGKILL:
            return "the process was killed (SIGKILL), as happens when memory runs out"
        if code < 0:
            return f"the process died of signal {-code} ({signal.strsignal(-code)})"
        return f"the process exited with status {code} before it had finished"

    def close(self) -> None:
        if self._guard.returncode is not None:
            return
        descendants = []  # some may have left the group
        if self.process.poll() is None:
            with suppress(psutil.Error):
                descendants = psutil.Process(self.process.pid).children(recursive=True)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.group, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
        self.process.kill()
        self.process.wait()
        self._guard.communicate()
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect() -> Connection:
    """In a Child: the connection to the parent, whose import path becomes ours too."""
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    sys.path += [entry for entry in connection.recv() if entry not in sys.path]
    return connection


def log_to(path: os.PathLike[str]) -> None:
    """In a Child: send all output, native code's too, to a file."""
    sys.stdout.flush()
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
