import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from mlbench.datasets import builtin
from mlbench.datasets.user import read_dataset
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.results.model_file import save_model

BIRDS = pd.DataFrame(
    {
        "ring": [f"{i:03}" for i in range(40)],
        "species": ["wren", "robin", "=heron", "dipper"] * 10,
        "mass": np.tile([1.5, 1.5, 90.5, 90.5], 10),
        "site": ["Wood", "Marsh"] * 20,
    }
)
EXPECTED = ["wren", "robin", "'=heron", "dipper"] * 10


def train(data):
    steps = [
        ("prepare", Preprocessor("none", data.bounds, data.feature_names)),
        ("model", DecisionTreeClassifier()),
    ]
    save_model("model.mlbench", Pipeline(steps).fit(data.X_train, data.y_train), {})


@pytest.fixture
def predict(cli):
    """Trains on BIRDS. ``predict(file)`` gives the output as a table."""
    BIRDS.to_csv("birds.csv", index=False)
    train(read_dataset("birds.csv", "species"))

    def run(*arguments):
        status, out, err = cli("predict", "model.mlbench", *arguments)
        assert status == 0, err
        return pd.read_csv(io.StringIO(out), dtype=str)

    return run


def test_from_run_to_labels(cli, in_process, tmp_path):
    BIRDS.to_csv("my birds.csv", index=False)
    options = ["dataset=file", "dataset.path=my birds.csv", "dataset.target=species", "save_model=true"]
    assert cli("run", "model=tree", *options)[0] == 0
    (folder,) = (tmp_path / "results" / "runs").iterdir()
    assert cli("predict", folder, "my birds.csv", "-o", "out.csv")[:2] == (0, "")
    assert pd.read_csv("out.csv").predicted.tolist() == EXPECTED


def test_unused_columns_come_along_as_written(predict):
    output = predict("birds.csv")
    assert list(output) == ["ring", "species", "predicted"]
    assert output.ring.tolist() == BIRDS.ring.tolist() and output.predicted.tolist() == EXPECTED


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx", "new.parquet", "new.npz"])
def test_columns_are_matched_by_name_in_any_format(predict, name):
    new = pd.DataFrame({"SITE": BIRDS.site.str.lower(), "Mass ": BIRDS.mass, "shift": np.arange(40) - 3})
    write = {
        "new.csv": lambda: new.to_csv(name, index=False, sep=";", decimal=","),
        "new.xlsx": lambda: new.to_excel(name, index=False),
        "new.parquet": lambda: new.to_parquet(name),
        "new.npz": lambda: np.savez(name, **{key: np.array(cells.tolist()) for key, cells in new.items()}),
    }
    write[name]()
    output = predict(name)
    assert output.predicted.tolist() == EXPECTED
    assert output["shift"].tolist() == [str(i - 3) for i in range(40)]


def test_gaps_and_unseen_values_still_get_a_row(predict, cli, tmp_path):
    (tmp_path / "new.csv").write_text("ring,mass,site\na,90.5,Moon\nb,,\nc,1.5,Marsh\n")
    assert predict("new.csv").ring.tolist() == ["a", "b", "c"]
    assert "values of site: Moon" in cli("predict", "model.mlbench", "new.csv")[2]


def test_one_row_is_read_as_the_training_columns_were(predict, tmp_path):
    BIRDS.assign(site=["07", "x"] * 20).to_csv("birds.csv", index=False)
    train(read_dataset("birds.csv", "species"))
    (tmp_path / "new.csv").write_text('site,mass\n07,"1,234"\n')
    assert predict("new.csv").predicted.tolist() == ["'=heron"]


@pytest.mark.parametrize("columns", [list(BIRDS), ["ring", "mass", "site"], ["mass", "site"]])
def test_without_a_header_columns_are_matched_by_position(predict, columns):
    BIRDS.to_csv("birds.csv", index=False, header=False)
    train(read_dataset("birds.csv", 1))
    BIRDS[columns].to_csv("new.csv", index=False, header=False)
    assert predict("new.csv").predicted.tolist() == EXPECTED


def test_percentages_keep_their_scale(predict, cli):
    BIRDS.assign(mass=BIRDS.mass.astype(str) + "%").to_csv("birds.csv", index=False)
    train(read_dataset("birds.csv", "species"))
    BIRDS.assign(mass=BIRDS.mass / 100).to_csv("new.csv", index=False)
    assert predict("new.csv").predicted.tolist() == predict("birds.csv").predicted.tolist() == EXPECTED
    BIRDS.to_csv("new.csv", index=False)
    assert "lacks the % that it had in training" in cli("predict", "model.mlbench", "new.csv")[2]


def test_a_model_of_built_in_data(predict):
    data = builtin.circle_in_square(50, 1, seed=0)
    train(data)
    np.savez("new.npz", X=data.X_train)
    np.savetxt("new.csv", data.X_train, delimiter=",")
    pd.DataFrame(data.X_train[:, ::-1], columns=["y", "x"]).to_csv("named.csv", index=False)
    for name in ("new.npz", "new.csv", "named.csv"):
        assert predict(name).predicted.astype(int).tolist() == data.y_train.tolist()


@pytest.mark.parametrize(
    "content, cause",
    [
        ("mass\n1.5\n", "lacks columns that training had: site"),
        ("1.5,Wood\n90.5,Wood\n", "lacks columns"),
        ("mass,site\n1.5,Wood\nheavy,Wood\n", "'heavy' in mass, data row 2"),
        ("mass,site\n", "no rows"),
        ("mass,site,mass\n1.5,Wood,90.5\n", "two columns named mass"),
    ],
)
def test_bad_rows_leave_the_output_alone(predict, cli, tmp_path, content, cause):
    (tmp_path / "new.csv").write_text(content)
    (tmp_path / "out.csv").write_text("earlier")
    status, _, err = cli("predict", "model.mlbench", "new.csv", "-o", "out.csv")
    assert status == 2 and cause in err and (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("output", ["birds.csv", "link.csv", "model.mlbench"])
def test_never_overwrites_an_input(predict, cli, tmp_path, output):
    (tmp_path / "link.csv").symlink_to("birds.csv")
    before = (tmp_path / output).read_bytes()
    status, _, err = cli("predict", "model.mlbench", "birds.csv", "-o", output)
    assert status == 2 and "would overwrite" in err and (tmp_path / output).read_bytes() == before


@pytest.mark.parametrize("change", [{"decimal": "x"}, {"percent": 1}, {"percent": [[]]}, {"width": None}])
def test_a_malformed_description_of_the_training_file(predict, cli, change):
    with zipfile.ZipFile("model.mlbench") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    manifest["steps"]["prepare"]["state"]["layout_"]["dict"] |= change
    with zipfile.ZipFile("model.mlbench", "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    status, _, err = cli("predict", "model.mlbench", "birds.csv")
    assert status == 2 and "model file is damaged" in err


def test_arguments_in_the_wrong_order(predict, cli):
    status, _, err = cli("predict", "birds.csv", "model.mlbench")
    assert status == 2 and "the model comes first" in err
