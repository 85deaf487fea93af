import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from mlbench.models.artmap import FuzzyARTMAP
from mlbench.models.bayes import GaussianBayes
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.models.common.wrappers import Calibrated, LabelCodes
from mlbench.results.model_file import load_model, save_model
from mlbench.results.model_file.output import columns_to_csv
from mlbench.results.model_file.predict import predict_file

RNG = np.random.default_rng(0)
CODES = np.arange(60) % 2
X = pd.DataFrame(RNG.normal(size=(60, 2)) + CODES[:, None], columns=["age", "spend"])
Y = np.array(["left", "stayed"])[CODES]
MODEL = Path("model.mlbench")


def train(model, y=Y, **info):
    pipeline = Pipeline([("prepare", Preprocessor("range")), ("model", model)]).fit(X, y)
    save_model(MODEL, pipeline, {"positive": "left", "target": "churn"} | info)
    X.assign(churn=y).to_csv("new.csv", index=False)
    return pipeline


@pytest.fixture
def predict(cli):
    def run(*options):
        status, out, err = cli("predict", ".", "new.csv", *options)
        assert status == 0, err
        return pd.read_csv(io.StringIO(out))

    return run


@pytest.fixture
def refused(cli):
    """The error message, if the command has changed and written nothing."""

    def run(*options):
        before = MODEL.read_bytes()
        status, out, err = cli("predict", MODEL, "new.csv", *options)
        assert (status, out, MODEL.read_bytes()) == (2, "", before)
        return err

    return run


def test_probabilities_follow_the_label(predict):
    pipeline, output = train(LogisticRegression()), predict("--probabilities")
    assert list(output) == ["churn", "predicted", "p_left", "p_stayed"]
    np.testing.assert_allclose(output.iloc[:, 2:], pipeline.predict_proba(X), rtol=1e-12)
    assert output.predicted.tolist() == pipeline.predict(X).tolist()


@pytest.mark.parametrize("y, positive, column", [(Y, "left", 0), (Y, "stayed", 1), (CODES * 2 - 1, "-1", 0)])
def test_the_threshold_is_on_the_positive_class(predict, y, positive, column):
    shares = train(LogisticRegression(), y, positive=positive).predict_proba(X)[:, column]
    called = predict("--threshold", "0.4").predicted.astype(str) == positive
    assert called.tolist() == (shares >= 0.4).tolist() != (shares >= 0.5).tolist()


@pytest.mark.parametrize(
    "model, y, info, options, cause",
    [
        (SVC(), Y, {}, "--probabilities", "SVC gives no probabilities"),
        (SVC(), Y, {}, "--threshold 0.3", "SVC gives no probabilities"),
        (GaussianBayes(), np.arange(60) % 3, {}, "--threshold 0.3", "needs two classes"),
        (GaussianBayes(), Y, {"positive": None}, "--threshold 0.3", "needs a positive class"),
        (GaussianBayes(), Y, {}, "--threshold 30", "from 0 to 1"),
        (GaussianBayes(), Y, {}, "--threshold nan", "from 0 to 1"),
        (SVC(), Y, {}, "--learn", "SVC does not"),
        (LabelCodes(GaussianNB()), Y, {}, "--learn", "learns online"),
        (GaussianBayes(), Y, {"target": None}, "--learn", "name it with --target"),
        (GaussianBayes(), Y, {}, "--learn --target age", "no column of labels"),
        (GaussianBayes(), Y, {}, "--target churn", "for --learn"),
    ],
)
def test_an_option_that_does_not_suit_the_model(refused, model, y, info, options, cause):
    train(model, y, **info)
    assert cause in refused(*options.split())


