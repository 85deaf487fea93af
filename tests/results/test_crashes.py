"""A full disk, kill -9 and other writers never damage or lose a finished record."""

import errno
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from mlbench.results.store import Store
from tests.results.made import add, assert_csv_matches, csv_rows

ROOT = Path(__file__).parents[2]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


@pytest.mark.parametrize("room", [0, 10, 500, "half a row"])
def test_a_file_that_cannot_grow_damages_nothing(store, room):
    earlier = [add(store, seed=seed) for seed in range(8)]
    before = store.csv.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 50 if room == "half a row" else room, limits[1]))
    try:
        earlier.append(add(store, seed=8))
    except OSError as error:
        assert error.errno == errno.EFBIG
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(earlier) == 8 + (room == "half a row")
    assert store.records() == earlier
    assert store.csv.read_bytes() == before
    assert not list(store.root.rglob("*.partial"))
    add(store, seed=9)
    assert_csv_matches(store)


@pytest.mark.parametrize("writes", range(3))
def test_a_disk_found_full_only_on_flushing_leaves_no_record(store, monkeypatch, writes):
    earlier, left = add(store), iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        add(store, seed=1)
    assert store.records() == [earlier]


def test_a_file_system_without_locks_still_takes_records(store, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    assert [add(store), add(store, seed=1)] == store.records()
    assert_csv_matches(store)


def run_script(script, folder):
    header = "import os, sys\nfrom mlbench.results.store import Store\nfrom tests.results.made import add\n"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", header + script, folder], check=True, cwd=ROOT, env=environment)


KILLED_AT_EACH_LINE = """
def trace(frame, event, _):
    global lines
    if frame.f_code.co_filename.endswith("store.py"):
        lines -= event == "line"
        if lines < 0:
            os.kill(os.getpid(), 9)
        return trace

os.fsync = int  # it is slow, and matters only when the machine dies
for lines in range(1000):
    store = Store(f"{sys.argv[1]}/{lines}")
    add(store, "earlier")
    if not os.fork():
        sys.settrace(trace)
        add(store, "killed", wrong=[0])
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""


def test_kill_9_at_any_line_damages_nothing(tmp_path):
    run_script(KILLED_AT_EACH_LINE, tmp_path)
    outcomes = set()
    for store in map(Store, tmp_path.iterdir()):
        records = store.records()
        outcomes.add((tuple(record.model for record in records), len(csv_rows(store))))
        assert all(store.hits(record.id)[1].mean() == record.accuracy for record in records)
        add(store, "next")
        assert_csv_matches(store)
    assert outcomes == {(("earlier",), 1), (("earlier", "killed"), 1), (("earlier", "killed"), 2)}


FOUR_WRITERS = """
store = Store(sys.argv[1])
for writer in "abcd":
    if not os.fork():
        for seed in range(25):
            add(store, writer, seed=seed, identity="the same")
            if writer == "a":
                store.heal_csv(store.records())
        os._exit(0)
assert [os.wait()[1] for _ in "abcd"] == [0] * 4
"""


def test_sweeps_in_one_folder_lose_nothing(store):
    run_script(FOUR_WRITERS, store.root)
    assert sorted((r.model, r.seed) for r in store.records()) == [(w, s) for w in "abcd" for s in range(25)]
    assert_csv_matches(store)


def test_a_quick_case_does_not_wait_for_the_disk(store, monkeypatch):
    add(store)
    monkeypatch.setattr(os, "fsync", pytest.fail)
    assert add(store, seed=1, train_seconds=0.01, test_seconds=0.01) in store.records()
