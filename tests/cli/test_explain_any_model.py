"""Saved models, new rows, attributions, importance, prototypes and text."""

import re
import sys
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

from mlbench.figures.explain import picture
from mlbench.figures.explain.account import Account, Answer
from mlbench.figures.explain.attribution import attribute
from mlbench.figures.explain.subject import Subject, from_files
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.results.model_file import load_model
from tests.cli.test_explain import cells

pytestmark = pytest.mark.usefixtures("in_process")
DATA = ("dataset=file", "dataset.path=people.csv", "dataset.target=left")


def people(count, seed):
    rng = np.random.default_rng(seed)
    bill, plan = rng.normal(70, 20, count).round(1), rng.choice(["monthly", "yearly", "life"], count)
    left = bill + 25 * (plan == "monthly") + rng.normal(0, 8, count) > 88
    return pd.DataFrame(
        {
            "customer_id": [f"C-{seed}{i:03}" for i in range(count)],
            "bill": bill,
            "noise": rng.normal(size=count).round(2),
            "plan": plan,
            "left": np.where(left, "yes", "no"),
        }
    )


@pytest.fixture
def saved(cli):
    """``saved(*overrides)`` trains on people.csv and gives the run's folder. new.csv has other people."""
    people(200, 0).to_csv("people.csv", index=False)
    people(120, 1).to_csv("new.csv", index=False)

    def train(*overrides):
        assert cli("run", *DATA, *overrides, "save_model=true")[0] == 0
        return max(Path("results/runs").iterdir())

    return train


def words(out):
    return " ".join(out.split())


def test_a_row_by_id_or_position_gets_the_answer_that_predict_gives(cli, saved):
    files = "--model", (model := saved("model=tree")), "--rows", "new.csv"
    out = cli("explain", *files, "--id", "C-1007")[1]
    predicted = cli("predict", model, "new.csv")[1].splitlines()[8].split(",")[-1]
    assert out.startswith(f"Row 7 of new.csv: tree says {predicted}")
    assert out == cli("explain", *files, "--index", 7)[1]
    assert "no 'C-9' in its columns of IDs (customer_id)" in cli("explain", *files, "--id", "C-9")[2]
    assert "from 0 to 119" in cli("explain", *files, "--index", 120)[2]
    people(3, 1).assign(customer_id=[7, 5, 7]).to_csv("new.csv", index=False)
    assert "2 rows have '7' in customer_id; choose with --index: 0, 2" in cli("explain", *files, "--id", 7)[2]


def test_attributions_of_a_lone_row_are_its_shapley_values(cli, saved):
    model = saved("model=logistic", "dataset.drop=[plan]")
    Path("people.csv").unlink()
    Path("one.csv").write_text("noise,bill\n0.5,95\n")
    answer = Answer(from_files(model, Path("one.csv")), 0)
    pipeline = load_model(model / "model.mlbench")[0]
    row, typical = {"bill": 95, "noise": 0.5}, dict(zip(["bill", "noise"], pipeline[0].fill_, strict=True))

    def chance(known):
        return pipeline.predict_proba(pd.DataFrame([typical | {name: row[name] for name in known}]))[0, 1]

    gains = [
        [chance(order[: order.index(name) + 1]) - chance(order[: order.index(name)]) for name in row]
        for order in permutations(row)
    ]
    assert attribute(answer).parts == pytest.approx(np.mean(gains, axis=0))
    status, out, _ = cli("explain", "--model", model, "--rows", "one.csv", "--index", 0, "-o", "why.svg")
    assert (status, cells(out, "bill")[0]) == (0, "95")
    assert "An approximation" in out
    assert "training medians" in words(out)


def test_attributions_name_categories_and_repeat(cli, saved):
    out = cli("explain", "--index", 3, "model=boosting", *DATA)[1]
    sample = people(200, 0).iloc[int(re.search(r"its row (\d+)", out)[1])]
    assert (cells(out, "plan")[0], float(cells(out, "bill")[0])) == (sample.plan, sample.bill)
    start, end = map(float, re.search(r"from ([\d.]+)%.* row's ([\d.]+)%", words(out)).groups())
    parts = [float(cells(out, name)[1].removesuffix(" pt")) for name in ("bill", "noise", "plan")]
    assert sum(parts) == pytest.approx(end - start, abs=0.03)
    assert f"is {end:.2f}%" in out
    assert out == cli("explain", "--index", 3, "model=boosting", *DATA)[1]