@pytest.mark.parametrize("kind", [FuzzyARTMAP, GaussianBayes])
@pytest.mark.parametrize(
    "y, written, meant",
    [
        (Y, ["LEFT", "", "paused", "n/a", "stayed"], ["left", "paused", "stayed"]),
        (CODES, ["0.0", "", "-7", "?", "1"], [0, -7, 1]),
    ],
)
def test_learning_equals_partial_fit_on_the_labelled_rows(predict, kind, y, written, meant):
    pipeline, rows = train(kind(), y), X[:10] * 1.5
    rows.assign(Churn=written * 2).to_csv("new.csv", index=False)
    assert predict("--learn").predicted.tolist() == pipeline.predict(rows).tolist()
    pipeline[-1].partial_fit(pipeline[0].transform(rows.iloc[[0, 2, 4, 5, 7, 9]]), np.array(meant * 2))
    updated, info = load_model(MODEL)
    assert updated.classes_.tolist() == sorted(meant) and info["learned_rows"] == 6
    np.testing.assert_allclose(updated.predict_proba(X), pipeline.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("y", [CODES > 0, CODES + 1.0])
def test_labels_that_came_from_python_keep_their_type(predict, y):
    train(GaussianBayes(), y)
    predict("--learn")
    np.testing.assert_array_equal(load_model(MODEL)[0].classes_, np.unique(y), strict=True)


def test_rows_without_any_label_are_only_predicted(predict):
    train(GaussianBayes())
    before = MODEL.read_bytes()
    X.assign(churn="").to_csv("new.csv", index=False)
    assert len(predict("--learn")) == len(X) and MODEL.read_bytes() == before


@pytest.mark.parametrize(
    "model, y, labels, cause",
    [
        (MultinomialNB(), Y, "paused", "cannot add classes, and these are new: paused"),
        (GaussianBayes(), CODES, "yes", "'yes' in churn of new.csv is not a label like"),
        (GaussianBayes(), Y, [f"c{i}" for i in range(60)], "60 values that are no class"),
    ],
)
def test_labels_that_cannot_be_learned(refused, model, y, labels, cause):
    train(model, y)
    X.assign(churn=labels).to_csv("new.csv", index=False)
    assert cause in refused("--learn")


def test_nothing_is_learned_unless_the_output_is_written(refused):
    train(GaussianBayes())
    assert "new.csv/out.csv" in refused("--learn", "-o", "new.csv/out.csv")


def test_runs_at_the_same_time_lose_no_update(cli):
    train(GaussianNB())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: predict_file(MODEL, Path("new.csv"), len, learn=True), range(4)))
    assert load_model(MODEL)[0][-1].class_count_.sum() == 5 * len(X)


def test_text_stays_text_in_the_output():
    cells = {
        "a,b": "a,b",
        'say "x"': 'say "x"',
        "=1+1": "'=1+1",
        "\xa0@x": "'\xa0@x",
        "\t-x": "' -x",
        None: "",
    }
    cells |= {"two\nlines": "two lines", "-1,5": "-1,5", "+": "+", "-3e2": "-3e2", "côte": "côte"}
    text = columns_to_csv(["=name", "n"], [list(cells), np.arange(len(cells)) - 2])
    expected = [[cell, str(i - 2)] for i, cell in enumerate(cells.values())]
    assert list(csv.reader(io.StringIO(text))) == [["'=name", "n"], *expected]


def test_a_folder_of_runs_is_answered_with_a_model_to_name(cli):
    train(GaussianBayes())
    Path("kept/runs/1").mkdir(parents=True)
    MODEL.rename("kept/runs/1/model.mlbench")
    assert "such as the latest, kept/runs/1/model.mlbench" in cli("predict", "kept", "new.csv")[2]
    assert "holds no model.mlbench" in cli("predict", "kept/runs", "new.csv")[2]


@pytest.mark.parametrize("own_labels", [False, True])
def test_blocks_of_rows_give_the_pipelines_own_answers(predict, monkeypatch, own_labels):
    pipeline = train(GaussianBayes())
    mostly_left = np.where(np.arange(60) < 30, "left", Y)  # so that calibration changes some labels
    model = Calibrated(pipeline[-1], own_labels).calibrate(pipeline.predict_proba(X), mostly_left)
    assert (model.predict(pipeline[0].transform(X)) == pipeline.predict(X)).all() == own_labels
    pipeline.steps[-1] = "model", model
    save_model(MODEL, pipeline, {})
    monkeypatch.setattr("mlbench.results.model_file.predict.BLOCK_ROWS", 7)
    out = predict("--probabilities")
    assert out.predicted.tolist() == load_model(".")[0].predict(X).tolist()
    np.testing.assert_allclose(out[["p_left", "p_stayed"]], pipeline.predict_proba(X))


def test_fresh_answers_keep_their_names_beside_stale_ones(predict):
    pipeline = train(GaussianBayes())
    X.assign(predicted="old", p_left=7).to_csv("new.csv", index=False)
    out = predict("--probabilities")
    assert list(out) == ["predicted (2)", "p_left (2)", "predicted", "p_left", "p_stayed"]
    assert out.predicted.tolist() == pipeline.predict(X).tolist() and set(out["predicted (2)"]) == {"old"}
