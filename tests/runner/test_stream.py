"""protocol=stream, and river's models under it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB

from mlbench import StreamingARTMAP
from mlbench.results.model_file import load_model
from mlbench.results.store import Store

pytestmark = pytest.mark.usefixtures("in_process")
OWN_MODELS = {
    "sgd": "_target_: sklearn.linear_model.SGDClassifier\nloss: log_loss",
    "bernoulli": "_target_: sklearn.naive_bayes.BernoulliNB\nmeta: {scaling: none}",
    "plain_logistic": "_target_: sklearn.linear_model.LogisticRegression\nmeta: {scaling: none}",
    "many_neighbors": "_target_: sklearn.neighbors.KNeighborsClassifier\nn_neighbors: 40",
    "river_logistic": "_target_: river.linear_model.LogisticRegression\nmeta: {scaling: none}",
    "river_bayes": "_target_: river.naive_bayes.GaussianNB\nmeta: {scaling: none}",
}


def numbers(n=400, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, 3)).round(4)
    return X, np.where((X[:, 0] + X[:, 1] > 0) ^ (np.arange(n) > 0.6 * n), "up", "down")


def table(X, y):
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=y)


def messy(n=300):
    frame = table(*numbers(n)).assign(colour=np.random.default_rng(1).choice(["red", "green"], n))
    frame.loc[40::13, "b"] = np.nan
    return frame


@pytest.fixture
def arguments(cli):
    Path("my/model").mkdir(parents=True)
    for name, text in OWN_MODELS.items():
        Path(f"my/model/{name}.yaml").write_text(text)
    data = ["dataset=file", "dataset.path=rows.csv", "dataset.target=label"]
    return ["run", "--config-dir", "my", *data, "protocol=stream", "protocol.window=100"]


@pytest.fixture
def run(cli, records, arguments):
    def run(frame, model, *overrides):
        frame.to_csv("rows.csv", index=False)
        status, _, error = cli(*arguments, f"model={model}", *overrides)
        record = max(records(), key=lambda record: record.id)
        assert (status, record.status) == (0, "ok"), record.error or error
        return record, Store(Path("results")).predictions(record.id)

    return run


@pytest.mark.parametrize(
    ("model", "delay"),
    [
        ("artmap_stream", 0),
        ("artmap_stream", 9),
        ("artmap", 0),
        ("sgd", 9),
        ("logistic", 0),
        ("hoeffding_tree", 0),
    ],
)
def test_later_rows_change_no_earlier_prediction(run, model, delay):
    if model == "hoeffding_tree":
        pytest.importorskip("river")
    frame, cut = messy(), 170
    changed = pd.concat([frame, frame[:50]], ignore_index=True)
    changed.loc[cut:, ["a", "b"]] *= 1000
    changed.loc[cut::3, "c"], changed.loc[cut::2, "colour"] = np.nan, "blue"
    changed.loc[cut - max(delay, 1) :: 2, "label"] = (
        "another"  # these labels arrive after row cut - 1 is asked
    )
    first, second = (run(rows, model, f"protocol.delay={delay}")[1] for rows in (frame, changed))
    earlier = first.times < cut
    assert first.predicted[earlier].tolist() == second.predicted[: earlier.sum()].tolist()
    assert second.probabilities[: earlier.sum(), 1:] == pytest.approx(first.probabilities[earlier], abs=1e-6)
    assert "another" in second.predicted


@pytest.mark.parametrize("delay", [1, 20])
@pytest.mark.parametrize(("name", "kind"), [("artmap_stream", StreamingARTMAP), ("bernoulli", BernoulliNB)])
def test_it_equals_a_plain_loop(run, name, kind, delay):
    X, y = numbers(150)
    y[:2] = "up", "down"
    lag, model, expected = max(delay, 1), kind(), []
    for i in range(lag, len(y)):
        model.partial_fit(X[[i - lag]], y[[i - lag]], classes=["down", "up"])
        expected.append(model.predict(X[[i]])[0])
    record, predictions = run(table(X, y), name, f"protocol.delay={delay}")
    assert predictions.predicted.tolist() == expected
    assert record.accuracy == np.mean(expected == y[lag:])
    assert (record.n_train, record.n_test) == (150, 150 - lag)


def test_the_record_holds_baselines_windows_and_costs(run):
    X, y = numbers(430)
    record, predictions = run(table(X, y), "artmap_stream", "protocol.delay=5", "metric=roc_auc")
    stream, right = record.details["stream"], predictions.predicted == y[5:]
    leader, counts, majority = None, {None: 0, "up": 0, "down": 0}, []
    for label in y[:-5]:
        counts[label] += 1
        leader = label if counts[label] > counts[leader] else leader
        majority.append(leader)
    no_change = np.mean(y[5:] == y[:-5])
    assert (stream["no_change_accuracy"], stream["majority_accuracy"]) == (
        no_change,
        np.mean(majority == y[5:]),
    )
    assert stream["kappa_temporal"] == pytest.approx((right.mean() - no_change) / (1 - no_change))
    assert (stream["learning"], stream["rows"]) == ("online", [100, 200, 300, 430])
    assert stream["accuracy_by_window"] == [part.mean() for part in np.split(right, [95, 195, 295])]
    assert stream["metric_by_window"][1] > 0.95 > stream["metric_by_window"][2]
    assert stream["bytes_by_window"] == sorted(stream["bytes_by_window"])
    assert 0 < stream["row_ms_median"] <= stream["row_ms_p99"]
    assert stream["rows_per_second"] > 0


def test_the_order_is_that_of_time_and_train_size_ends_it(run):
    X, y = numbers()
    shuffled = table(X, y).assign(when=np.arange(400)).sample(frac=1, random_state=0)
    record, predictions = run(shuffled, "artmap_stream", "dataset.time=when", "dataset.train_size=150")
    assert predictions.predicted.tolist() == StreamingARTMAP().test_then_train(X, y)[1:150].tolist()
    assert record.n_train == 150


def test_other_models_are_refitted_on_a_window(run):
    X, y = numbers()
    record, predictions = run(table(X, y), "plain_logistic")
    assert (record.details["stream"]["learning"], record.n_train) == ("sliding window", 400)
    for known in range(57, 400, 25):  # after 16 and 32 rows, and then every quarter of a window
        rows = slice(max(0, known - 100), known)
        expected = LogisticRegression().fit(X[rows], y[rows]).predict(X[known : known + 25])
        assert predictions.predicted[known - 1 : known + 24].tolist() == expected.tolist()


@pytest.mark.parametrize("model", ["many_neighbors", "sgd", "bayes", "nn_euclidean", "artmap_stream"])
def test_long_runs_of_one_class_are_no_obstacle(run, model):
    X, _ = numbers(330)
    y = np.repeat(["b", "c", "a", "b"], [20, 130, 179, 1])
    X[y == "a"] += 30
    assert run(table(X, y), model)[1].predicted[-50:-1].tolist() == ["a"] * 49


def test_a_late_category_is_learned_and_saved(run, cli):
    frame = messy(900)
    frame.loc[600::2, ["colour", "label"]] = "blue", "sideways"
    record, predictions = run(frame, "artmap_stream", "save_model=true")
    assert np.mean((predictions.predicted == predictions.truth)[predictions.truth == "sideways"][-50:]) > 0.9
    (path,) = Path("results/runs", record.id).glob("*.mlbench")
    frame[-2:].to_csv("new.csv", index=False)
    status, output, _ = cli("predict", path, "new.csv", "--learn")
    assert status == 0
    assert "sideways" in output
    assert load_model(path)[0]["model"].n_samples_seen_ == 902


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("protocol.delay=-1", "protocol.delay must be"),
        ("protocol.window=0.5", "protocol.window must be"),
        ("protocol.delay=400", "no label of these 400 rows"),
        ("tune=true", "tune=true"),
        ("evaluate=validation", "no validation rows"),
    ],
)
def test_what_cannot_work_is_refused(cli, arguments, override, message):
    table(*numbers()).to_csv("rows.csv", index=False)
    _, output, error = cli(*arguments, "model=artmap_stream", override)
    assert message in " ".join((output + error).split())


@pytest.mark.parametrize("delay", [0, 25])
@pytest.mark.parametrize("name", ["hoeffding_tree", "adaptive_forest", "river_logistic", "river_bayes"])
def test_figures_equal_rivers_own(run, name, delay):
    pytest.importorskip("river")
    from river import evaluate, forest, linear_model, metrics, naive_bayes, tree

    X, y = numbers(700)
    y = (y == "up").astype(int)
    model = {
        "hoeffding_tree": tree.HoeffdingTreeClassifier(),
        "adaptive_forest": forest.ARFClassifier(seed=3),
        "river_logistic": linear_model.LogisticRegression(),
        "river_bayes": naive_bayes.GaussianNB(),
    }[name]
    rows = [
        (dict(zip("abc", x, strict=True)), label) for x, label in zip(X.tolist(), y.tolist(), strict=True)
    ]
    accuracy = metrics.Accuracy()
    evaluate.progressive_val_score(rows, model, accuracy, delay=delay or None)
    record, predictions = run(table(X, y), name, "seed=3", f"protocol.delay={delay}")
    if name == "adaptive_forest":
        assert record.effective_params["estimator__seed"] == 3
    if name == "river_logistic":  # it alone guesses before any label, and says False
        right = accuracy.get() * 700 - np.sum(y[: max(delay, 1)] == 0)
        assert np.sum(predictions.predicted == predictions.truth) == round(right)
    else:
        assert record.accuracy == accuracy.get()


def test_river_models_work_in_other_protocols(cli, records, arguments):
    pytest.importorskip("river")
    assert (
        cli("run", "-m", "model=hoeffding_tree", "dataset=iris", "protocol=batch,class_incremental")[0] == 0
    )
    assert [record.accuracy > 0.8 for record in records()] == [True, True]
    cli(*arguments[:3], "model=river_logistic", "dataset=iris")
    assert "learns two classes" in max(records(), key=lambda record: record.id).error
