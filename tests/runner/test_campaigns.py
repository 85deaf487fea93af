"""Real processes, all started by the test: their isolation, their deaths, and the launchers."""

import csv
import os
import pty
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest

from mlbench.results.store import Store
from mlbench.runner import contention

LAUNCHERS = {
    "joblib": ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"],
    "submitit": ["hydra/launcher=submitit_local"],
    "ray": ["hydra/launcher=ray", "+hydra.launcher.ray.init.num_cpus=2"],
}


def launcher(name):
    if not (find_spec("hydra_plugins") and find_spec(f"hydra_plugins.hydra_{name}_launcher")):
        pytest.skip(f"the extra [{name}] is not installed")
    return LAUNCHERS[name]


@pytest.fixture
def start(tmp_path, toys):
    """Starts ``mlbench run -m`` on the toy. Whatever is still running after the test is killed."""
    (tmp_path / "marks").mkdir()
    started = []

    def start(*arguments, **options):
        command = [
            sys.executable,
            "-P",
            "-m",
            "mlbench",
            "run",
            "-m",
            *toys,
            f"model.marks='{tmp_path}/marks'",
        ]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([*command, *arguments], cwd=tmp_path, process_group=0, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process, status=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == status and "Traceback" not in err, out + err
    return out + err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def marked(tmp_path):
    return [int(mark.name) for mark in (tmp_path / "marks").iterdir()]


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def csv_ids(tmp_path):
    with (tmp_path / "results" / "results.csv").open(newline="") as file:
        return sorted(row["id"] for row in csv.DictReader(file))


def test_each_case_has_its_own_process_limits_and_log(start, tmp_path, records):
    (tmp_path / "random.py").write_text("raise SystemExit('a file of the user was imported')")
    (tmp_path / "home").mkdir()
    env = os.environ | {
        "HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path / "home"),
        "OMP_NUM_THREADS": "2",
    }
    output = finish(start("model.act=look,chatter", "hardware=scalar", "hardware.threads=1", env=env))
    looked, chatted = records()
    assert looked.details["pid"] != chatted.details["pid"]
    assert set(looked.details["pools"]) == {1} and looked.details["simd"] == "scalar"
    log = (tmp_path / "results" / "runs" / chatted.id / "log.txt").read_text()
    assert "epoch 1" in log and "native warning" in log and "epoch 1" not in output
    assert {path.name for path in tmp_path.iterdir()} == {"home", "marks", "random.py", "results"}
    assert not list((tmp_path / "home").iterdir())


def test_every_way_to_die_is_a_row(start, tmp_path, records):
    finish(start("model.act=die,quit,fail,hang,null", "timeout=2"), status=1)
    killed, quit, failed, hung, fine = records()
    assert [record.status for record in records()] == ["failed", "failed", "failed", "timeout", "ok"]
    assert "SIGKILL" in killed.error and "status 0" in quit.error
    assert "toy_models.py" in (tmp_path / "results" / "runs" / failed.id / "log.txt").read_text()
    assert hung.data_hash == fine.data_hash
    assert len(marked(tmp_path)) == 2
    wait_until(lambda: all(map(gone, marked(tmp_path))), 10)


@pytest.mark.parametrize(
    ("how", "status", "through"),
    [
        (signal.SIGINT, 130, None),
        (signal.SIGTERM, 130, None),
        (signal.SIGKILL, -9, None),
        (signal.SIGKILL, -9, "joblib"),
        (signal.SIGINT, 130, "submitit"),
        (signal.SIGKILL, -9, "ray"),
    ],
)
def test_stopping_the_command_leaves_no_process_and_keeps_what_finished(
    start, tmp_path, records, how, status, through
):
    command = start("model.act=null,hang", *(launcher(through) if through else []))
    wait_until(lambda: len(marked(tmp_path)) == 2 and records())
    family = [child.pid for child in psutil.Process(command.pid).children(recursive=True)]
    assert set(marked(tmp_path)) < set(family)
    os.killpg(command.pid, how) if how == signal.SIGINT else command.send_signal(how)
    finish(command, status)
    wait_until(lambda: all(map(gone, family)), 20)
    assert [record.status for record in records()] == ["ok"]


@pytest.mark.parametrize("name", LAUNCHERS)
def test_a_launcher_runs_cases_side_by_side(start, tmp_path, records, name):
    output = finish(start("model.act=meet,fail", "seed=0,1", "hardware=single", *launcher(name)), 1)
    assert sorted(record.status for record in records()) == ["failed", "failed", "ok", "ok"]
    assert all(record.shared_machine for record in records() if record.status == "ok")
    assert "the toy broke" in output and csv_ids(tmp_path) == [record.id for record in records()]
    assert {path.name for path in tmp_path.iterdir()} == {"marks", "results"}


def test_a_task_that_ray_loses_is_one_row(start, records):
    finish(start("model.act=lose_task,null", "hardware=single", *launcher("ray")), 1)
    statuses = {record.params["act"]: record.status for record in records()}
    assert statuses == {"lose_task": "failed", None: "ok"} and len(records()) == 2


def test_two_sweeps_share_a_folder(start, tmp_path, records):
    for command in [start("model.act=meet"), start("model.act=meet")]:
        finish(command)
    assert [(record.status, record.shared_machine) for record in records()] == [("ok", True)] * 2
    assert csv_ids(tmp_path) == [record.id for record in records()]


def test_a_cases_own_processes_are_no_company(cli, toys, monkeypatch):
    monkeypatch.setattr(psutil, "pids", lambda: [child.pid for child in psutil.Process().children(True)])
    monkeypatch.setattr(contention, "LOOK_SECONDS", 0)
    looks, running = [], contention.OtherSweeps.running
    monkeypatch.setattr(
        contention.OtherSweeps, "running", lambda *args: looks.append(running(*args)) or False
    )
    assert cli("run", "-m", *toys, "seed=0,1")[0] == 0
    assert looks and not any(looks)


def test_a_full_disk_loses_no_record(cli, toys, in_process, start, tmp_path, records):
    cli("run", *toys)
    before = records()

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "too large" in finish(start("seed=1", preexec_fn=fill), status=2)
    assert records() == before and len(list((tmp_path / "results" / "runs").iterdir())) == 1
    assert cli("run", "-m", *toys, "seed=0,1", "resume=true")[0] == 0
    assert csv_ids(tmp_path) == [record.id for record in records()] and len(records()) == 2


def test_kill_9_at_random_moments_damages_nothing(cli, toys, in_process, tmp_path, records):
    """The sweep is forked with its cases inside it, so that it spends its time on records, not on imports."""
    sweep = ["run", "-m", *toys, "seed=range(16)", "resume=true"]
    cli("run", *toys)
    moments, kept = random.Random(0), records()
    for _ in range(4):
        if (pid := os.fork()) == 0:
            try:
                cli(*sweep)
            finally:
                os._exit(0)
        count = min(len(kept), 15)
        wait_until(lambda count=count: len(records()) > count)
        time.sleep(moments.uniform(0, 0.03))
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        assert records()[: len(kept)] == kept
        kept = records()
        assert all(Store(tmp_path / "results").predictions(record.id) for record in kept)
    assert cli(*sweep)[0] == 0
    assert sorted(record.seed for record in records()) == list(range(16))
    assert cli("report")[0] == 0 and csv_ids(tmp_path) == [record.id for record in records()]


def test_a_terminal_gets_a_progress_bar(start):
    ours, theirs = pty.openpty()
    command = start("model.act=report", stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "80"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert command.wait() == 0 and b"%" in shown
    assert b"toy " in shown and "…: training".encode() in shown  # a long name leaves the bar its room
