import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import mlbench
from mlbench.results.model_file import load_model
from mlbench.schema import Case, Component, UserError
from mlbench.selection import design
from mlbench.selection.optimism import optimism
from mlbench.selection.threshold import threshold_advice

QUICK = "hardware.threads=1", "--budget", "600"  # a budget that a busy machine cannot use up


def customers(rows, seed=0):
    """Churn depends on two numbers through a logistic curve."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=["charges", "calls", "noise"])
    frame["plan"] = random.choice(["basic", "plus"], rows)
    leaves = random.random(rows) < expit(2 * frame.charges - frame.calls - 1.5)
    return frame.assign(churn=np.where(leaves, "yes", "no"))


@pytest.fixture
def choose(cli, in_process):
    def run(frame, *more):
        frame.to_csv("table.csv", index=False)
        status, out, err = cli("choose", "table.csv", "--target", frame.columns[-1], *QUICK, *more)
        assert status == 0, err
        return json.loads(Path("results/verdict.json").read_text()), out, err

    return run


def test_from_a_table_to_a_calibrated_model_and_its_report(choose, records):
    verdict, out, err = choose(customers(600), "model=tree,logistic")
    assert set(verdict) == {"model", "metric", "score", "baseline", "tied", "text"}
    assert (verdict["model"], verdict["metric"], verdict["baseline"]) == ("logistic", "roc_auc", 0.5)
    assert "two classes" in verdict["text"] and "refitted on all 600 rows" in " ".join(out.split())
    assert {record.model for record in records()} == {"tree", "logistic"} and verdict["tied"] == []
    won = [record for record in records() if record.model == "logistic"]
    assert [record.fold for record in won] == [0, 1, 2, 3, 4] and "logistic C=" in err
    assert verdict["score"] <= np.mean([record.metrics["roc_auc"] for record in won]) + 1e-12

    new = customers(4000, seed=1)
    pipeline, info = load_model("results/model.mlbench")
    chances = pipeline.predict_proba(new)[:, 1]
    assert info["positive"] == "yes" and roc_auc_score(new.churn, chances) == pytest.approx(
        verdict["score"], abs=0.04
    )
    assert np.abs(chances - expit(2 * new.charges - new.calls - 1.5)).mean() < 0.04
    assert "The best model is logistic" in Path("results/report.html").read_text()


def test_the_verdict_names_a_threshold_that_finds_more_of_a_rare_class(choose, cli):
    def rare(rows, seed):
        frame = customers(rows, seed)
        leaves = np.random.default_rng(seed + 9).random(rows) < expit(frame.charges - 2.5)
        return frame.assign(churn=np.where(leaves, "yes", "no"))

    text = choose(rare(3000, 0), "model=logistic", "model.C=2", "tune=false")[0]["text"]
    said = re.search(r"only (\d+)% .*--threshold ([\d.]+)` it finds (\d+)%, and (\d+)%", text)
    before, threshold, after, precision = map(float, said.groups())
    (new := rare(20_000, 1)).to_csv("new.csv", index=False)
    for options, recall in (((), before), (("--threshold", threshold), after)):
        assert cli("predict", "results", "new.csv", "-o", "out.csv", *options)[0] == 0
        flagged = pd.read_csv("out.csv").predicted == "yes"
        assert 100 * flagged[new.churn == "yes"].mean() == pytest.approx(recall, abs=6)
    assert 100 * (new.churn[flagged] == "yes").mean() == pytest.approx(precision, abs=4)


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_no_threshold_is_advised_where_it_would_gain_little(share):
    is_positive = np.arange(100) < 100 * share
    assert threshold_advice(np.where(is_positive, 0.9, 0.01), is_positive, "yes") == ""
    assert threshold_advice(np.full(100, share), is_positive, "yes") == ""


def test_an_earlier_winner_stays_in_its_runs_folder(choose):
    choose(customers(100), "model=logistic", "tune=false")
    first = Path("results/model.mlbench").read_bytes()
    assert choose(customers(100), "model=bayes", "tune=false")[0]["model"] == "bayes"
    kept = [path.read_bytes() for path in sorted(Path("results/runs").glob("*/model.mlbench"))]
    assert kept == [first, Path("results/model.mlbench").read_bytes()] and kept[0] != kept[1]


def test_large_data_is_chosen_on_validation_rows_and_scored_on_others(choose, records, monkeypatch):
    monkeypatch.setattr(design, "ALWAYS_CROSS_VALIDATED", 0)
    monkeypatch.setattr(design, "CELLS_A_SECOND", 0)
    verdict, *_ = choose(customers(8000), "model=logistic,tree", "tune=false")
    [tested] = [record for record in records() if record.evaluate == "test"]
    assert (tested.model, tested.n_test, tested.metrics["roc_auc"]) == ("logistic", 1600, verdict["score"])
    assert {record.evaluate for record in records()} == {"validation", "test"}


def test_the_baseline_wins_where_no_model_beats_it(choose):
    frame = customers(300).assign(churn=np.random.default_rng(0).choice(["yes", "no"], 300, p=[0.2, 0.8]))
    verdict, *_ = choose(frame, "model=tree", "tune=false", "--metric", "accuracy")
    assert verdict["model"] == "baseline" and verdict["score"] == pytest.approx(verdict["baseline"])
    assert set(load_model("results/model.mlbench")[0].predict(frame)) == {"no"}


def test_a_model_without_probabilities_is_recorded_and_passed_over(choose, records, toys):
    verdict, _, err = choose(customers(100), *toys[:2], "model=toy,logistic", "tune=false")
    assert "toy: skipped" in err and "skipped" in [record.status for record in records()]
    assert verdict["model"] == "logistic"


def test_a_model_that_would_not_finish_is_stopped(cli, toys, tmp_path):
    customers(100).to_csv("table.csv", index=False)
    Path("my/model").mkdir(parents=True)
    Path("my/slow.py").write_text(
        "import time\nfrom sklearn.naive_bayes import GaussianNB\n"
        "class Slow(GaussianNB):\n    def fit(self, X, y):\n        time.sleep(600)\n"
    )
    Path("my/model/slow.yaml").write_text("_target_: slow.Slow")
    arguments = "--target churn --budget 6 --config-dir my model=bayes,slow tune=false hardware.threads=1"
    assert cli("choose", "table.csv", *arguments.split())[0] == 0
    text = json.loads(Path("results/verdict.json").read_text())["text"]
    assert re.search(r"(too slow for the budget|lack of time): slow", text)  # whichever the machine allows


def test_python_takes_a_frame_and_objects_and_leaves_nothing(tmp_path, monkeypatch, in_process):
    monkeypatch.chdir(tmp_path)
    frame = customers(300)
    best = mlbench.choose(
        frame,
        "churn",
        budget=600,
        model=[LogisticRegression(), "baseline"],
        overrides={"hardware.threads": 1},
    )
    assert (best.name, best.metric) == ("LogisticRegression", "roc_auc") and not os.listdir()  # noqa: PTH208
    assert best.model.predict_proba(frame.head()).shape == (5, 2) and best.table().model[0] == best.name
    with pytest.raises(UserError, match="budget must be"):
        mlbench.choose(frame, "churn", budget=-1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--target", "chrun"], "is not a column"),
        (["--target", "churn", "--metric", "auc"], "roc_auc"),
        (["--target", "churn", "--budget", "nan"], "budget must be"),
        (["--target", "churn", "protocol=few_shot"], "settles protocol"),
        (["--target", "churn", "seed=0,1"], "sweep only the models"),
        (["--target", "churn", "model.C=3"], "name it too, with model=NAME"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, in_process, arguments, words):
    customers(50).to_csv("table.csv", index=False)
    status, _, err = cli("choose", "table.csv", *arguments)
    assert status == 2 and words in err and not Path("results").exists()


@pytest.mark.parametrize(
    ("shares", "metric"),
    [([0.98, 0.02], "roc_auc"), ([0.4, 0.3, 0.3], "accuracy"), ([0.9, 0.07, 0.03], "balanced_accuracy")],
)
def test_the_metric_suits_the_classes(shares, metric):
    assert design.pick_metric(design.Profile(100, 0, 4, shares, 5, {}))[0] == metric


def test_a_sources_own_test_rows_are_never_cross_validated():
    case = Case(*[Component("", "")] * 3)
    assert [rung.fold for rung in design.rungs(design.Profile(500, 0, 4, [1], 3, {}), case, 60)] == [0, 1, 2]
    assert [rung.fold for rung in design.rungs(design.Profile(500, 100, 4, [1], 3, {}), case, 60)] == [None]


def test_the_best_of_equal_candidates_is_not_flattered():
    trials = np.random.default_rng(0).normal(size=(500, 30, 5))
    raw = trials.mean(axis=2).max(axis=1)
    corrected = raw - [optimism(merits, merits.mean(axis=1).argmax()) for merits in trials]
    assert raw.mean() > 0.8 and corrected.mean() < 0.05
    assert optimism(trials[0] + 10 * (np.arange(30) == 3)[:, None], 3) == 0
