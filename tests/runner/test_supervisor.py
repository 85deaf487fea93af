"""The warm servers: what a case inherits from them, and what it must not."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from mlbench.config.plan import plan_command
from mlbench.runner import contention, sources
from mlbench.runner.supervisor import Supervisor
from mlbench.schema import UserError

CONFIGS = Path(__file__).parent.parent / "own_configs"


@pytest.fixture(scope="module")
def supervisor():
    with Supervisor() as supervisor:
        yield supervisor


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.fixture
def jobs(folder, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    usual = ["model=toy", "dataset=circle_in_square", "hardware.threads=2", f"results_dir={folder}"]
    return lambda *arguments: plan_command([*usual, *arguments], True, CONFIGS).jobs


def table(path, labels):
    path.write_text("size,kind\n" + "".join(f"{i % 2 + i / 100},{labels[i % 2]}\n" for i in range(40)))
    return "dataset=file", f"dataset.path={path}", "dataset.target=kind"


def test_peak_memory_holds_a_cases_own_imports_and_no_others(supervisor, jobs, tmp_path):
    (tmp_path / "heavy.py").write_text("from toy_models import Toy\nweights = b'x' * 100 * 2**20\n")
    sweep = jobs() + jobs("model._target_=heavy.Toy") + jobs("seed=1")
    supervisor.check(sweep)
    before, heavy, after = (record.peak_memory_mb for record in supervisor.run_all(sweep))
    assert heavy - before == pytest.approx(100, abs=10) and after == pytest.approx(before, abs=5)


def test_a_module_that_starts_threads_is_not_forked(supervisor, jobs, tmp_path):
    (tmp_path / "pooled.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\nimport toy_models\n"
        "pool = ThreadPoolExecutor(1)\npool.submit(int).result()\n"
        "class Toy(toy_models.Toy):\n    def fit(self, X, y):\n"
        "        return pool.submit(super().fit, X, y).result(timeout=20)\n"
    )
    [job] = jobs("model._target_=pooled.Toy")
    assert supervisor.run(job).status == "ok"
    (tmp_path / "pooled.py").write_text(
        "from toy_models import Toy\n"
    )  # which a new interpreter would import
    assert "code is not what it was" in supervisor.run(job).error


def test_the_thread_limit_reaches_every_pool(supervisor, jobs):
    assert set(supervisor.run(*jobs("model.act=look")).details["pools"]) == {2}


def test_a_file_edited_during_a_sweep_is_scored_as_it_was(supervisor, jobs, tmp_path):
    sweep = jobs(*table(tmp_path / "a.csv", "ab"), "seed=0,1")
    supervisor.check(sweep)
    first = supervisor.run(sweep[0])
    table(tmp_path / "a.csv", "xy")
    assert supervisor.run(sweep[1]).classes == first.classes == ["a", "b"]


def test_a_file_edited_before_it_is_read_is_refused(supervisor, jobs, tmp_path):
    [job] = jobs(*table(tmp_path / "b.csv", "cd"))
    table(tmp_path / "b.csv", "xy")
    with pytest.raises(UserError, match="has changed"):
        supervisor.check([job])
    record = supervisor.run(job)  # as a launcher's task would
    assert record.status == "failed" and "has changed" in record.error


def test_a_call_gives_its_value_or_its_exception(supervisor, jobs):
    [job] = jobs()
    assert len({supervisor.call(os.getpid, job=job) for _ in range(2)} - {os.getpid()}) == 2
    assert len(supervisor.call(sources.source_of, job.case, job=job).y_train) == 1000
    with pytest.raises(ValueError, match="invalid literal"):
        supervisor.call(int, "x", job=job)
    with pytest.raises(TimeoutError):
        supervisor.call(time.sleep, 60, job=job, timeout=0.1)
    with pytest.raises(ChildProcessError, match="status 3"):
        supervisor.call(sys.exit, 3, job=job)


def test_a_probe_that_crashes_leaves_the_measurement(supervisor, jobs, tmp_path):
    (tmp_path / "prying.py").write_text("import os\ndef probe(*arguments):\n    os._exit(5)\n")
    [job] = jobs("+model.meta.probes=[prying.probe]")
    record = supervisor.run(job)
    assert record.status == "ok" and "status 5" in record.details["probe_errors"]["probes"]
    assert job.store.predictions(record.id) is not None


def test_a_killed_server_loses_no_case(supervisor, jobs):
    [job] = jobs()
    psutil.Process(supervisor.call(os.getppid, job=job)).kill()
    assert supervisor.run(job).status == "ok"


def test_any_busy_process_is_noticed():
    """Both are held to one CPU, so that they must compete."""
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("needs CPU affinity")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with subprocess.Popen(["sh", "-c", "while :; do :; done & echo $!"], stdout=subprocess.PIPE) as shell:
            busy = psutil.Process(int(shell.stdout.readline()))  # an orphan, and so not the case's own
        try:
            meter = contention.Meter()
            meter.start()
            end = time.process_time() + 0.1
            while time.process_time() < end:
                pass
            assert meter.disturbed()
        finally:
            busy.kill()
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("wall", "cpus", "others", "waited", "disturbed"),
    [
        (0.02, 2, 0.03, 0.001, False),  # the clock's ticks
        (60, 8, 6, 0.5, False),  # a desktop's background
        (60, 64, 60, 0, True),  # one busy core stalls a model that uses all of them
        (0.08, 2, 0.05, 0.04, True),
    ],
)
def test_noise_raises_no_alarm(wall, cpus, others, waited, disturbed):
    assert contention.disturbed(wall, cpus, others, waited) == disturbed
