import statistics
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mlbench.results.encoding import encode
from mlbench.results.estimate import FOLD_OVERLAP
from mlbench.results.metrics import METRICS
from mlbench.results.rows import paired_p, rows
from mlbench.results.statistics import wilson as ours
from mlbench.results.store import Store
from mlbench.schema import UserError
from tests.results.made import ENVIRONMENT, add, predicted
from tests.results.test_metrics import drawn


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def grouped(store, sort=None):
    return rows(store.records(), store, sort)


def labels(store, sort=None):
    return [[row.label for row in group.rows] for group in grouped(store, sort)]


def wilson(k, n):
    return pytest.approx(stats.binomtest(k, n).proportion_ci(method="wilson"))


def test_seeds_fold_into_one_row_and_add_no_test_rows(store):
    add(store, wrong=range(50), seed=0)  # run again below
    for seed, wrong in enumerate([8, 10, 12]):
        add(store, wrong=range(wrong), seed=seed, train_seconds=seed + 1.0)
    ((row,),) = (group.rows for group in grouped(store))
    assert (row.accuracy, row.spread) == pytest.approx((0.9, statistics.stdev([0.92, 0.9, 0.88])))
    assert (row.interval, row.mean("train_seconds")) == (pytest.approx((0.818, 0.948), abs=1e-3), 2)
    for seed in range(3):
        add(store, wrong=range(10), seed=seed)
    assert grouped(store)[0].rows[0].interval == wilson(90, 100)
    assert rows(store.records(), None)[0].rows[0].interval == wilson(90, 100)


def test_folds_add_test_rows_and_repeated_folds_do_not(store):
    for seed, halves in enumerate([(range(60), range(60, 100)), (range(40, 100), range(40))]):
        for fold, ids in enumerate(halves):
            add(store, wrong=range(5), n=len(ids), ids=ids, seed=seed, fold=fold, data_hash=f"{seed}{fold}")
    row = grouped(store)[0].rows[0]
    assert (row.accuracy, row.test_rows) == (pytest.approx(0.9), 100)
    assert row.interval == pytest.approx(ours(0.9, 100 / FOLD_OVERLAP))
    assert row.confusion()[1].sum() == 200


def test_overlapping_splits_count_their_union(store):
    add(store, ids=range(100), data_hash="a")
    add(store, ids=range(70, 170), seed=1, data_hash="b")
    assert grouped(store)[0].rows[0].interval == wilson(170, 170)


def test_repeats_do_not_make_a_difference_significant(store):
    for seed in range(5):
        add(store, "best", seed=seed)
        add(store, "close", wrong=range(4), seed=seed)
    close = grouped(store)[0].rows[1]
    assert (close.p_value, close.tied) == (pytest.approx(stats.binomtest(0, 4).pvalue), True)


def test_the_marks_are_holm_corrected(store):
    for model, wrong in {"a": 6, "best": 0, "b": 6, "far": 30}.items():
        add(store, model, wrong=range(wrong))
    a, best, b, far = grouped(store)[0].rows
    alone = stats.binomtest(0, 6).pvalue
    assert alone < 0.05
    assert [a.p_value, b.p_value, far.p_value] == pytest.approx([2 * alone, 2 * alone, 3 * 2 / 2**30])
    assert [row.tied for row in (a, best, b, far)] == [True, True, True, False]


def test_predictions_are_paired_by_id_not_by_position(store):
    add(store, "a", wrong=range(20))
    add(store, "b", wrong=range(74, 100), ids=range(99, -1, -1))
    assert grouped(store)[0].rows[1].p_value == pytest.approx(stats.binomtest(0, 6).pvalue)


APART = {
    "data set": {"dataset": "other"},
    "content": {"source_hash": "other"},
    "subset": {"dataset_params": {"train_size": 50}},
    "protocol": {"protocol": "few_shot"},
    "protocol settings": {"protocol_params": {"draws": 2}},
    "validation": {"evaluate": "validation"},
}


@pytest.mark.parametrize("other", APART.values(), ids=APART)
def test_another_task_is_neither_pooled_nor_ranked_nor_superseded(store, other):
    add(store)
    add(store, **other)
    add(store, seed=1, **other)
    first, second = grouped(store)
    assert [len(group.rows[0].records) for group in (first, second)] == [1, 2]
    assert first.title != second.title


OTHER_ROWS = {
    "another split": {"seed": 1, "ids": range(50, 150), "data_hash": "other"},
    "a changed loader": {"data_hash": "other"},
    "fewer shots": {"n_train": 20},
}


@pytest.mark.parametrize("other", OTHER_ROWS.values(), ids=OTHER_ROWS)
def test_models_that_saw_other_rows_are_not_ranked_together(store, other):
    add(store, "a")
    add(store, "b", **other)
    assert labels(store) == [["a"], ["b"]]
    assert len({group.title for group in grouped(store)}) == 2


