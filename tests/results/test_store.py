import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml
from sklearn.metrics import confusion_matrix

from mlbench.results.metrics import evaluate
from mlbench.results.store import Store, latest
from mlbench.schema import Predictions, Result, UserError
from tests.results.made import ENVIRONMENT, add, assert_csv_matches, csv_rows, predicted
from tests.results.test_metrics import drawn


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


def test_a_saved_case_comes_back_whole(store):
    record = add(store, wrong=[3], params={"rho": 0.9, "sizes": [1, 2]}, details={"é": {"x": [1.5]}})
    assert store.records() == [record]
    assert store.predictions(record.id).predicted.tolist() == predicted([3]).predicted.tolist()
    assert yaml.safe_load((store.folder(record.id) / "config.yaml").read_text()) == {"model": "m"}
    (row,) = csv_rows(store)
    assert (row["model"], row["accuracy"], json.loads(row["params"])) == ("m", "0.99", record.params)


def test_numpy_values_and_nan_become_strict_json(store):
    record = add(store, epochs=np.int64(3), details={"loss": np.array([1.0, np.nan]), np.int64(1): np.True_})
    text = (store.folder(record.id) / "result.json").read_text()
    assert json.loads(text, parse_constant=pytest.fail)["details"] == {"loss": [1.0, None], "1": True}


@pytest.mark.parametrize(
    "labels",
    [[0, 1, 2], [True, False], [0.5, -2.0], ["b", "ä", "<script>", ""], range(127), range(128), range(300)],
)
@pytest.mark.parametrize("dtype", [None, object])
def test_predictions_keep_their_labels_and_ids(store, labels, dtype):
    random = np.random.default_rng(0)
    truth = np.array(list(labels) * 2, dtype=dtype)
    ids = random.integers(-(2**62), 2**62, len(truth))
    saved = Predictions(ids, truth, random.permutation(truth))
    store.save(Result("a", "ok", "data", "m"), saved, {})
    for name in ("ids", "truth", "predicted"):
        column = getattr(store.predictions("a"), name)
        assert list(map(repr, column.tolist())) == list(map(repr, getattr(saved, name).tolist()))
    assert store.hits("a")[1].tolist() == (saved.truth == saved.predicted).tolist()


def test_predictions_take_under_a_byte_a_row(store):
    random = np.random.default_rng(0)
    truth = random.integers(0, 10, 10_000)
    guesses = np.where(random.random(10_000) < 0.04, random.integers(0, 10, 10_000), truth)
    store.save(Result("a", "ok", "data", "m"), Predictions(-1 - np.arange(10_000), truth, guesses), {})
    assert (store.folder("a") / "predictions.json").stat().st_size < 10_000


def test_a_record_is_never_overwritten(store):
    record = add(store)
    with pytest.raises(FileExistsError):
        store.save(Result(record.id, "failed", "data", "other"), predicted([1]), {})
    assert store.records() == [record]
    assert store.hits(record.id)[1].all()


def test_a_record_that_could_not_be_read_back_is_not_written(store):
    with pytest.raises(UserError, match="accuracy must be a fraction"):
        add(store, accuracy=96.5)
    assert store.read() == ([], [])


def test_latest_is_the_last_of_each_case_whatever_the_code(store):
    add(store, params={"a": 1, "b": 2})
    other_seed = add(store, params={"a": 1, "b": 2}, seed=1)
    again = add(
        store, params={"b": 2, "a": 1}, status="failed", environment=ENVIRONMENT | {"code_version": "2"}
    )
    assert len(store.records()) == 3
    assert latest(store.records()) == [again, other_seed]


def test_on_another_cpu_a_run_replaces_a_failure_but_not_a_result(store):
    add(store, status="failed")
    there = add(store, environment={"cpu": "Other"})
    here = add(store)
    assert latest(store.records()) == [there, here]


def test_find_opens_only_the_records_that_may_match(store, monkeypatch):
    first, _, second = (add(store, identity=identity) for identity in "aba")
    untagged = Result(store.new_run().name, "ok", "data", "m", identity="a")
    store.save(untagged, None, {})
    opened, real = [], Store._file
    monkeypatch.setattr(Store, "_file", lambda self, id, name: opened.append(id) or real(self, id, name))
    assert store.find("a") == [first, second, untagged]
    assert opened == [first.id, second.id, untagged.id]


