"""Reads one sheet of a spreadsheet, through calamine."""

import re
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook

from mlbench.cells.numbers import is_number
from mlbench.cells.table import Options, Table, column_names, loosely
from mlbench.cells.wording import listing
from mlbench.datasets.tables.header import MAX_TITLE_ROWS, SAMPLE_CELLS, SAMPLE_ROWS, find_start
from mlbench.schema import UserError

MAX_SHEET_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 2**31
FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]+)([0-9]+)"[^>]*(?<!/)>\s*<(?!/)')


def read_workbook(path: Path, options: Options) -> Table:
    if zipfile.is_zipfile(path):
        _check_size(path)
    with CalamineWorkbook.from_path(path) as book:
        sheet = _choose_sheet(path, book, options)
        notes = [f"Read the sheet {sheet.name}"] if len(book.sheet_names) > 1 else []
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges if _has_merged_cells(path) else ():
        if first >= top and 0 <= column - left < sheet.width:  # a cell merged downwards holds for each row
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    sample = rows[: min(SAMPLE_ROWS, 20 + SAMPLE_CELLS // max(1, sheet.width))]
    start = find_start(path, [list(map(_text, row)) for row in sample], options)
    names = column_names(start.names, sheet.width)
    columns = {name: _column([row[i] for row in rows[start.body :]]) for i, name in enumerate(names)}
    return Table(path, columns, bool(start.names), notes=notes + start.notes)


def _has_merged_cells(path: Path) -> bool:
    """Whether calamine can find them in this format. Asking it otherwise is an error."""
    return path.suffix.lower() != ".ods"


def _check_size(path: Path) -> None:
    """Calamine holds a sheet as a full grid, so its extent is checked first."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UserError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB; save it as CSV")
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = re.search(rb'dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"', member.read(4096))
            is_far = extent and _cells_up_to([extent.groups()]) > MAX_SHEET_CELLS  # perhaps only formatted
            if is_far and _cells_up_to(FILLED_CELL.findall(archive.read(name))) > MAX_SHEET_CELLS:
                raise UserError(f"{path} has a sheet of over {MAX_SHEET_CELLS:,} cells; save it as CSV")


def _cells_up_to(places: list[Any]) -> int:
    """The size of the grid that holds cells at these column letters and row numbers."""
    letters = max((column for column, _ in places), key=lambda column: (len(column), column), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in places), default=0)


def _choose_sheet(path: Path, book: CalamineWorkbook, options: Options) -> CalamineSheet:
    read = partial(book.get_sheet_by_name, load_merged_cells=_has_merged_cells(path))
    if options.sheet is not None:
        named = [name for name in book.sheet_names if loosely(name) == loosely(options.sheet)]
        if not named:
            raise UserError(f"{path.name} has no sheet {options.sheet}; it has {listing(book.sheet_names)}")
        return read(named[0])
    sheets = [sheet for sheet in map(read, book.sheet_names) if sheet.height]
    if not sheets:
        raise UserError(f"{path} has no rows")
    expected = set(map(loosely, options.expected))
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
    fits = [_fit(sheet, expected) if len(tables) > 1 else 0 for sheet in tables]
    fitting = [sheet for sheet, fit in zip(tables, fits, strict=True) if fit == max(fits)]
    if len(fitting) > 1:
        names = listing(sheet.name for sheet in fitting)
        raise UserError(
            f"{path.name} has several tables ({names}): choose one with {options.prefix}sheet=NAME"
        )
    return fitting[0]


def _fit(sheet: CalamineSheet, names: set[str]) -> int:
    """0 without the names, 1 if a row has them, and 2 if they also head columns of data.

    A sheet that describes the columns lists a name above other names, which are words and never repeat.
    """
    rows = [[loosely(_text(cell)) for cell in row] for row in sheet.to_python(nrows=SAMPLE_ROWS)]
    for number, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if names and names <= set(row):
            below = [cell for later in rows[number + 1 :] if (cell := later[row.index(min(names))])]
            return 2 if len(set(below)) < len(below) or any(map(is_number, below)) else 1
    return 0


def _text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _column(cells: list[Any]) -> pa.ChunkedArray:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else float(cell) for cell in cells]], pa.float64())
    return pa.chunked_array([[_text(cell).strip() or None for cell in cells]], pa.string())