def test_a_model_that_lost_a_fold_stands_apart_with_its_failure(store):
    for model in "abc":
        for fold in range(2):
            outcome = {"status": "timeout"} if (model, fold) == ("a", 1) else {"data_hash": str(fold)}
            add(store, model, ids=range(100 * fold, 100 * fold + 100), fold=fold, **outcome)
    whole, part = grouped(store)
    assert labels(store) == [["b", "c"], ["a"]]
    assert (whole.title, part.title) == ("data, fold=0-1", "data, fold=0")
    assert (len(whole.failures), len(part.failures)) == (0, 1)


def test_a_moved_file_and_a_shuffled_order_stay_comparable(store):
    add(store, "a", dataset_params={"path": "x/birds.csv"})
    add(store, "a", dataset_params={"path": "y/birds.csv", "shuffle": True}, data_hash="shuffled")
    assert labels(store) == [["a", "a shuffle=true"]]
    assert grouped(store)[0].title == "birds.csv"


def test_times_of_other_hardware_are_neither_averaged_nor_ranked_together(store):
    add(store, "a", train_seconds=3.0)
    add(store, "a", train_seconds=4.0, threads=1, seed=1)
    add(store, "b", train_seconds=1.0)
    add(store, "b", train_seconds=2.0, threads=1)
    assert labels(store, "train_seconds") == [["b threads=1", "a threads=1", "b threads=2", "a threads=2"]]


@pytest.mark.parametrize(
    ("sort", "order"),
    [
        (None, "abc"),
        ("accuracy", "bca"),
        ("balanced_accuracy", "cab"),
        ("macro_f1", "acb"),
        ("parameters", "cba"),
    ],
)
def test_sorting_puts_the_best_first_and_the_unmeasured_last(store, sort, order):
    add(store, "a", wrong=range(9), balanced_accuracy=0.5, macro_f1=0.9, parameters=None)
    add(store, "b", wrong=range(1), balanced_accuracy=0.4, macro_f1=0.1, parameters=20)
    add(store, "c", wrong=range(5), balanced_accuracy=0.6, macro_f1=0.5, parameters=3)
    assert labels(store, sort) == [list(order)]


def test_an_unknown_sort_is_refused(store):
    with pytest.raises(UserError, match="macro_f1"):
        grouped(store, "f1")


def test_rows_beyond_the_studies_come_last_only_in_a_study_and_unsorted(store):
    add(store, "new", beyond_studies=True)
    add(store, "old", wrong=range(9))
    assert labels(store) == [["new", "old"]]
    add(store, "old", wrong=range(9), experiment="frontier")
    assert labels(store) == [["old", "new"]]
    assert labels(store, "accuracy") == [["new", "old"]]


def test_labels_hold_just_the_settings_that_differ(store):
    for k in (10, 2):
        add(store, "a", params={"k": k, "same": 1})
    add(store, "b", params={"k": 3})
    add(store, "b", tune=True)
    add(store, "c", params={"x": 1})
    add(store, "c", params={"x": 1, "added": None})
    add(store, "d")
    for cells in (5, 7):
        add(store, "d", features="gradient", feature_params={"cells": cells, "same": 1})
    features = [f"d features.cells={cells} features=gradient" for cells in (5, 7)]
    assert labels(store) == [["a k=2", "a k=10", "b", "b tune=true", "c", "c added=null", "d", *features]]


def test_a_count_and_a_fraction_are_different_settings(store):
    for value in (1, 1.0):
        add(store, params={"max_features": value})
    assert labels(store) == [["m max_features=1", "m max_features=1.0"]]


def test_published_figures_outlive_a_plain_rerun(store):
    add(store, published={"accuracy": 0.9})
    add(store, wrong=[0])
    row = grouped(store)[0].rows[0]
    assert (row.accuracy, row.published) == (0.99, {"accuracy": 0.9})


def test_curves_are_averaged_by_shots_and_skip_gaps(store):
    add(store, details={"shots": [1, 5], "by_shots": [0.2, 0.6]})
    add(store, seed=1, details={"shots": [2, 5], "by_shots": [None, 0.8]})
    assert grouped(store)[0].rows[0].points("by_shots") == pytest.approx({1: 0.2, 5: 0.7})


def test_confusion_matrices_are_added_by_class_name(store):
    add(store, n=2, labels=("b", "c"))
    add(store, n=3, labels=("a", "b", "c"), wrong=[0], seed=1)
    classes, counts = grouped(store)[0].rows[0].confusion()
    assert (classes, counts.tolist()) == (["a", "b", "c"], [[0, 1, 0], [0, 2, 0], [0, 0, 2]])


