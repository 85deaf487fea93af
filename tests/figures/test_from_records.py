"""Which records a figure takes, and what it makes of them."""

import numpy as np
import pytest
from matplotlib.text import Text

from mlbench.results.store import Store
from mlbench.schema import Result, Unsupported


@pytest.fixture
def add(tmp_path):
    """Stores a made-up record."""

    def save(model, accuracy=0.9, seconds=1.0, dataset="mnist", **fields):
        store = Store(tmp_path)
        usual = {"n_train": 100, "n_test": 1000, "parameters": 50, "data_hash": dataset, "test_seconds": 0.0}
        record = Result(
            store.new_run().name,
            "ok",
            dataset,
            model,
            accuracy=accuracy,
            train_seconds=seconds,
            **usual | fields,
        )
        store.save(record, None, {})

    return save


def names(ax):
    return {text.get_text() for text in ax.texts} - {""}


def test_pareto_marks_the_front_and_keeps_rows_beyond_the_studies_apart(drawn, add):
    add("quick", 0.8, 1)
    add("beaten", 0.7, 5)
    add("slow", 0.95, 100)
    add("ours", 0.99, 10, beyond_studies=True, experiment="frontier")
    ax = drawn("pareto").axes[0]
    without, front, *points = ax.lines
    assert front.get_xydata()[:-1:2].tolist() == [[1, 0.8], [10, 0.99]]
    assert without.get_xydata()[:-1:2].tolist() == [[1, 0.8], [100, 0.95]]
    assert {(*p.get_xdata(), p.get_marker()) for p in points} == {(1, "o"), (5, "o"), (100, "o"), (10, "D")}


def test_pareto_never_mixes_data_subsets_or_machines(drawn, add):
    kinds = {
        "a": {},
        "b": {"dataset": "iris"},
        "c": {"dataset_params": {"train_size": 9}},
        "d": {"threads": 64},
    }
    for kind, fields in kinds.items():
        add(f"{kind}1", **fields)
        add(f"{kind}2", 1.0, 3, **fields)
    add("e1", protocol="few_shot")
    shown = [sorted(name.split()[0] for name in names(ax)) for ax in drawn("pareto").axes[::2]]
    assert sorted(shown) == [[f"{kind}1", f"{kind}2"] for kind in kinds]


def test_pareto_names_cover_nothing_even_in_a_crowd(drawn, add):
    rng = np.random.default_rng(0)
    for i in range(20):
        add(
            f"model_number_{i}",
            0.97 - 0.02 * rng.random() - 0.4 * (i == 0),
            10 ** rng.normal(),
            parameters=10 ** (i % 4),
        )
    for ax in drawn("pareto").axes:
        boxes = [Text.get_window_extent(text) for text in ax.texts if text.get_text()]
        marks = [line.get_window_extent() for line in ax.lines[1:]]
        assert len(boxes) == 20
        assert all(box.count_overlaps(boxes + marks) == 1 for box in boxes)
        assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)


def test_a_lone_record_is_drawn_and_nothing_is_run(drawn, add, tmp_path):
    add("svm", 1.0, parameters=None)
    time, size = drawn("pareto").axes
    assert (names(time), names(size)) == ({"svm"}, set())
    assert "not known for svm" in size.get_xlabel()
    assert len(Store(tmp_path).records()) == 1


def test_overrides_choose_among_the_records(drawn, add):
    for model in ("bayes", "svm", "tree"):
        add(model)
        add(model, dataset="iris", experiment="smoke")
    assert [names(ax) for ax in drawn("pareto", "dataset=iris", "model=svm,tree").axes] == [
        {"svm", "tree"}
    ] * 2
    [ax, _] = drawn("pareto", "experiment=smoke").axes
    assert ax.get_title("left").startswith("iris")
    with pytest.raises(Unsupported, match="no records of experiment=frontier"):
        drawn("pareto", "experiment=frontier")


def test_without_records_of_the_users_own_a_figure_runs_its_cases_once(drawn, add, tmp_path):
    add("drawn_before", dataset="iris", experiment="plot", classes=["a"], confusion=[[1]])
    for _ in range(2):
        titles = [ax.get_title() for ax in drawn("confusion", "dataset=iris").axes[:-1]]
        assert [title.partition(":")[0] for title in titles] == ["artmap", "bayes", "svm"]
        assert len(Store(tmp_path).records()) == 4


def test_confusion_has_true_classes_down_the_side_and_sums_seeds(drawn, add):
    for seed in (0, 1):
        add("svm", seed=seed, classes=["cat", "dog"], confusion=[[5, 2], [0, 9]])
    ax = drawn("confusion").axes[0]
    assert {text.get_position(): text.get_text() for text in ax.texts} == {
        (0, 0): "10",
        (1, 0): "4",
        (1, 1): "18",
    }
    assert ax.get_ylabel() == "true class"


def test_vigilance_draws_a_line_for_each_sweep(drawn, add):
    add("svm")
    for rho in (0.9, 0.5, 0.7):
        for metric, count in (("choice", 100), ("mean", 200)):
            add("artmap", rho, params={"rho": rho, "metric": metric}, details={"categories": count * rho})
    accuracy, categories, *_ = drawn("vigilance").axes
    assert [line.get_xydata().tolist() for line in accuracy.lines] == [
        [[0.5, 0.5], [0.7, 0.7], [0.9, 0.9]]
    ] * 2
    assert [list(line.get_ydata()) for line in categories.lines] == [[50, 70, 90], [100, 140, 180]]


def test_the_table_prefers_the_study_and_labels_what_was_published(drawn, add):
    add("other")
    add("bayes", 0.9571, experiment="figure6", published={"accuracy": 0.947})
    [ax] = drawn("table").axes
    column = {text.get_text(): text.get_position()[0] for text in ax.texts}
    assert (column["95.71%"], column["94.70%"]) == (column["Accuracy"], column["Published"])
    assert "other" not in column


def test_the_protocols_figures_draw_the_recorded_curves(drawn, add):
    add("mlp", protocol="class_incremental", details={"accuracy_by_step": [1, 0.5, 0.3], "forgetting": 0.9})
    add(
        "svm",
        protocol="few_shot",
        details={"shots": [1, 10], "accuracy_by_shots": [0.4, 0.8], "spread_by_shots": [0.1, 0]},
    )
    curves, forgetting, _ = drawn("class_incremental").axes
    assert curves.lines[0].get_xydata().tolist() == [[1, 1], [2, 0.5], [3, 0.3]]
    assert names(forgetting) == {"90.00%"}
    assert drawn("few_shot").axes[0].lines[0].get_xydata().tolist() == [[1, 0.4], [10, 0.8]]


def test_a_stream_is_drawn_in_its_own_metric_and_says_how_labels_arrived(drawn, add):
    curves = {"accuracy_by_window": [0.6, 0.7], "metric_by_window": [0.8, 0.9], "bytes_by_window": [5, 5]}
    add(
        "m",
        protocol="stream",
        metric="roc_auc",
        metrics={"roc_auc": 0.85},
        data_facts={"time": "when"},
        details={"stream": {"rows": [10, 20], "delay": 24, **curves}},
    )
    ax = drawn("stream").axes[0]
    assert (list(ax.lines[0].get_ydata()), ax.get_ylabel()[:7]) == ([0.8, 0.9], "ROC AUC")
    assert "in order of “when”" in ax.get_title("left") and "labels 24 rows late" in ax.get_title("left")
    assert list(drawn("stream", "metric=accuracy").axes[0].lines[0].get_ydata()) == [0.6, 0.7]
