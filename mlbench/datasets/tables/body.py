"""Parses the rows of a delimited file: quickly if they are regular, and otherwise as text, cell by cell."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mlbench.cells.numbers import BLANKS, MARKS, PATTERNS
from mlbench.cells.table import Table
from mlbench.cells.wording import counted, listing
from mlbench.schema import UserError

# In the order that settles a tie: a file with semicolons may have as regular a number of decimal commas.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
MAX_ROW_BYTES = 1 << 23
SAMPLE = 200
EMPTY = ["", " "]
BLANK_SPELLINGS = [
    *EMPTY,
    "NaN",
    *(spell(blank) for blank in BLANKS for spell in (str, str.upper, str.title)),
]
INTEGER = re.compile(r"-?[0-9]{1,18}")
DECIMAL = {
    style: re.compile(rf"-?[0-9]*[{mark}]?[0-9]+([eE][-+]?[0-9]+)?") for style, (mark, _) in MARKS.items()
}


def parse_quickly(
    outline: Table, body: pa.Buffer, sample: list[list[str]], numeric: Collection[str], is_quoted: bool
) -> Table:
    """Lets Arrow convert those of the columns ``numeric`` that ``sample`` shows to be plain numbers.

    Raises ArrowInvalid if the rest of the file differs.
    """
    sample = [row for row in sample[:SAMPLE] if len(row) == len(outline.columns)]
    kinds = {
        name: _kind(cells) for name, *cells in zip(outline.columns, *sample, strict=True) if name in numeric
    }
    styles = {kind for kind in kinds.values() if kind in MARKS}
    decimal = styles.pop() if len(styles) == 1 else None
    types = {"whole": pa.int64()} | ({decimal: pa.float64()} if decimal else {})
    block_size = max(1 << 20, min(MAX_ROW_BYTES, len(outline.columns) << 13))
    table = csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=list(outline.columns), block_size=block_size),
        csv.ParseOptions(delimiter=outline.separator, newlines_in_values=is_quoted),
        csv.ConvertOptions(
            column_types={name: types.get(kinds.get(name, ""), pa.string()) for name in outline.columns},
            null_values=BLANK_SPELLINGS,
            decimal_point=MARKS[decimal or "point"][0],
        ),
    )
    columns = dict(zip(outline.columns, map(_empty_as_null, table.columns), strict=True))
    return replace(outline, columns=columns, decimal=decimal, notes=[])


def _kind(cells: list[str]) -> str:
    """``whole``, or the decimal mark if the numbers can be read in only one way, or else ``text``."""
    cells = [cell for cell in cells if cell.lower() not in BLANKS]
    if cells and all(map(INTEGER.fullmatch, cells)):
        return "whole"
    for style, other in (("point", "comma"), ("comma", "point")):
        if all(map(DECIMAL[style].fullmatch, cells)) and not all(re.match(PATTERNS[other], c) for c in cells):
            return style
    return "text"


def _empty_as_null(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if cells.type != pa.string() or not len(cells) or pc.min(pc.binary_length(cells)).as_py() > 1:
        return cells
    return pc.if_else(pc.is_in(cells, pa.array(EMPTY)), pa.scalar(None, pa.string()), cells)


def parse_as_text(outline: Table, body: pa.Buffer) -> Table:
    """Skips lines of plain text among the rows. Any other ragged row is an error."""
    names, separator, file = list(outline.columns), outline.separator or "", outline.path.name
    remarks: list[str] = []
    ragged: list[csv.InvalidRow] = []

    def sort_out(row: csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip(' \t\x1a\xa0"'):
            return "skip"
        if "\n" not in row.text and (row.actual_columns == 1 or row.text.startswith("# ")):
            remarks.append(row.text)
            return "skip"
        ragged.append(row)
        return "error"

    if not body.size:
        return replace(outline, notes=[])
    str(body, "utf-8")  # raises UnicodeError, which Arrow would not pass on from sort_out
    try:
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=names, block_size=MAX_ROW_BYTES, use_threads=False),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=sort_out),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise UserError(f"{file} cannot be read as a table; is a quote never closed? ({error})") from None
        row = ragged[0]
        cause = "a quote may be left open" if "\n" in row.text else f"separated by {SEPARATORS[separator]}"
        raise UserError(
            f"data row {row.number:,} of {file} has {counted(row.actual_columns, 'cell')} where the table "
            f"has {counted(len(names), 'column')} ({cause}): {listing([row.text])!r}"
        ) from None
    notes = [f"Skipped {counted(len(remarks), 'line')} of text: {listing(remarks, 1)}"] if remarks else []
    return replace(
        outline, columns=dict(zip(names, map(_empty_as_null, table.columns), strict=True)), notes=notes
    )


def check_quotes(table: Table, ends_in_quote: bool) -> None:
    """A stray quote makes one cell of the rows up to the next one, or to the end. They keep their shape."""
    final = list(table.columns.values())[-1][-1:].to_pylist()
    if any(isinstance(cell, str) and "\n" in cell for cell in final) and not ends_in_quote:
        raise UserError(f"{table.path.name} has a quote that is never closed, before {listing(final)!r}")
    last = len(table.columns) - 1
    for position, (name, cells) in enumerate(table.columns.items()):
        if cells.type != pa.string():
            continue
        rows = np.flatnonzero(pc.match_substring(cells, "\n").fill_null(False).to_numpy())[:SAMPLE]
        shapes = [
            [line.count(table.separator) for line in cell.split("\n")]
            for cell in cells.take(rows).to_pylist()
        ]
        are_rows = all(shape == [last - position, *[last] * (len(shape) - 2), position] for shape in shapes)
        if shapes and are_rows and sum(shapes[0]) > 1:
            raise UserError(
                f"{table.place(name, rows[0])} runs on over {counted(len(shapes[0]) - 1, 'more row')}: "
                "remove the stray quote that starts it"
            )
