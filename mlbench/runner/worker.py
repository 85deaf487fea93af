"""The process in which a case runs. It answers ``check`` requests until it is given one case to ``run``."""

import faulthandler
import gc

from mlbench.runner.process import connect, log_to


def main() -> None:
    connection = connect()
    faulthandler.enable()
    gc.disable()  # it would slow the imports by a tenth
    from mlbench.runner.execute import answer
    from mlbench.runner.job import LOG_FILE

    gc.freeze()  # or a collection might go through all the libraries' objects while a timer runs
    gc.enable()
    while True:
        request = connection.recv()
        if request[0] == "run":
            _, job, record = request
            log_to(job.store.folder(record.id) / LOG_FILE)
        answer(request, connection.send)


if __name__ == "__main__":
    main()
