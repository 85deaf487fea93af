import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mlbench.config.compose import compose_case
from mlbench.datasets.load import load
from mlbench.results.model_file import load_model
from mlbench.results.store import Store
from mlbench.runner.protocols.class_incremental import forgetting
from mlbench.runner.protocols.few_shot import draw

pytestmark = pytest.mark.usefixtures("in_process")


def test_classes_arrive_alone_and_forgetting_is_measured(cli, toys, records):
    assert cli("run", *toys, "model=amnesiac", "protocol=class_incremental")[0] == 0
    [record] = records()
    details = record.details
    assert details["batches"] == [[[name], record.n_train // 3] for name in details["class_order"]]
    assert details["accuracy_by_step"] == pytest.approx([1, 1 / 2, 1 / 3])
    assert (details["forgetting"], record.accuracy) == pytest.approx((1, 1 / 3))
    assert details["learn_one_ms"] > 0
    assert details["bounds"] == [0, 1]  # not left for the first class to decide


@pytest.mark.parametrize("model", ["bayes", "nn_euclidean"])
def test_a_model_without_order_ends_where_its_batch_fit_does(cli, records, model):
    assert cli("run", "-m", f"model={model}", "dataset=iris", "protocol=batch,class_incremental")[0] == 0
    batch, incremental = records()
    assert incremental.confusion == batch.confusion


def test_several_classes_may_arrive_in_one_step(cli, toys, records):
    cli("run", *toys, "model=amnesiac", "protocol=class_incremental", "protocol.classes_per_step=2")
    details = records()[0].details
    assert details["batches"] == [[["setosa", "versicolor"], 80], [["virginica"], 40]]
    assert details["accuracy_by_step"] == pytest.approx([1 / 2, 1 / 3])


def test_only_a_model_that_takes_bounds_is_scaled_differently_from_its_batch_fit(cli, records):
    cli("run", "model=bayes", "dataset=iris", "protocol=class_incremental", "save_model=true")
    pipeline, _ = load_model(Store("results").folder(records()[0].id) / "model.mlbench")
    assert pipeline["prepare"].scaling == "none"


def test_artmap_does_not_forget_on_a_table(cli, records):
    assert cli("run", "model=artmap", "dataset=iris", "protocol=class_incremental")[0] == 0
    assert records()[0].accuracy > 0.85


def test_work_that_a_model_puts_off_counts_as_learning(cli, records, monkeypatch):
    monkeypatch.setattr("mlbench.models.bayes.GaussianBayes.catch_up", lambda self: time.sleep(0.02))
    cli("run", "model=bayes", "dataset=iris", "protocol=class_incremental")
    assert records()[0].train_seconds >= 3 * 0.02 and records()[0].details["learn_one_ms"] >= 20


def test_a_model_that_cannot_go_on_is_skipped(cli, toys, records):
    assert cli("run", *toys, "protocol=class_incremental")[0] == 0
    assert records()[0].status == "skipped" and "partial_fit" in records()[0].error


def test_forgetting_is_the_fall_from_each_classs_best():
    nan = np.nan
    assert forgetting(np.array([[0.8, nan, nan], [0.9, 0.6, nan], [0.5, 0.7, 1]])) == pytest.approx(0.15)
    assert forgetting(np.array([[1.0]])) is None


def test_few_shot_agrees_with_a_plain_loop(cli, toys, records):
    assert (
        cli("run", *toys, "model=knn", "model.n_neighbors=4", "protocol=few_shot", "protocol.draws=3")[0] == 0
    )
    [record] = records()
    assert record.details["shots"] == [2, 5, 10]  # one per class is too few for it, and Iris lacks 100
    assert set(record.details["shots_left_out"]) == {"1", "100", "1000"}
    data = load(compose_case(["dataset=iris"])[0].dataset)
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(4))
    scores = [
        [
            model.fit(data.X_train[rows], data.y_train[rows]).score(data.X_test, data.y_test)
            for rows in (draw(data.y_train, count, 0, number) for number in range(3))
        ]
        for count in (2, 5, 10)
    ]
    assert record.details["accuracy_by_shots"] == pytest.approx(np.mean(scores, axis=1))
    assert record.details["spread_by_shots"] == pytest.approx(np.std(scores, axis=1, ddof=1))
    assert (record.accuracy, record.n_train) == pytest.approx((np.mean(scores[-1]), 30))


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(3, 30), min_size=1, max_size=6), st.integers(0, 99))
def test_draws_are_balanced_nested_and_repeatable(sizes, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    rows = draw(y, 3, seed, 0)
    assert len(set(rows)) == len(rows) and np.bincount(y[rows]).tolist() == [3] * len(sizes)
    assert set(draw(y, 2, seed, 0)) < set(rows)
    assert rows.tolist() == draw(y, 3, seed, 0).tolist()


def test_one_draw_has_no_spread(cli, records):
    out = cli("run", "dataset=iris", "protocol=few_shot", "protocol.shots=[2]", "protocol.draws=1")[1]
    assert records()[0].details["spread_by_shots"] == [None] and "±" not in out


def test_draws_differ():
    y = np.arange(1000) % 2
    assert len({tuple(draw(y, 2, seed, number)) for seed in range(3) for number in range(3)}) == 9
