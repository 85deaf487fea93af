import shutil
from dataclasses import replace

import pytest

from mlbench.results.rows import rows
from mlbench.results.store import Store
from tests.results.made import ENVIRONMENT, add
from tests.results.test_damage import FORMAT_1
from tests.results.test_metrics import drawn

NEWER = {"environment": ENVIRONMENT | {"code_version": "2"}, "identity": "other"}
OTHER_CPU = {"environment": {"cpu": "Another CPU"}, "threads": 8}


@pytest.fixture
def old(tmp_path):
    return Store(tmp_path / "old")


@pytest.fixture
def new(tmp_path):
    return Store(tmp_path / "new")


@pytest.fixture
def compare(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def run(*flags):
        status, out, err = cli("compare", "old", "new", *flags)
        return status, " ".join((out + err).split())

    return run


@pytest.mark.parametrize(
    ("before", "after", "status", "verdict"),
    [
        ({}, {}, 0, "ok"),
        ({}, {"wrong": range(5)}, 0, "0.06"),
        ({}, {"wrong": range(6)}, 1, "REGRESSION: accuracy fell (-6.00 pt)"),
        ({"wrong": range(6)}, {}, 0, "accuracy rose"),
        ({"wrong": range(50, 70)}, {"wrong": range(26)}, 0, "ok"),
        ({}, {"status": "failed", "error": "boom"}, 1, "stopped working (failed: boom)"),
        ({}, {"status": "timeout"}, 1, "stopped working (timeout"),
        ({}, {"status": "skipped"}, 1, "stopped working (skipped"),
        ({"status": "failed"}, {"status": "failed"}, 0, "still failed"),
        ({"status": "failed"}, {}, 0, "works now"),
        ({}, {"train_seconds": 1.45}, 0, "ok"),
        ({}, {"train_seconds": 1.55}, 1, "train time grew"),
        ({}, {"test_seconds": 1.0}, 1, "test time grew"),
        ({"test_seconds": 0.001}, {"test_seconds": 0.01}, 0, "ok"),
        ({}, {"train_seconds": None}, 0, "ok"),
        ({}, {"train_seconds": 9.0, "shared_machine": True}, 0, "times not compared (shared machine)"),
        ({}, {"train_seconds": 9.0, **OTHER_CPU}, 0, "times not compared (other hardware)"),
        ({}, {"wrong": range(9), **OTHER_CPU}, 1, "accuracy fell"),
        ({"dataset_params": {"path": "a/x.csv"}}, {"dataset_params": {"path": "b/x.csv"}}, 0, "ok"),
    ],
)
def test_the_verdict_on_one_case(compare, old, new, before, after, status, verdict):
    add(old, **before)
    add(new, **NEWER | after)
    found, text = compare()
    assert (found, "REGRESSION" in text) == (status, bool(status))
    assert f" {verdict}" in text


@pytest.mark.parametrize(("tolerance", "status"), [("0.2", 1), ("0.4", 0), ("inf", 0), ("-1", 2), ("nan", 2)])
def test_the_tolerance(compare, old, new, tolerance, status):
    add(old)
    add(new, train_seconds=1.3)
    assert compare("--tolerance", tolerance)[0] == status


@pytest.mark.parametrize(
    "other",
    [{"model": "other"}, {"seed": 1}, {"source_hash": "x"}, {"data_hash": "x"}, {"evaluate": "validation"}],
)
def test_pairing_nothing_is_an_error(compare, old, new, other):
    add(old)
    add(new, **other)
    status, text = compare()
    assert status == 2
    assert "nothing to compare" in text


def test_unpaired_runs_are_listed_and_only_the_latest_count(compare, old, new):
    add(old)
    add(old, "gone")
    add(new, status="failed")
    add(new)
    add(new, wrong=range(50), seed=1)
    status, text = compare("--allow-missing")
    assert status == 0
    assert text.endswith("gone data old 1 m data new 1 Cases paired: 1. Regressed: 0.")
    status, text = compare()
    assert status == 1
    assert "with no new one: 1." in text


@pytest.mark.parametrize(("wrong", "status"), [(10, 0), (67, 1)])
def test_a_changed_default_is_paired_by_the_models_name(compare, old, new, wrong, status):
    add(old, wrong=range(10), params={"k": 1, "same": 0})
    add(new, wrong=range(wrong), params={"k": 2, "same": 0})
    found, text = compare()
    assert (found, "changed: k " in text) == (status, True)


@pytest.mark.parametrize("seeds", [1, 2, 3])
@pytest.mark.parametrize(("wrong", "status"), [(253, 0), (300, 1)])
def test_a_randomised_model_that_falls_fails_with_any_number_of_seeds(
    compare, old, new, seeds, wrong, status
):
    for seed in range(seeds):
        add(old, wrong=range(250), n=1000, seed=seed, randomised=True)
        add(new, wrong=range(wrong), n=1000, seed=seed, randomised=True)
    found, text = compare()
    assert (found, "with this one seed" in text) == (status, bool(status) and seeds == 1)


def test_an_ambiguous_name_pairs_nothing_and_fails(compare, old, new):
    for store, values in ((old, (0, 1)), (new, (0, 2, 3))):
        for k in values:
            add(store, params={"k": k})
    status, text = compare()
    assert (status, "Cases paired: 1." in text) == (1, True)


def test_the_metric_decides(compare, old, new):
    good = drawn([0, 1], 400)
    add(old, said=good)
    add(new, said=replace(good, probabilities=0.5 + (good.probabilities - 0.5) / 100), metric="brier")
    status, text = compare()
    assert (status, "REGRESSION: Brier score rose" in text) == (1, True)
    assert compare("--metric", "accuracy")[0] == 0
    add(new, said=replace(good, probabilities=None), metric="brier")
    assert "REGRESSION: no Brier score any more" in compare()[1]


def test_old_runs_without_probabilities_are_compared_by_accuracy(compare, old, new):
    add(old, n=120, schema_version=1)
    add(new, said=drawn(["a", "b"]), metric="roc_auc")
    assert "REGRESSION: accuracy fell" in compare()[1]


def test_repeats_add_no_evidence_but_folds_do(compare, old, new):
    for i in range(3):
        for store, wrong in ((old, ()), (new, range(3))):
            add(store, wrong=wrong, seed=i)
    assert compare()[0] == 0
    for i in range(3):
        for store, wrong in ((old, ()), (new, range(3))):
            add(store, "folded", wrong, fold=i, ids=range(100 * i, 100 * i + 100))
    assert compare()[0] == 1


def test_failing_on_added_hardware_is_no_regression(compare, old, new):
    add(old)
    add(new)
    add(new, hardware="cuda", status="failed")
    assert compare()[0] == 0


def test_many_cases_are_corrected_together(compare, old, new):
    for model, wrong in (("a", range(6)), ("b", ())):
        add(old, model)
        add(new, model, wrong)
    assert compare()[0] == 0


def test_each_machine_is_paired_with_its_own(compare, old, new):
    for store, order in ((old, (1, 8)), (new, (8, 1))):
        for threads in order:
            add(store, threads=threads, train_seconds=8.0 / threads)
    status, text = compare()
    assert status == 0
    assert "not compared" not in text.lower()


@pytest.mark.parametrize(("wrong", "status"), [(12, 0), (40, 1)])
def test_without_predictions_a_clear_fall_is_still_caught(compare, old, new, wrong, status):
    (old.folder(add(old, wrong=range(5)).id) / "predictions.json").unlink()
    add(new, wrong=range(wrong))
    assert compare()[0] == status


@pytest.mark.parametrize("name", ["result.json", "predictions.json"])
def test_a_damaged_file_never_passes_the_gate(compare, old, new, name):
    add(old)
    (new.folder(add(new).id) / name).write_text("{")
    status, text = compare()
    assert status == 2
    assert f"{name} is damaged" in text


def test_a_folder_of_format_1_pairs_with_the_same_case_run_today(cli, compare, in_process, old, new):
    shutil.copytree(FORMAT_1.root.with_name("format1_folds"), old.root)
    assert cli("run", "dataset=iris", "dataset.folds=3", "model=bayes", "results_dir=new")[0] == 0
    status, text = compare("--tolerance", "inf")
    assert (status, "Cases paired: 1." in text, "changed" in text) == (0, True, False)
    shutil.rmtree(new.folder(new.records()[0].id))
    shutil.copytree(old.folder(first := old.records()[0].id), new.folder(first))
    ((row,),) = (group.rows for group in rows(new.records(), new))
    assert ([record.schema_version for record in row.records], row.test_rows) == ([1, 2, 2], 150)
    assert (row.baseline, row.beats_baseline) == (pytest.approx(1 / 3, abs=0.02), True)
