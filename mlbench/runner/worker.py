"""The process in which a case runs. It answers ``check`` requests until it is given one case to ``run``."""

import faulthandler
import sys
import time
from collections.abc import Callable
from typing import Any

from mlbench.runner.checks import check_cases
from mlbench.runner.execute import execute
from mlbench.runner.job import LOG_FILE
from mlbench.runner.process import connect, log_to
from mlbench.schema import UserError

PROGRESS_SECONDS = 0.2

Send = Callable[[tuple[Any, ...]], None]


def answer(request: tuple[Any, ...], send: Send) -> None:
    match request:
        case ("check", cases, here):
            try:
                send(("checked", check_cases(cases, here=here)))
            except UserError as error:
                send(("refused", str(error)))
        case ("run", job, record):
            predictions = execute(job, record, _thinned(send))
            sys.stdout.flush()
            send(("done", record, predictions))


def _thinned(send: Send) -> Send:
    """Drop most progress messages, so that a model which reports often is not slowed."""
    due = 0.0

    def thinned(message: tuple[Any, ...]) -> None:
        nonlocal due
        if message[0] != "progress" or message[2] is None or time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_SECONDS
            send(message)

    return thinned


def main() -> None:
    connection = connect()
    sys.dont_write_bytecode = True  # no __pycache__ beside the user's own modules
    faulthandler.enable()
    while True:
        request = connection.recv()
        if request[0] == "run":
            _, job, record = request
            log_to(job.store.folder(record.id) / LOG_FILE)
        answer(request, connection.send)


if __name__ == "__main__":
    main()
