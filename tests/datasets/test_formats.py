"""Parquet, xlsx and NPZ."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from mlbench.datasets.user import read_dataset
from mlbench.schema import UserError

PICTURES = np.random.default_rng(0).integers(17, size=(30, 4, 5))
DIGITS = np.arange(30) % 3


def test_parquet(birds, tmp_path, assert_birds):
    frame = birds.astype({"site": "category", "mass_mg": "Int64"}).assign(tags=[[1, 2]] * 60)
    frame.set_axis(np.arange(60)[::-1] ** 2).to_parquet(tmp_path / "a.parquet")
    data = read_dataset(tmp_path / "a.parquet", "species")
    assert_birds(data)
    assert any("tags" in note for note in data.notes)


def test_parquet_whose_pandas_metadata_lacks_keys(birds, tmp_path, assert_birds):
    table = pa.table(birds).replace_schema_metadata({"pandas": '{"columns": [{"name": "site"}]}'})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert_birds(read_dataset(tmp_path / "a.parquet", "species"))


def test_xlsx_with_a_title_an_offset_and_a_sheet_of_notes(birds, tmp_path, assert_birds):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"term": ["species"], "meaning": ["the label"]})[["meaning"]].to_excel(
            book, sheet_name="Notes"
        )
        birds.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1, na_rep="NA")
        book.sheets["Data"]["B1"] = "Our birds"
    assert_birds(read_dataset(tmp_path / "a.xlsx", "species"))


def test_xlsx_with_two_tables_needs_a_choice(birds, tmp_path, assert_birds):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        birds[::2].to_excel(book, sheet_name="2023", index=False)
        birds.to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(UserError, match=r"several tables \(2023, 2024\)"):
        read_dataset(tmp_path / "a.xlsx", "species")
    assert_birds(read_dataset(tmp_path / "a.xlsx", "species", sheet=2024))


def test_xlsx_labels_merged_down_their_rows(birds, tmp_path, assert_birds):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        birds.to_excel(book, index=False)
        for first in (2, 22, 42):
            book.sheets["Sheet1"].merge_cells(f"A{first}:A{first + 19}")
    assert_birds(read_dataset(tmp_path / "a.xlsx", "species"))


def test_ods(birds, tmp_path, assert_birds):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        number = "" if pd.isna(value) else f'office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {number}/>"

    lines = [birds.columns, *birds.to_numpy().tolist()]
    rows = "".join(f"<table:table-row>{''.join(map(cell, line))}</table:table-row>" for line in lines)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Birds">{rows}</table:table>')
    assert_birds(read_dataset(tmp_path / "a.ods", "species"))


def test_a_sheet_with_one_far_cell_is_refused_before_it_fills_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="50,000,000 cells"):
        read_dataset(tmp_path / "a.xlsx", 0)


def test_npz_of_columns(birds, tmp_path, assert_birds):
    columns = {
        name: np.array(cells.fillna("").tolist() if cells.dtype == "str" else cells)
        for name, cells in birds.items()
    }
    np.savez(tmp_path / "a.npz", **columns)
    assert_birds(read_dataset(tmp_path / "a.npz", "species"))


@pytest.mark.parametrize("labels", [DIGITS, DIGITS.astype(float), DIGITS[:, None], DIGITS.astype("S1")])
def test_npz_of_pictures(tmp_path, labels):
    np.savez_compressed(tmp_path / "a.npz", X=PICTURES, y=labels, class_names=["a", "b", "c"])
    data = read_dataset(tmp_path / "a.npz")
    assert (data.image_shape, data.X_train.dtype, data.y_train.tolist()) == (
        (4, 5),
        np.uint8,
        DIGITS.tolist(),
    )
    assert np.array_equal(data.X_train, PICTURES.reshape(30, 20))


def test_npz_with_its_own_split(tmp_path):
    X = PICTURES.reshape(30, 20) / 7
    np.savez(tmp_path / "a.npz", x_train=X[:21], y_train=DIGITS[:21], x_test=X[21:], y_test=DIGITS[21:])
    for target in (None, "y", "y_train"):
        data = read_dataset(tmp_path / "a.npz", target)
        assert np.array_equal(data.X_test, X[21:]) and len(data.y_train) == 21 and data.image_shape is None


@pytest.mark.parametrize(
    "arrays, cause",
    [
        ({"X": PICTURES, "y": DIGITS.astype(object)}, "never pickled"),
        ({"X": PICTURES, "y": DIGITS[:-1]}, "should have 30 rows"),
        ({"X": PICTURES, "y": np.eye(3)[DIGITS]}, "labels must be 1-D"),
        ({"X": np.where(PICTURES > 15, np.inf, 0), "y": DIGITS}, "infinity"),
        ({"X": np.where(PICTURES > 15, np.nan, 0), "y": DIGITS}, "missing pixels"),
        ({"X": PICTURES}, "no array of labels"),
        ({}, "no rows"),
    ],
)
def test_a_bad_npz_is_explained(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(UserError, match=cause):
        read_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize("rows, cause", [(10**13, "too large"), (10**8, "shorter than its header")])
def test_an_npz_header_cannot_claim_memory(tmp_path, rows, cause):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (rows, 2)})
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(UserError, match=cause):
        read_dataset(tmp_path / "a.npz")


def test_an_npz_with_an_unfinished_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", b"\x93NUMPY\x01\x00\x04\x00{'a'")
    with pytest.raises(UserError, match="cannot be read"):
        read_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npz", "json"])
def test_a_file_that_is_not_what_its_name_says(birds, file, suffix):
    with pytest.raises(UserError, match=f"a.{suffix}"):
        read_dataset(file(birds, f"a.{suffix}"), "species")


def test_pixels_in_a_table_are_bytes_with_the_training_rows_bounds(load_file):
    frame = pd.DataFrame(PICTURES.reshape(30, 20)).add_prefix("p").assign(species=DIGITS, id=range(30))
    tested = load_file(frame, image_shape=[4, 5]).test_ids
    frame.iloc[tested[0], 0] = 200
    data = load_file(frame, image_shape=[4, 5])
    assert (data.X_train.dtype, data.bounds, data.image_shape, data.X_test[0, 0]) == (
        np.uint8,
        (0, 16),
        (4, 5),
        200,
    )
    with pytest.raises(UserError, match="makes 25 pixels, but a row has 20"):
        load_file(frame, image_shape=[5, 5])


def test_pictures_with_their_channels_first(tmp_path):
    pictures = np.random.default_rng(0).integers(256, size=(6, 8, 7, 3), dtype=np.uint8)
    np.savez(tmp_path / "torch.npz", X=pictures.transpose(0, 3, 1, 2), y=np.arange(6) % 2)
    data = read_dataset(str(tmp_path / "torch.npz"))
    assert data.image_shape == (8, 7, 3) and np.array_equal(data.X_train, pictures.reshape(6, -1))


def test_the_index_that_pandas_writes_is_no_pixel(read):
    pixels = np.random.default_rng(0).integers(256, size=(12, 16))
    content = pd.DataFrame(pixels).assign(species=np.arange(12) % 2).to_csv()
    assert np.array_equal(read(content, image_shape=[4, 4]).X_train, pixels)


def test_parquet_says_what_is_an_index_a_category_or_neither(birds, tmp_path):
    birds = birds.assign(plot=pd.Categorical([10, 20] * 30), span=pd.interval_range(0, 60))
    table = pa.table(birds.set_axis(pd.Index(np.arange(60) ** 3 % 9973, name="specimen")))
    table = table.append_column("key", pa.array([bytes([i] * 16) for i in range(60)], pa.uuid()))
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    data = read_dataset(tmp_path / "a.parquet", "species")
    assert data.feature_names == ("wing span", "mass_mg", "site", "plot")
    assert data.X_train["plot"].dtype == "category" and data.notes[1].endswith("span, key")


def test_xlsx_with_far_formatting_and_a_sheet_that_describes_the_columns(birds, tmp_path, assert_birds):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"column": list(birds), "about": "see the paper"}).to_excel(book, sheet_name="About")
        birds.to_excel(book, sheet_name="Data", index=False)
        book.sheets["Data"]["AZ1048576"].number_format = "0.0"
    assert_birds(read_dataset(tmp_path / "a.xlsx", "species"))
