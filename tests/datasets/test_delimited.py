"""Text files as people save them: each gives the clean file's rows, or a message with the cause."""

import csv

import numpy as np
import pandas as pd
import pytest

from mlbench.datasets.user import read_dataset
from mlbench.schema import UserError


def text(frame, **style):
    return frame.to_csv(index=False, **style)


def insert(frame, at, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]]) + "\n"


def grouped(frame, mark):
    return frame.assign(mass_mg=[f"{mass:,.0f}".replace(",", mark) for mass in frame.mass_mg])


SAVED_AS = {
    "clean": text,
    "tabs": lambda f: text(f, sep="\t"),
    "spaces and quotes": lambda f: text(f, sep=" ", na_rep="NA"),
    "aligned": lambda f: text(f, sep="|", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC).replace("|", "  \t "),
    "other R row names": lambda f: f.set_axis(np.arange(60)[::-1] ** 3).to_csv(index_label=False),
    "worded R row names": lambda f: f.set_axis([f"r{i}" for i in range(60)]).to_csv(index_label=False),
    "bars": lambda f: text(f, sep="|"),
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "thousands commas": lambda f: text(grouped(f, ",")),
    "thousands points": lambda f: text(grouped(f, "."), sep=";", decimal=","),
    "thousands spaces": lambda f: text(grouped(f, "\xa0"), sep=";", decimal=","),
    "currency": lambda f: text(f.assign(mass_mg=[f"${mass:,.2f}" for mass in f.mass_mg])),
    "exponents": lambda f: text(f, float_format="%.8e"),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda f: "\ufeff" + text(f),
    "mark and quotes": lambda f: "\ufeff" + text(f, quoting=csv.QUOTE_ALL),
    "CRLF": lambda f: text(f, lineterminator="\r\n"),
    "CR": lambda f: text(f, lineterminator="\r"),
    "no last line end": lambda f: text(f).rstrip(),
    "spaces": lambda f: text(f, sep=";").replace(";", " ; "),
    "trailing separators": lambda f: text(f).replace("\n", ",\n"),
    "trailing separators below the header": lambda f: text(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "title": lambda f: "Birds of Côte, 2024\n\n" + text(f),
    "padded title": lambda f: "Species,,,\nExported,2024-05-01,,\n,,,\n" + text(f),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "empty rows": lambda f: insert(f, 9, "\n,,,\n  ") + ",,,\n\n",
    "comment": lambda f: insert(f, 9, "# checked, twice"),
    "footer": lambda f: text(f) + "\nSource: our survey\n",
    "padded footer": lambda f: text(f) + "Source: our survey,,,\n",
    "totals": lambda f: text(f) + "Total,4140.1,2700000,\n",
    "statistics": lambda f: text(f) + "Mean,69.1,450000,\nSD,71.5,250000,\n",
    "joined files": lambda f: text(f[:30]) + text(f[30:]),
    "header in capitals": lambda f: text(f.rename(columns=lambda name: f" {name.upper()} ")),
    "pandas index": lambda f: f.to_csv(),
    "R row names": lambda f: f.set_axis(range(1, 61)).to_csv(index_label=False),
    **{mark: lambda f, mark=mark: text(f, na_rep=mark) for mark in ("NA", "?", "n/a", "NaN", "NULL", "#N/A")},
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_gives_the_clean_files_rows(birds, read, assert_birds, how):
    assert_birds(read(SAVED_AS[how](birds)))


@pytest.mark.parametrize("target", [0, -4, "0"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_target_by_position_works_with_or_without_a_header(
    birds, read, assert_birds, target, header, style
):
    assert_birds(read("A title\n" + text(birds, header=header, **style), target))


def test_a_first_row_that_could_be_either_is_asked_about(birds, read):
    spectra = text(birds[["wing span", "mass_mg", "species"]].set_axis([400, 410, "kind"], axis=1))
    with pytest.raises(UserError, match=r"dataset\.header=true"):
        read(spectra, -1)
    assert [len(read(spectra, -1, header=header).y_train) for header in (True, False)] == [60, 61]
    assert read(spectra, "kind").feature_names == ("400", "410")


@pytest.mark.parametrize("mark, separator", [(",", ","), (",", ";"), (".", ";")])
def test_a_number_that_reads_two_ways_is_asked_about(birds, read, mark, separator):
    content = text(grouped(birds, mark)[["species", "mass_mg"]], sep=separator)
    with pytest.raises(UserError, match=r"in mass_mg, data row 1 .* dataset\.decimal=comma"):
        read(content)
    whole, fraction = ("point", "comma") if mark == "," else ("comma", "point")
    np.testing.assert_allclose(read(content, decimal=whole).X_train.mass_mg, birds.mass_mg)
    np.testing.assert_allclose(read(content, decimal=fraction).X_train.mass_mg, birds.mass_mg / 1000)


def test_signs_and_percentages(read):
    cells = ["−1.5", "(2.50)", "+3", "-$4", "5 $", ".5", "1'234.5", "-", "None"]
    data = read(pd.DataFrame({"species": ["a", "b", "c"] * 3, "x": cells}))
    np.testing.assert_array_equal(data.X_train.x, [-1.5, -2.5, 3, -4, 5, 0.5, 1234.5, np.nan, np.nan])
    data = read(pd.DataFrame({"species": ["a", "b"], "x": ["12%", "0.3"]}))
    assert data.X_train.x.tolist() == [0.12, 0.3]


@pytest.mark.parametrize("late, value", [("2.5", 2.5), (" NA ", np.nan), ('"1,234.5"', 1234.5)])
def test_a_late_cell_unlike_the_first_thousand_is_read(read, late, value):
    data = read("species,x\n" + "a,1\nb,2\n" * 700 + f"a,{late}\n")
    np.testing.assert_array_equal(data.X_train.x[-2:], [2, value])


@pytest.mark.parametrize(
    "line, cause",
    [
        ("wren,15.2", "data row 61 of data.csv has 2 cells where the table has 4"),
        ("wren,15,2,9000,Marsh", "has 5 cells"),
        ('wren,15.2,9000,"Marsh\nwren,15.2,9000,Marsh', "never closed"),
        ('"wren,15.2,9000,Marsh\nwren,15.2,9000,Marsh', "quote"),
        ("wren,about 15,9000,Marsh", "'about 15' in wing span, data row 61 of data.csv, is not a number"),
        ('wren,"15,2",9000,Marsh', "'15,2' in wing span"),
        ('"wren,15,9000,Marsh\nwren,16,9000,Marsh\nwren",17,9000,Marsh', "runs on over 2 more rows"),
        ('wren,15,9000,"Marsh\nwren,16,9000,Marsh"', "data row 61 of data.csv, runs on over 1 more row"),
        ("wren,15%,9000,Marsh", "is not in % as other cells are"),
        ("wren,15,$9000,Marsh\nwren,15,€9000,Marsh", "'€9000' in mass_mg, data row 62"),
        ("wren,inf,9000,Marsh", "infinite"),
        ("wren,1e999,9000,Marsh", "infinite"),
    ],
)
def test_a_bad_row_is_named(birds, read, line, cause):
    with pytest.raises(UserError, match=cause):
        read(insert(birds, 61, line))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(birds, read, assert_birds, encoding):
    with pytest.raises(UserError, match=r"dataset\.encoding="):
        read(text(birds).encode(encoding))
    assert_birds(read(text(birds).encode(encoding), encoding=encoding))


@pytest.mark.parametrize("content, cause", [("", "empty"), ("\n \n", "no rows"), ("species,x\n", "no rows")])
def test_a_file_without_rows(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


def test_a_path_with_spaces_commas_and_accents(birds, file, assert_birds):
    assert_birds(read_dataset(file(birds, "mes données, 2 (copie).CSV"), "species"))


def test_size_limits(birds, read, monkeypatch):
    with pytest.raises(UserError, match="100,000 columns"):
        read(("a," * 100_000 + "species\n") + "1," * 100_000 + "x\n")
    monkeypatch.setattr("mlbench.datasets.files.MAX_FILE_BYTES", 100)
    with pytest.raises(UserError, match="the limit is"):
        read(birds)


def test_random_damage_never_escapes_as_another_error(birds, read):
    rng, whole = np.random.default_rng(0), text(birds[15:25]).encode()
    pieces = [b'"', b",", b";", b"\n", b"\r", b"\t", b"\xff", b"\0", b"NA", b"1e400", b"-", b""]
    outcomes = set()
    for _ in range(150):
        content = whole
        for at in rng.integers(len(whole), size=rng.integers(1, 4)):
            content = content[:at] + pieces[rng.integers(len(pieces))] + content[at + rng.integers(9) :]
        try:
            data = read(content, ["species", 0][rng.integers(2)])
            outcomes.add(len(data.X_train) == len(data.y_train))
        except UserError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize("header", [True, False])
def test_a_class_given_as_the_target_does_not_make_its_row_the_header(birds, read, header):
    with pytest.raises(UserError, match="wren is not a column"):
        read(text(birds, header=header), "wren")


def test_a_target_named_like_one_of_its_classes(birds, read):
    assert len(read(birds.rename(columns={"species": "wren"}), "wren").y_train) == 60


def test_one_column_is_refused(birds, read):
    with pytest.raises(UserError, match="has one column: separate"):
        read(text(birds[["species", "mass_mg"]], sep=":"))


def test_text_with_line_breaks_and_commas_is_no_stray_quote(read):
    reviews = ["good, cheap\nand quick", "bad"] * 5
    assert (
        len(read(pd.DataFrame({"review": reviews, "species": ["a", "a", "b", "b", "b"] * 2})).y_train) == 10
    )


@pytest.mark.parametrize("header", [True, False])
def test_a_separator_at_the_end_of_each_row_is_no_last_column(read, header):
    rows = "".join(f"{i / 8},{i % 3}.5,{['007', '7'][i % 2]},\n" for i in range(12))
    assert read("a,b,species,\n" * header + rows, -1).y_train.tolist() == ["007", "7"] * 6
