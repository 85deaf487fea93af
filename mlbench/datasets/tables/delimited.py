"""Reads CSV, TSV and their kin. The first lines show the layout; Arrow then reads the rest as strings."""

import csv
import io
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from mlbench.datasets.files import check_size
from mlbench.datasets.tables.header import SAMPLE_CELLS, SAMPLE_ROWS, find_start
from mlbench.datasets.tables.table import Options, Table, column_names
from mlbench.datasets.wording import counted, listing
from mlbench.schema import UserError

# In the order that settles a tie: a file with semicolons may have as regular a number of decimal commas.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
BLOCK_BYTES = 1 << 23  # also the longest row


def read_delimited(path: Path, options: Options) -> Table:
    try:
        text = path.read_text(options.encoding or "utf-8-sig")
    except LookupError:
        raise UserError(f"{options.prefix}encoding={options.encoding} is not a known encoding") from None
    except UnicodeError:
        raise UserError(
            f"{path} is not {options.encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its encoding, "
            f"such as {options.prefix}encoding=cp1252 or {options.prefix}encoding=utf-16"
        ) from None
    head = text[:BLOCK_BYTES]
    if "\0" in head:
        raise UserError(f"{path} holds NUL bytes, so it is not CSV text; if it is UTF-16, save it as UTF-8")
    samples = {separator: _sample(head, separator) for separator in SEPARATORS if separator in head}
    separator = max(samples, key=lambda separator: _regularity(samples[separator][0]), default="\t")
    if separator not in samples or _regularity(samples[separator][0]) < 0.3:
        separator = "\t"  # a single column
    rows, offsets = samples.get(separator) or _sample(head, separator)
    start = find_start(path, rows, options)
    width = _width(start.names, rows[start.body :])
    check_size(path, text.count("\n"), width)
    offset, is_quoted_to_end = offsets[start.body], text[-1000:].rstrip().endswith('"')
    skipped, data = len(head[:offset].encode()), text.encode()
    del text
    names = column_names(start.names, width)
    columns, remarks = _parse(path, pa.py_buffer(data)[skipped:], separator, names)
    if len(columns[-1]) and "\n" in (last := columns[-1][-1].as_py() or "") and not is_quoted_to_end:
        raise UserError(f"{path.name} has a quote that is never closed, before {listing([last])!r}")
    notes = [f"Skipped {counted(len(remarks), 'line')} of text: {listing(remarks, 1)}"] if remarks else []
    return Table(
        path, dict(zip(names, columns, strict=True)), bool(start.names), separator, None, start.notes + notes
    )


def _sample(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offset at which each starts, with the end of the last."""
    stream = io.StringIO(head)
    rows, offsets, cells = [], [0], 0
    limit = csv.field_size_limit(BLOCK_BYTES)
    try:
        for row in csv.reader(iter(stream.readline, ""), delimiter=separator, skipinitialspace=True):
            rows.append(row)
            offsets.append(stream.tell())
            cells += len(row)
            if len(rows) >= SAMPLE_ROWS or (cells > SAMPLE_CELLS and len(rows) >= 20):
                break
    finally:
        csv.field_size_limit(limit)
    return rows, offsets


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest width above one."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max((count for width, count in widths.items() if width > 1), default=0) / max(1, widths.total())


def _width(header: list[str], body: list[list[str]]) -> int:
    """The header's width, unless the rows differ from it only by empty cells at the end."""
    widths = Counter(len(row) for row in body if len(row) > 1 and any(row))
    usual = widths.most_common(1)[0][0] if widths else len(header) or 1
    shared = min(usual, len(header))
    only_padding = not any(header[shared:]) and not any(
        any(row[shared:]) for row in body if len(row) == usual
    )
    if header and usual == len(header) + 1 and not only_padding and _are_row_names(body):
        header.insert(0, "")  # R writes no header cell above its row names
    return usual if not header or only_padding else len(header)


def _are_row_names(body: list[list[str]]) -> bool:
    return len(body) > 2 and all(row[:1] == [str(number)] for number, row in enumerate(body, 1))


def _parse(
    path: Path, data: pa.Buffer, separator: str, names: list[str]
) -> tuple[list[pa.ChunkedArray], list[str]]:
    """The columns, and the lines of plain text among the rows. Any other ragged row is an error."""
    remarks: list[str] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def sort_out(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip(' \t\x1a\xa0"'):
            return "skip"
        if "\n" not in row.text and (row.actual_columns == 1 or row.text.startswith("# ")):
            remarks.append(row.text)
            return "skip"
        ragged.append(row)
        return "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data if data.size else b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=sort_out
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["", " "],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise UserError(f"{path} cannot be read as a table; is a quote never closed? ({error})") from None
        row = ragged[0]
        cause = (
            "a quote may be left open" if "\n" in row.text else f"it is separated by {SEPARATORS[separator]}"
        )
        raise UserError(
            f"data row {row.number:,} of {path.name} has {counted(row.actual_columns, 'cell')} where the "
            f"table has {counted(len(names), 'column')} ({cause}): {listing([row.text])!r}"
        ) from None
    return table.columns, remarks
