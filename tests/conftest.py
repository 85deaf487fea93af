"""Fixtures that several test folders share."""

import signal
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import pytest

from mlbench.cli.main import main
from mlbench.runner import sources

# A shell's background job ignores SIGINT, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """``cli(*arguments)`` runs the command in this process, in an empty folder: (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # --config-dir adds to it

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def toys():
    """Arguments for a run of ``model=toy``, which can be told to misbehave, on Iris."""
    return ["--config-dir", str(Path(__file__).parent / "own_configs"), "model=toy", "dataset=iris"]


@pytest.fixture
def records(tmp_path):
    """``records()`` reads the default results folder of the ``cli`` fixture."""
    from mlbench.results.store import Store

    return lambda folder="results": Store(tmp_path / folder).records()


class LocalWorker:
    """Answers as a worker process does, but in this one."""

    group = -1

    def submit(self, function, *args):
        self.work = partial(function, *args)

    def result(self, listener=None):
        work, self.work = getattr(self, "work", lambda: None), lambda: None
        with (
            mock.patch("mlbench.runner.process.send", listener),
            mock.patch.object(sources, "_current", sources.Source()),
        ):
            return work()

    def call(self, function, *args):
        self.submit(function, *args)
        return self.result()

    def close(self, *exception):
        pass

    def __enter__(self):
        return self

    kill = proceed = __exit__ = close


@pytest.fixture
def in_process(monkeypatch):
    """Cases run inside the test's process, which sees its patches and saves the server's start.

    Timeouts, thread limits, logs and the watch for other processes are off.
    """
    for name, stand_in in {
        "servers.FORKS": False,
        "servers.Servers._spawn": lambda *args: LocalWorker(),
        "servers.Servers.worker": lambda *args: LocalWorker(),
        "process.log_to": lambda path: None,
        "process.pause": lambda: None,
        "worker.descendants": list,
        "contention.Meter.disturbed": lambda self: False,
        "contention.OtherSweeps.running": lambda *args: False,
    }.items():
        monkeypatch.setattr(f"mlbench.runner.{name}", stand_in)