def test_saving_neither_lists_the_folder_nor_rewrites_the_csv(store, monkeypatch):
    add(store)
    inode = store.csv.stat().st_ino
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", pytest.fail)
        patch.setattr(os, "scandir", pytest.fail)
        add(store, seed=1)
    assert store.csv.stat().st_ino == inode
    assert_csv_matches(store)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "torn": lambda path: path.write_bytes(path.read_bytes()[:-20]),
    "behind": lambda path: path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:-1])),
    "other columns": lambda path: path.write_bytes(b"old," + path.read_bytes()),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("healer", [lambda s: add(s, seed=9), lambda s: s.heal_csv(s.records())])
def test_the_csv_is_healed(store, damage, healer):
    add(store, status="failed", error='two\nlines, "quoted"')
    add(store, seed=1)
    before = store.csv.read_bytes()
    DAMAGE[damage](store.csv)
    healer(store)
    assert store.csv.read_bytes().startswith(before)
    assert_csv_matches(store)


def test_healing_keeps_a_record_saved_since_the_reading(store):
    add(store)
    seen = store.records()
    add(store, seed=1)
    store.heal_csv(seen)
    assert len(csv_rows(store)) == 2


def test_the_csv_holds_no_formula(store):
    add(store, model="=SUM(A1)", dataset="\t@x", status="failed", error="-1+2\r=3", seed=-1)
    (row,) = csv_rows(store)
    assert [row[name] for name in ("model", "dataset", "error", "seed")] == [
        "'=SUM(A1)",
        "' @x",
        "'-1+2 =3",
        "-1",
    ]


def test_a_damaged_record_is_named_and_harms_no_other(store):
    bad, good = add(store, identity="a"), add(store, seed=1)
    (store.folder(bad.id) / "result.json").write_text('{"id": ')
    (store.runs / ".DS_Store").touch()
    with pytest.raises(UserError, match=f"{bad.id}/result.json is damaged"):
        store.records()
    assert store.read()[0] == [good]
    assert store.find("a") == []
    store.csv.unlink()
    newer = add(store, seed=2)
    assert [row["id"] for row in csv_rows(store)] == [good.id, newer.id]


def test_probabilities_groups_and_times_come_back_exactly(store):
    saved = replace(drawn(["a", "b", "c"]), groups=np.arange(120) % 7, times=np.arange(120)[::-1] + 500)
    record = add(store, said=saved)
    for name, column in vars(store.predictions(record.id)).items():
        assert column.tolist() == getattr(saved, name).tolist()
    (store.folder(record.id) / "probabilities.npz").write_bytes(b"PK")
    with pytest.raises(UserError, match=r"probabilities\.npz is damaged"):
        store.predictions(record.id)


def test_a_run_grows_with_its_classes_and_not_with_their_square(store):
    saved = drawn(range(600), 1200)
    record = add(store, said=saved)
    assert sum(file.stat().st_size for file in store.folder(record.id).iterdir()) < 200_000
    assert store.records() == [record]
    expected = confusion_matrix(saved.truth, saved.predicted)
    assert record.confusion == expected.tolist()
    assert (record.confusion[-1][-1], record.confusion[2:4]) == (expected[-1, -1], expected[2:4].tolist())
    assert np.array_equal(store.records()[0].confusion, expected)
    said = store.predictions(record.id)
    assert said.probabilities.sum(axis=1) == pytest.approx(1)
    assert said.probabilities.argmax(axis=1).tolist() == saved.predicted.tolist()
    assert evaluate("log_loss", said) == record.metrics["log_loss"]


def test_a_copy_in_memory_outlives_the_folder(store):
    record = add(store, said=drawn([0, 1]))
    copy = store.in_memory()
    shutil.rmtree(store.root)
    assert copy.records() == [record]
    assert copy.predictions(record.id).probabilities.tolist() == drawn([0, 1]).probabilities.tolist()


def test_a_setting_that_is_a_numpy_type_is_recorded_as_text(store):
    add(store, effective_params={"dtype": np.float64})
    assert "float64" in store.records()[0].effective_params["dtype"]
