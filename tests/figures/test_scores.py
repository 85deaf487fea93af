"""The figures of metrics, probabilities, rankings and streams, and text in other scripts."""

import numpy as np
import pytest
from matplotlib import font_manager, get_data_path
from sklearn.metrics import average_precision_score, roc_auc_score

from mlbench.figures.drawing.style import canvas
from mlbench.figures.render import still
from mlbench.results.scores import fill_scores
from mlbench.results.store import Store
from mlbench.schema import Predictions, Result, Unsupported


@pytest.fixture
def add(tmp_path):
    """Stores the record of a calibrated model that sees ``skill`` of the signal. Gives (truth, chances)."""

    def save(model, skill=1.0, classes=2, seconds=1.0, dataset="mnist", rows=4000, **fields):
        rng, store = np.random.default_rng(0), Store(tmp_path)
        truth = rng.choice(classes, rows, p=(prior := np.arange(classes, 0, -1) / sum(range(classes + 1))))
        chances = prior * np.exp(skill * (rng.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]))
        chances /= chances.sum(axis=1, keepdims=True)
        said = Predictions(np.arange(rows), truth, chances.argmax(axis=1), chances, np.arange(classes))
        usual = {
            "n_train": 9,
            "n_test": rows,
            "data_hash": dataset,
            "train_seconds": seconds,
            "test_seconds": 0,
        }
        record = Result(store.new_run().name, "ok", dataset, model, **usual | fields)
        fill_scores(record, said, truth)
        store.save(record, said, {})
        return truth, chances

    return save


@pytest.mark.parametrize("classes", [2, 4])
def test_the_areas_under_the_curves_are_the_metrics(drawn, add, classes):
    truth, chances = add("svm", classes=classes)
    members, scores = (truth, chances[:, 1]) if classes == 2 else (np.eye(classes)[truth], chances)
    for name, metric in (("roc", roc_auc_score), ("precision_recall", average_precision_score)):
        line = drawn(name).axes[0].lines[0]
        assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(
            metric(members, scores), abs=2e-3
        )
        assert line.get_label().split() == [f"{metric(members, scores):.4f}", "svm"]


@pytest.mark.parametrize("classes", [2, 4])
def test_a_calibrated_model_lies_on_the_diagonal(drawn, add, classes):
    add("bayes", classes=classes)
    given, true = drawn("calibration").axes[0].lines[0].get_data()
    assert (len(given), np.ptp(given) > 0.4) == (10, True)
    assert true == pytest.approx(given, abs=0.06)


@pytest.mark.parametrize("best", [1.0, 4.0], ids=["linear", "logarithmic"])
def test_pareto_puts_a_lower_loss_higher_and_draws_the_baseline(drawn, add, tmp_path, best):
    for model, skill, seconds in (("quick", 0.5, 1), ("beaten", 0.3, 5), ("slow", best, 100)):
        add(model, skill, seconds=seconds, metric="log_loss")
    quick, _, slow = sorted(Store(tmp_path).records(), key=lambda record: record.train_seconds)
    ax = drawn("pareto").axes[0]
    front = ax.lines[0].get_xydata()[:-1:2]
    assert front.tolist() == [[1, quick.metrics["log_loss"]], [100, slow.metrics["log_loss"]]]
    assert np.diff(ax.transData.transform(front)[:, 1]) > 0
    assert ax.collections[0].get_segments()[0][0, 1] == quick.baseline["log_loss"]
    assert drawn("pareto", "metric=roc_auc").axes[0].get_ylabel().startswith("ROC AUC")
    assert {"Log loss", "quick"} <= {text.get_text() for text in drawn("table").axes[0].texts}


def test_pareto_numbers_the_marks_that_it_has_no_room_to_name(drawn, add):
    for i in range(23):
        add("artmap", 1 + i / 20, seconds=i + 1, rows=200, params={"rho": i})
    figure = drawn("pareto")
    assert {text.get_text() for text in figure.axes[0].texts} >= {str(i) for i in range(1, 23)}
    assert figure.get_supxlabel().count("rho=") == 22


def test_critical_difference_places_mean_ranks_and_joins_equals(drawn, add):
    for i in range(10):
        skills = {"best": 2, "left": 1 + 0.2 * (i % 2), "right": 1.1}
        for model, skill in skills.items():
            add(model, skill, dataset=f"table{i}", rows=300, metric="roc_auc")
        if not i:
            with pytest.raises(Unsupported, match="suite="):
                drawn("critical_difference")
    [ax] = drawn("critical_difference").axes
    assert [line.get_xdata()[0] for line in ax.lines] == [1, 2.5, 2.5]
    [bar] = ax.collections
    assert bar.get_segments()[0][:, 0] == pytest.approx([2.5, 2.5], abs=0.05)


def test_stream_draws_windows_baselines_and_sizes(drawn, add):
    curves = {"accuracy": [0.5, 0.9], "no_change": [0.4, 0.3], "majority": [0.2, 0.1], "bytes": [None, 800]}
    details = {f"{name}_by_window": values for name, values in curves.items()}
    details |= {"rows": [50, 100], "window": 50, "learning": "sliding window"}
    add("svm", rows=100, protocol="stream", details={"stream": details})
    accuracy, size = drawn("stream").axes
    assert [list(line.get_ydata()) for line in accuracy.lines] == list(curves.values())[:3]
    assert size.lines[0].get_xydata().tolist() == [[100, 800]]
    assert "svm (sliding window)" in accuracy.lines[0].get_label()


def test_confusion_of_thousands_of_classes_shows_the_worst(drawn, tmp_path):
    truth = np.r_[np.arange(5000), [4321] * 3]
    said = Predictions(np.arange(5003), truth, np.r_[np.arange(5000), [77] * 3])
    record = Result(Store(tmp_path).new_run().name, "ok", "mnist", "svm", n_test=5003)
    fill_scores(record, said, truth)
    Store(tmp_path).save(record, said, {})
    ax = drawn("confusion").axes[0]
    assert [tick.get_text() for tick in ax.get_yticklabels()][:2] == ["4321", "77"]
    assert ax.images[0].get_array()[0, :2].tolist() == [0.25, 0.75]
    assert "30 of 5,000 classes" in ax.get_xlabel()


def test_a_missing_character_comes_from_an_installed_font_or_the_message_names_one(monkeypatch, caplog):
    stix = (
        f"{get_data_path()}/fonts/ttf/STIXGeneral.ttf"  # it has the Hiragana letter no, and DejaVu lacks it
    )
    for installed in ([stix], []):
        monkeypatch.setattr(font_manager, "findSystemFonts", installed.copy)
        drawing = still(lambda: canvas(3, 1, "", "の"), "svg")
        assert (b"STIX" in drawing, "Noto Sans CJK" in caplog.text) == (bool(installed), not installed)
    still(lambda: canvas(3, 1, "हिन्दी"), "png")
    assert "Install Noto Sans Devanagari" in caplog.text
