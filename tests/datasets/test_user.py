"""What becomes of a table's labels and columns."""

import numpy as np
import pandas as pd
import pytest

from mlbench.datasets.identity import data_hash
from mlbench.datasets.tables.identifiers import numbers_the_rows
from mlbench.schema import UserError


def labelled(cells):
    return pd.DataFrame({"species": cells, "x": np.arange(len(cells)) / 16, "z": 0.5})


@pytest.mark.parametrize(
    "cells, labels",
    [
        (["1", "1.0", " 2", "+2", "NA", "None", ""], [1, 1, 2, 2]),
        (["1.000000000000000000e+00", "2.000000000000000000e+00"], [1, 2]),
        (["007", "7", "010"], ["007", "7", "010"]),
        (["1.1", "1.10", "2.5"], ["1.1", "1.10", "2.5"]),
        (["12345678901234567", "12345678901234568"], [12345678901234567, 12345678901234568]),
        (["None", "Mild", "Severe", "?", "NA"], ["None", "Mild", "Severe"]),
        (["NA", "EU", "AS"], ["NA", "EU", "AS"]),
        (["Na", "K", "Ca", "NA"], ["Na", "K", "Ca"]),
        (["M", "F", "NA"], ["M", "F"]),
        (["Yes", "Yes", "yes ", "YES.", "No", "No", "no"], ["Yes"] * 4 + ["No"] * 3),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["+", "-"], ["+", "-"]),
        (["café", "cafe\u0301", "thé"], ["café", "café", "thé"]),
    ],
)
def test_labels(read, cells, labels):
    assert read(labelled(cells * 3)).y_train.tolist() == labels * 3


def test_keep_takes_labels_as_written(read):
    cells = ["Yes", "yes", "NA"] * 3
    assert read(labelled(cells), keep="species").y_train.tolist() == cells
    assert any(
        "3 rows without a label (NA; dataset.keep=species" in note
        for note in read(labelled(["a", "b", "NA"] * 3)).notes
    )


@pytest.mark.parametrize(
    "cells, cause",
    [
        (np.linspace(0, 1, 50), "continuous"),
        (np.tile(np.arange(15) / 10, 20), "continuous"),
        (np.random.default_rng(0).normal(200, 9, 300).astype(int), "continuous"),
        ([f"bird {i}" for i in range(50)], "an ID or free text"),
        (["wren"] * 9, "1 distinct value"),
        ([""] * 9, "is empty"),
    ],
)
def test_a_target_without_classes_is_refused(read, cells, cause):
    with pytest.raises(UserError, match=cause):
        read(labelled(cells))