def test_importance_is_scikit_learns_in_the_models_metric(cli, saved):
    model = saved("model=logistic", "metric=roc_auc")
    status, out, _ = cli("explain", "--overall", "--model", model, "--rows", "new.csv", "-o", "all.svg")
    pipeline, new = load_model(model / "model.mlbench")[0], people(120, 1)
    X = new[["bill", "noise", "plan"]]
    theirs = permutation_importance(pipeline, X, new.left, scoring="roc_auc", n_repeats=10, random_state=1)
    assert [float(cells(out, name)[0]) for name in X] == pytest.approx(theirs.importances_mean, abs=0.04)
    assert (status, "ROC AUC" in out, "If the model was trained on these rows" in words(out)) == (
        0,
        True,
        True,
    )
    assert "was trained on this file" in words(
        cli("explain", "--overall", "--model", model, "--rows", "people.csv")[1]
    )
    X.to_csv("new.csv", index=False)
    assert "answers that change" in words(
        cli("explain", "--overall", "--model", model, "--rows", "new.csv")[1]
    )
    assert "at least 10 rows" in cli("explain", "--overall", "--model", model)[2]


def test_prototypes_are_listed_in_the_users_units_from_the_file_alone(cli, saved):
    folder = saved("model=artmap_prototypes")
    Path("people.csv").unlink()
    pipeline = load_model(folder / "model.mlbench")[0]
    out = cli("explain", "--overall", "--model", folder, "-o", "all.svg")[1]
    head, *lines = (line.split() for line in out.splitlines() if re.match(r"No\.| *\d+  ", line))
    listed, prototypes = pd.DataFrame(lines, columns=head), pipeline[-1].prototypes_
    assert listed.bill.astype(float).tolist() == pytest.approx(prototypes[:, 0], rel=0.006)
    assert listed.plan.str.lstrip("~").tolist() == [
        ["life", "monthly", "yearly"][i] for i in prototypes[:, 2:].argmax(1)
    ]
    out = cli("explain", "--model", folder, "--rows", "new.csv", "--index", 0, "-o", "why.svg")[1]
    winner = int(re.search(r"Winner  prototype (\d+)", out)[1])
    assert float(cells(out, "bill")[1]) == pytest.approx(prototypes[winner, 0], rel=0.006)
    assert "training rows are not shown" in words(out)


def test_the_longest_bar_of_bayes_is_its_answer_and_calibration_may_overrule_it(saved):
    subject = from_files(saved("model=bayes", "calibrate=true"), Path("new.csv"))
    account = Account(subject, 0)
    ax = picture.draw(account).axes[-1]
    assert ax.get_yticklabels()[0].get_text() == account.why.label
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(
        sorted(subject.model.predict_proba(account.inputs)[0], reverse=True), abs=1e-6
    )
    subject.pipeline[-1].biases_ = np.where(subject.pipeline.classes_ == account.why.label, -99.0, 99.0)
    overruled = Account(subject, 0)
    assert overruled.label != overruled.why.label
    assert f"the model itself says {overruled.why.label}" in overruled.remarks()[1]


def test_a_streams_categories_come_with_their_ages(cli, saved):
    folder = saved("model=artmap_stream")
    out = cli("explain", "--model", folder, "--rows", "new.csv", "--index", 0)[1]
    index, age = map(int, re.search(r"Winner category (\d+).*? age (\d+)", words(out)).groups())
    assert load_model(folder / "model.mlbench")[0][-1].category_ages_[index] == age


def test_an_ebms_terms_are_its_log_odds(saved):
    pytest.importorskip("interpret")
    folder = saved("model=ebm", "model.outer_bags=1", "model.max_rounds=10", "hardware=single")
    answer = Answer(from_files(folder, Path("new.csv")), 0)
    total = float(re.search(r"add up to (\S+)\.$", attribute(answer).note)[1])
    assert total == pytest.approx(np.log(answer.chance / (1 - answer.chance)), rel=0.01)