OTHER_CASES = {
    "m shuffle=false": {"dataset_params": {"shuffle": False}, "data_hash": "in order"},
    "m _target_=mine.Other": {"target_class": "mine.Other"},
    "m calibrate=true": {"calibrate": True},
    "m gpu=H100": {"environment": ENVIRONMENT | {"gpu": "H100"}},
}


@pytest.mark.parametrize("label", OTHER_CASES)
@pytest.mark.parametrize("seed", [0, 1])
def test_another_case_is_neither_replaced_nor_pooled(store, label, seed):
    add(store, dataset_params={"shuffle": None})
    add(store, wrong=[0], seed=seed, **OTHER_CASES[label])
    assert [(row.label, row.accuracy) for row in grouped(store)[0].rows] == [("m", 1), (label, 0.99)]


def test_two_versions_of_a_users_model_are_never_pooled(store):
    for seed, version in [(0, "a"), (1, "a"), (0, "b"), (2, "b")]:
        add(store, wrong=range(10 * (version == "b")), seed=seed, environment={"model_version": version})
    found = [(row.label, row.accuracy, len(row.records)) for row in grouped(store)[0].rows]
    assert found == [("m version=a", 1, 1), ("m version=b", 0.9, 2)]


def test_settings_gained_since_format_1_do_not_make_another_case(store):
    add(store, target_class="mlbench.models.old.Forest", dataset_params={"folds": None})
    gained = {"params": {"class_weight": None}, "protocol_params": {"classes_per_step": None}}
    add(store, target_class="mlbench.models.new.Forest", dataset_params={"time": None}, seed=1, **gained)
    assert [len(row.records) for group in grouped(store) for row in group.rows] == [2]


def test_the_last_runs_metric_decides_the_score_the_test_and_the_order(store):
    good = drawn([0, 1], 400)
    timid = replace(good, probabilities=0.5 + (good.probabilities - 0.5) / 100)
    add(store, "timid", said=timid)
    add(store, "labels", said=replace(good, probabilities=None))
    add(store, "good", said=good, metric="log_loss")
    first, second, third = grouped(store)[0].rows
    assert [row.model for row in (first, second, third)] == ["good", "timid", "labels"]
    assert first.interval[0] < first.score == first.record.metrics["log_loss"] < first.interval[1]
    assert (first.tied, second.tied, second.p_value < 0.001) == (True, False, True)
    assert (first.beats_baseline, second.beats_baseline, third.beats_baseline) == (True, False, None)
    assert (third.score, third.interval, third.p_value) == (None, None, None)
    assert all(row.tied for row in rows(store.records(), store, metric="accuracy")[0].rows)


def test_stored_groups_are_the_unit_and_format_1_borrows_them_or_claims_nothing(store):
    said, named = predicted(range(20), 200), {"dataset_params": {"group": "patient"}}
    add(store, "old", said=said, schema_version=1, **named)
    assert grouped(store)[0].rows[0].interval is None
    add(store, "new", said=replace(predicted((), 200), groups=np.arange(200) // 20), **named)
    old, new = grouped(store)[0].rows
    assert (old.tied, old.interval[0] < 0.7, new.interval[0] < 0.8) == (True, True, True)


def test_one_run_of_a_randomised_model_settles_only_a_wide_gap(store):
    for model, wrong in {"best": 200, "near": 240, "far": 500}.items():
        add(store, model, wrong=range(wrong), n=1000, randomised=True)
    best, near, far = grouped(store)[0].rows
    assert [(row.tied, row.unsettled) for row in (near, far)] == [(True, True), (False, False)]
    assert paired_p(best, near, fits=True) == pytest.approx(stats.binomtest(0, 40).pvalue)


@pytest.mark.parametrize(("trees", "tied"), [(3, True), (100, False)])
def test_a_large_forest_needs_little_allowance_for_its_seed(store, trees, tied):
    forest = {"target_class": "mlbench.models.forest.RandomForest", "params": {"n_estimators": trees}}
    add(store, "forest", wrong=range(250), n=1000, randomised=True, **forest)
    add(store, "bayes", wrong=range(330), n=1000, randomised=False)
    assert grouped(store)[0].rows[1].tied is tied


def test_many_classes_keep_their_interval_without_all_their_probabilities(store):
    said = drawn(range(150), 600)
    add(store, said=said, metric="roc_auc")
    (row,) = grouped(store)[0].rows
    assert (
        store.influence(row.record, METRICS["roc_auc"]).tolist()
        == METRICS["roc_auc"].effects(encode(said)).tolist()
    )
    assert row.interval[0] < row.score < row.interval[1]


def test_damaged_probabilities_are_named(store):
    add(store, "a", said=drawn([0, 1]))
    (store.folder(add(store, "b", said=drawn([0, 1]), metric="brier").id) / "probabilities.npz").write_text(
        ""
    )
    (group,) = grouped(store)
    assert "probabilities.npz is damaged" in group.problems[0]
    assert [row.interval is None for row in group.rows] == [False, True]