def test_many_numbered_classes_are_classes(read):
    assert len(set(read(labelled(np.arange(300) // 3)).y_train)) == 100
    assert len(set(read(labelled(np.arange(300) // 3 * 7 + 50), categorical="species").y_train)) == 100


@pytest.mark.parametrize("target", [None, "kind", 4])
def test_a_missing_target_lists_the_columns(birds, read, target):
    with pytest.raises(UserError, match="species, wing span, mass_mg, site"):
        read(birds, target)


def test_a_repeated_target_column_would_leak(birds, read):
    with pytest.raises(UserError, match="two columns named species"):
        read(birds[["species", "mass_mg", "species"]])


@pytest.mark.parametrize(
    "name, cells",
    [
        ("ring", [f"R{i}" for i in range(60)]),
        ("seen", pd.date_range("2024-01-01", periods=60)),
        ("BirdId", np.arange(60) * 37 % 101),
        ("nest_id", np.arange(60) // 3),
        ("sample", np.arange(60) * 3 + 1000),
        ("order", np.random.default_rng(0).permutation(60)),
        ("typed twice", np.r_[0:30, 29:59]),
        ("with a gap", np.r_[np.nan, 1:60]),
        ("thinned", np.random.default_rng(0).choice(90, 60, replace=False)),
        ("in batches", np.r_[1001:1031, 2001:2031][::-1]),
        ("Sample No.", np.random.default_rng(0).choice(10**6, 60, replace=False)),
        ("customerid", np.arange(60) * 37 % 11),
        ("species_code", np.arange(60) // 20),
        ("name", np.repeat(["WREN", "ROBIN", "GREY HERON"], 20)),
        ("nothing", np.nan),
        ("survey", "spring"),
    ],
)
def test_a_useless_column_is_left_out_and_said_so(birds, read, assert_birds, name, cells):
    data = read(birds.assign(**{name: cells}))
    assert_birds(data)
    assert any(note.startswith(f"Left out: {name} (") for note in data.notes)
    assert name in read(birds.assign(**{name: cells}), keep=[name]).feature_names


@pytest.mark.parametrize("name", ["acid", "humid", "COVID", "width"])
def test_a_name_that_ends_in_id_is_no_id(birds, read, name):
    assert name in read(birds.rename(columns={"mass_mg": name})).feature_names


@pytest.mark.parametrize(
    "name, cells",
    [
        ("index", np.arange(60) % 7 + 0.25),
        ("ID (mm)", np.arange(60) % 7 + 0.5),
        ("has_id", np.arange(60) % 2),
    ],
)
def test_measurements_and_flags_named_like_ids_are_used(birds, read, name, cells):
    assert name in read(birds.assign(**{name: cells})).feature_names


@pytest.mark.parametrize("rows", [12, 30, 200, 3000])
@pytest.mark.parametrize("spread", [0.5, 1, 2, 10, 1000])
def test_whole_measurements_are_not_taken_for_row_numbers(rows, spread):
    rng, top = np.random.default_rng(0), int(rows * spread)
    for _ in range(50):
        assert not numbers_the_rows("x", rng.integers(top, size=rows).astype(float))
        assert not numbers_the_rows("x", rng.normal(0, top / 4, rows).round())


def test_a_column_that_the_rows_are_sorted_by_is_asked_about(birds, read):
    birds = birds.sort_values("mass_mg")
    with pytest.raises(UserError, match=r"sorted by mass_mg.*dataset\.drop=mass_mg.*dataset\.keep=mass_mg"):
        read(birds)
    assert "mass_mg" in read(birds, keep="mass_mg").feature_names


def test_many_limits_among_measurements_are_not_taken_for_text(birds, read):
    lead = [f"<0.{i % 4 + 1}" if i % 3 == 0 else f"{i / 7:.2f}" for i in range(60)]
    with pytest.raises(UserError, match=r"'<0\.1' in lead, data row 1"):
        read(birds.assign(lead=lead))


def test_the_summary_names_what_could_flatter_the_scores(birds, read):
    birds = birds.assign(beak=np.repeat(list("abcdef"), 10), nest_id=np.arange(60) // 3)
    birds = pd.concat([birds, birds[:4]])
    assert read(birds).notes[-3:] == (
        "Enough alone to tell the class: beak; dataset.drop leaves one out",
        "Rows that share nest_id stay on one side of a split (20 groups); dataset.group=false overrules this",
        "Copies of an earlier row, kept on its side of a split: 4 rows",
    )


def test_drop_and_categorical(birds, read):
    data = read(birds.assign(zip=["01234", "1234", "99.0"] * 20), drop=["Wing_Span", 2], categorical="zip")
    assert data.feature_names == ("site", "zip") and data.X_train.zip[:3].tolist() == ["01234", "1234", "99"]
    with pytest.raises(UserError, match=r"dataset\.drop=wings is not a column"):
        read(birds, drop="wings")
    with pytest.raises(UserError, match="no column to learn from"):
        read(birds, drop=[1, 2, 3])


def test_numbers_with_a_unit_are_not_taken_for_text(birds, read):
    with pytest.raises(UserError, match="has a unit"):
        read(birds.assign(mass_mg=[f"{mass:.0f} mg" for mass in birds.mass_mg]))


def test_the_summary(birds, load_file):
    birds.loc[0, "species"] = "dodo"
    assert load_file(birds).notes == (
        "Read data.csv: 60 rows, 4 columns",
        "Target species, 4 classes: dodo (1), grey heron (20), robin (20), wren (19)",
        "Numbers (2): wing span, mass_mg",
        "Categories (1): site (3)",
        "Missing cells: wing span (2), site (1)",
        "Classes with no test row: dodo",
    )


def test_ids_count_the_rows_without_a_label(birds, load_file):
    birds.loc[[0, 30], "species"] = None
    data = load_file(birds)
    assert data.X_test.mass_mg.tolist() == birds.mass_mg[data.test_ids].tolist()
    assert data.X_train.mass_mg.tolist() == birds.mass_mg[data.train_ids].tolist()


def test_threads_on_a_long_table_change_nothing(birds, load_file, monkeypatch):
    short = load_file(birds)
    for module in ("cells.parallel", "datasets.splits"):
        monkeypatch.setattr(f"mlbench.{module}.MANY_ROWS", 1)
    long = load_file(birds)
    pd.testing.assert_frame_equal(long.X_train, short.X_train.reset_index(drop=True))
    assert long.X_train.attrs == short.X_train.attrs != {} and data_hash(long) == data_hash(short)


def test_a_test_file_is_matched_by_name(birds, file, load_file):
    test = birds[::7].assign(extra=1, species=lambda frame: frame.species.str.upper()).iloc[:, ::-1]
    path = file(test.rename(columns=str.title).to_csv(index=False, sep=";", decimal=","), "test.csv")
    data = load_file(birds, test_path=path)
    assert (
        data.y_train.tolist() == birds.species.tolist()
        and data.y_test.tolist() == birds.species[::7].tolist()
    )
    np.testing.assert_array_equal(data.X_test["wing span"], birds["wing span"][::7])


def test_training_labels_keep_their_spelling_whatever_the_test_file(birds, file, load_file):
    path = file(birds.assign(species=birds.species.str.upper()), "test.csv")
    assert set(load_file(birds[::7], test_path=path).y_test) == set(birds.species)


def test_a_test_file_that_does_not_fit(birds, file, load_file):
    with pytest.raises(UserError, match=r"test\.csv lacks columns that training had: site"):
        load_file(birds, test_path=file(birds.drop(columns="site"), "test.csv"))
    with pytest.raises(UserError, match=r"'heavy' in mass_mg, data row 1 of test\.csv"):
        load_file(birds, test_path=file(birds.assign(mass_mg="heavy"), "test.csv"))
    with pytest.raises(UserError, match="give only one"):
        load_file(birds, test_path=file(birds, "test.csv"), folds=3)


def test_groups(birds, file, load_file):
    birds["nest"] = [f"n{i // 4}" for i in range(60)]
    data = load_file(birds, group="nest")
    assert "nest" not in data.feature_names
    assert not set(birds.nest[data.train_ids]) & set(birds.nest[data.test_ids])
    with pytest.raises(UserError, match="both sides have n12"):
        load_file(birds[:50], group="nest", test_path=file(birds[50:], "test.csv"))
    birds.loc[5, "nest"] = None
    with pytest.raises(UserError, match="missing in 1 row"):
        load_file(birds, group="nest")