def test_real_messages_are_shown_as_text_while_their_file_is_unchanged(cli):
    rng = np.random.default_rng(0)
    filler = [
        "we",
        "could",
        "meet",
        "at",
        "the",
        "station",
        "after",
        "work",
        "or",
        "else",
        "some",
        "time",
        "next",
        "week",
        "maybe",
    ]
    kinds = ["ham", "spam"] * 60
    texts = [
        " ".join(rng.choice(filler, 9)) + (r" prize $\no{$" + " \x1b[31m") * (kind == "spam")
        for kind in kinds
    ]
    pd.DataFrame({"text": texts, "kind": kinds}).to_csv("sms.csv", index=False)
    Path("new.csv").write_text("text\nprize for the week\n")
    data = "dataset=file", "dataset.path=sms.csv", "dataset.target=kind", "dataset.text=[text]"
    for model in ("nn_euclidean", "logistic"):
        cli("run", f"model={model}", *data, "save_model=true", "refit=true", f"results_dir={model}")
    [nearest], [logistic] = Path("nn_euclidean/runs").iterdir(), Path("logistic/runs").iterdir()
    row = "--rows", "new.csv", "--index", 0
    status, out, _ = cli("explain", "--model", nearest, *row, "-o", "why.svg")
    numbers = [int(number) for number in re.findall(r"training row (\d+)", out)]
    assert (status, len(numbers), "\x1b" in out) == (0, 2, False)
    assert all(texts[number][:40] in words(out) for number in numbers)
    assert r"\no{$" in Path("why.svg").read_text()
    found = attribute(Answer(from_files(logistic, Path("new.csv")), 0))
    assert found.names[abs(found.parts).argmax()] == "“prize”"
    pd.DataFrame({"text": texts[::-1], "kind": kinds[::-1]}).to_csv("sms.csv", index=False)
    assert "training rows are not shown" in words(cli("explain", "--model", nearest, *row)[1])


def test_a_class_that_cannot_be_saved_is_explained_and_drawn(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "my_artmap", raising=False)
    Path("own/model").mkdir(parents=True)
    Path("own/my_artmap.py").write_text("from mlbench import FuzzyARTMAP\nclass Mine(FuzzyARTMAP): pass\n")
    Path("own/model/mine.yaml").write_text("_target_: my_artmap.Mine\nrho: 0.7\nmeta: {scaling: range}\n")
    mine = "--config-dir", "own", "model=mine"
    assert "Winner  category" in cli("explain", "--index", 0, "dataset=iris", *mine)[1]
    assert cli("plot", "boundaries", "dataset.test_size=20", *mine, "-o", "b.svg")[0] == 0
    assert " boxes" in Path("b.svg").read_text()


def test_the_real_pictures_are_shown_from_overrides_and_from_a_saved_model(cli):
    rng = np.random.default_rng(0)
    for name in [f"all/{kind}/{i}.png" for kind in ("red", "blue") for i in range(10)] + ["new/red/it.png"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        blocks = rng.integers(0, 150, (4, 4, 3)) + ([100, 0, 0] if "red" in name else [0, 0, 100])
        Image.fromarray(blocks.astype(np.uint8)).resize((200, 200)).save(name)
    out = cli(
        "explain", "--index", 0, "model=nn_euclidean", "dataset=images", "dataset.path=all", "-o", "a.svg"
    )[1]
    assert re.search(r"sample 0 of all \((red|blue)/\d.png\)", out)
    [folder] = Path("results/runs").iterdir()
    out = cli("explain", "--model", folder, "--rows", "new", "--id", "it.png")[1]
    assert "(red/it.png): nn_euclidean says red, which is right" in words(out)
    nearest = re.search(r"Winner +(red/\d.png)", out)[1]
    assert "says red" in words(cli("explain", "--model", folder, "--rows", "new/red/it.png")[1])
    assert "has 20 rows: choose one" in cli("explain", "--model", folder, "--rows", "all")[2]
    subject = from_files(folder, Path("new"))
    assert subject.short_name("all/red/2019 trip/1.png") == "red/2019 trip/1.png"
    axes = picture.draw(Account(subject, 0)).axes
    assert len({ax.get_position().y1 for ax in axes}) == 1  # sample, winner and rival share a line
    sheet = axes[1].images[0].get_array()
    with Image.open(f"all/{nearest}") as image:
        assert np.allclose(255 * sheet[14:-14, 14:-14], image)


def test_a_model_that_takes_raw_columns_gets_attributions():
    table = people(100, 0)[["plan", "bill", "left"]]
    prepare = Preprocessor("none", categories="raw")
    encode = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression(max_iter=500))
    pipeline = Pipeline([("prepare", prepare), ("model", model)]).fit(table[["plan", "bill"]], table.left)
    row = table[["plan", "bill"]][:1]
    subject = Subject("mine", pipeline, row, np.array([None]), "new", "accuracy", None, None, None)
    found = attribute(Answer(subject, 0))
    assert dict(zip(found.names, found.values, strict=True)) == {
        "plan": row.plan[0],
        "bill": f"{row.bill[0]:g}",
    }
    assert found.parts.all()
