import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mlbench.cli.plot import sourcing
from mlbench.datasets.builtin import mnist
from mlbench.figures.explain import picture
from mlbench.figures.explain.account import Account
from mlbench.figures.explain.subject import from_case
from mlbench.results.store import Store

pytestmark = pytest.mark.usefixtures("in_process")
BIRDS = ("dataset=file", "dataset.path=birds.csv", "dataset.target=species")
DIGITS = ("dataset.train_size=200", "dataset.test_size=30", "hardware=single")


@pytest.fixture
def birds(tmp_path):
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=80)
    table = pd.DataFrame(
        {
            "island": np.where(kind + rng.normal(0, 0.9, 80) > 0.5, "Skye", "Mull"),
            "mass $g$": np.round(3000 + 600 * kind + rng.normal(0, 600, 80)),
            "bill_mm": np.round(40 + 5 * kind + rng.normal(0, 4, 80), 1),
            "species": np.array(["auk", "tern\x1b[31m"])[kind],
        }
    )
    table.loc[2, "species"] = None  # left out, yet later rows keep their numbers
    table.to_csv(tmp_path / "birds.csv", index=False)
    return table


def cells(out, start):
    [line] = [line for line in out.splitlines() if line.startswith(start)]
    return re.split(r"\s{2,}", line)[1:]


@pytest.mark.parametrize("model", ["artmap", "nn_manhattan", "bayes", "kmeans", "tree"])
def test_it_explains_the_answer_that_was_scored(cli, birds, model):
    status, out, _ = cli("explain", "--index", 0, f"model={model}", *BIRDS, "-o", "why.png")
    [record] = Store("results").records()
    said = Store("results").predictions(record.id)
    assert status == 0
    assert "\x1b" not in out
    assert max(map(len, out.splitlines())) <= 80
    assert f"{model} says {said.predicted[0][:3]}" in out
    with Image.open("why.png") as image:
        assert image.convert("L").getextrema()[0] < 50
    mistake = int(re.search(r"wrong: --index (\d+)", out)[1])
    assert mistake == np.flatnonzero(said.truth != said.predicted)[0]
    assert "but it is" in " ".join(cli("explain", "--index", mistake, f"model={model}", *BIRDS)[1].split())
    assert len(Store("results").records()) == 1


def test_rows_and_values_are_those_of_the_users_file(cli, birds):
    out = cli("explain", "--index", 4, "model=nn_euclidean", *BIRDS)[1]
    rows = [int(row) for row in re.findall(r"(?:its|training) row (\d+)", out)]
    assert len(set(rows)) == 3
    for column in ("mass $g$", "bill_mm"):
        assert [float(cell) for cell in cells(out, column)[:3]] == birds[column][rows].tolist()


def test_a_category_is_the_box_around_the_rows_that_it_names(cli, birds):
    out = cli("explain", "--index", 1, "model.rho=0.85", *BIRDS)[1]
    listed = re.search(r"training rows: ([\d, ]+) Rival", " ".join(out.split()))[1]
    masses = birds["mass $g$"][[int(row) for row in listed.split(",")]]
    assert cells(out, "mass $g$")[1] == f"{masses.min():g} to {masses.max():g}"


def test_a_path_is_true_of_the_sample_in_its_own_units(cli, birds):
    out = cli("explain", "--index", 2, "model=tree", "model.meta.scaling=standard", *BIRDS)[1]
    sample = birds.iloc[int(re.search(r"its row (\d+)", out)[1])]
    steps = re.findall(r"\d  (mass \$g\$|bill_mm) ([≤>]) ([\d.]+)", out)
    assert steps
    for column, sign, threshold in steps:
        assert birds[column].min() < float(threshold) < birds[column].max()
        assert (sample[column] <= float(threshold)) == (sign == "≤")


def test_a_missing_value_is_called_missing(cli, birds):
    birds.assign(bill_mm=np.nan).to_csv("new.csv", index=False)
    out = cli("explain", "--index", 0, "model=bayes", *BIRDS, "dataset.test_path=new.csv")[1]
    assert cells(out, "bill_mm")[0] == f"missing, so {birds.bill_mm.drop(2).median():g}"


def test_a_model_on_computed_features_shows_real_training_images(tmp_path):
    with sourcing(
        ["model=artmap_gradient", "dataset.shuffle=true", f"results_dir={tmp_path}", *DIGITS], None
    ) as source:
        account = Account(from_case(source), 2)
    winner = picture.draw(account).axes[1]
    row, data = int(winner.get_xticklabels()[0].get_text().removeprefix("row ")), mnist()
    assert data.y_train[row] == account.why.label
    assert np.asarray(winner.images[0].get_array())[2:30, 2:30, 0].ravel() * 255 == pytest.approx(
        data.X_train[row]
    )


@pytest.mark.parametrize("model", ["bayes", "tree", "nn_euclidean model.n_neighbors=3"])
def test_each_part_of_an_explanation_can_be_drawn_for_images(cli, tmp_path, model):
    status, out, _ = cli("explain", "--index", 8, *f"model={model}".split(), *DIGITS, "-o", "why.pdf")
    assert (status, "pixel (" in out) == (0, True)
    assert (tmp_path / "why.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--id 7 dataset=iris", "--id goes with --model"),
        ("--index 0 --model m.mlbench", "needs --rows"),
        ("--index 0 --model m.mlbench --rows r.csv model=svm", "do not apply"),
        ("--index 0 --model m.mlbench --rows r.csv", "m.mlbench"),
        ("--index 0 --model m.mlbench --rows a.png -o a.png", "would overwrite"),
        ("--index 0 --overall", "not allowed"),
        ("--index 30 dataset=iris", "from 0 to 29"),
        ("--index -1 dataset=iris", "from 0 to 29"),
        ("dataset=iris", "--index"),
        ("--index 0 -o why.gif", r"\.png"),
        ("--index 0 model=tree,bayes", "one model"),
        ("--index 0 protocol=few_shot", "protocol=batch"),
        ("--index 0 experiment=smoke", "one case"),
    ],
)
def test_bad_input_is_refused_before_any_training(cli, tmp_path, arguments, cause):
    status, _, err = cli("explain", *arguments.split())
    assert status == 2
    assert re.search(cause, err)
    assert not list(tmp_path.iterdir())
