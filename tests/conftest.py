"""Fixtures that several test folders share."""

import signal
import sys
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import pytest

from mlbench.cli.main import main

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
    process = SimpleNamespace(poll=lambda: None)

    def __init__(self, job):
        self.replies = deque()

    def send(self, request):
        from mlbench.runner.execute import answer

        answer(request, self.replies.append)

    def receive(self, seconds):
        return self.replies.popleft()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass


@pytest.fixture
def in_process(monkeypatch):
    """Cases run inside the test's process, which saves a second each. Timeouts and thread limits are off."""
    monkeypatch.setattr("mlbench.runner.supervisor.start_worker", LocalWorker)
    monkeypatch.setattr("mlbench.runner.checks._last_loaded", {})
