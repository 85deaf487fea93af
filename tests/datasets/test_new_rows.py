"""New rows are read as the training rows were, by predict, by dataset.test_path and by a pipeline."""

import numpy as np
import pandas as pd
import pytest

from mlbench.datasets.new_rows import read_new_rows
from mlbench.datasets.user import read_dataset
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.schema import UserError


def table(cells, style="{}"):
    cells = [style.format(cell) for cell in cells]
    return pd.DataFrame({"x": cells, "site": "fen", "species": (["a", "a", "b", "b"] * 2)[: len(cells)]})


@pytest.fixture(params=["predict", "test_path", "pipeline"])
def reread(request, file):
    """The values of x in new rows, after training on others."""

    def run(train, new, **style):
        paths = file(train.to_csv(index=False, **style)), file(new.to_csv(index=False, **style), "new.csv")
        if request.param == "test_path":
            return read_dataset(paths[0], "species", test_path=paths[1]).X_test.x.tolist()
        prepare = Preprocessor("none").fit(read_dataset(paths[0], "species").X_train)
        rows = read_new_rows(paths[1], prepare).X if request.param == "predict" else new
        return prepare.transform(rows)[:, 0].tolist()

    return run


@pytest.mark.parametrize(
    "trained, cell, value",
    [("{}%", "80%", 0.8), ("{}%", "0.8", 0.8), ("${}", "$80", 80), ("${}", "80", 80), ("{}", "$80", 80)],
)
def test_the_same_unit(reread, trained, cell, value):
    assert reread(table([10, 90, 30, 70], trained), table([cell])) == [value]


@pytest.mark.parametrize(
    "trained, cell", [("{}", "80%"), ("{}%", "80"), ("${}", "¥80"), ("${}", "80%"), ("0.{}%", "0.5")]
)
def test_another_unit_is_refused_with_its_cell(reread, trained, cell):
    with pytest.raises(UserError, match="in x, data row 1"):
        reread(table([10, 90, 30, 70], trained), table([cell]))


def test_one_bare_percentage_among_fractions_is_refused(reread):
    with pytest.raises(UserError, match="data row 3"):
        reread(table([10, 90, 30, 70], "{}%"), table([0.1, 0.2, 80]))


def test_thousands_points_after_decimal_commas(reread):
    assert reread(table(["1,5", "9.000,5", "3,25", "7"]), table(["8.000"]), sep=";") == [8000]


def test_thousands_points_with_another_separator_are_asked_about(file):
    path = file(table(["1,5", "9.000,5", "3,25", "7"]).to_csv(index=False, sep=";"))
    prepare = Preprocessor().fit(read_dataset(path, "species").X_train)
    with pytest.raises(UserError, match="could be 8 or 8000"):
        read_new_rows(file("x\n8.000\n", "new.csv"), prepare)


@pytest.mark.parametrize("categories", ["one_hot", "native"])
def test_a_pipeline_takes_the_frame_that_pandas_reads(birds, file, categories):
    birds = birds.assign(
        ring=[f"R{i}" for i in range(60)], zip=["007", "010"] * 30, moult=["None", "Some"] * 30
    )
    data = read_dataset(file(birds), "species", categorical="zip")
    prepare = Preprocessor(categories=categories).fit(data.X_train)
    raw = pd.read_csv(file(birds.assign(site=birds.site.str.upper() + " ").iloc[:, ::-1]))
    for frame in (raw, raw.rename(columns=str.upper)):
        np.testing.assert_array_equal(prepare.transform(frame), prepare.transform(data.X_train))


def test_labels_come_as_the_models_classes(birds, file):
    prepare = Preprocessor().fit(read_dataset(birds, "species").X_train)
    new = birds[:3].assign(species=["WREN", None, "owl"], ring=["01", "02", "03"])
    rows = read_new_rows(file(new), prepare, classes=["robin", "wren"])
    assert (rows.target, rows.labels.tolist(), rows.others["ring"]) == (
        "species",
        ["wren", None, "owl"],
        ["01", "02", "03"],
    )
    rows = read_new_rows(new.assign(species=["1.0", "NA", "3"]), prepare, classes=np.array([1, 2]))
    assert rows.labels.tolist() == [1, None, 3]
    assert read_new_rows(new.drop(columns="species"), prepare).labels is None


def test_a_last_row_of_totals_is_not_labelled(birds, file):
    prepare = Preprocessor().fit(read_dataset(birds, "species").X_train)
    birds = birds.drop(columns="species").iloc[:, ::-1]
    for mass, count in ((birds.mass_mg.sum(), 60), (birds.mass_mg[0], 61)):
        last = pd.DataFrame({"site": ["Total"], "mass_mg": [mass]})
        assert len(read_new_rows(file(pd.concat([birds, last])), prepare).X) == count
