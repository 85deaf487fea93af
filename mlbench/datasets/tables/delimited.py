"""Reads CSV, TSV and their kin. The first lines show the layout, and Arrow then reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa

from mlbench.cells.numbers import is_number
from mlbench.cells.table import Options, Table, column_names, loosely
from mlbench.datasets.files import MAX_CELLS, check_size
from mlbench.datasets.tables.body import MAX_ROW_BYTES, SEPARATORS, check_quotes, parse_as_text, parse_quickly
from mlbench.datasets.tables.header import SAMPLE_CELLS, SAMPLE_ROWS, find_start

PIECE_BYTES = 1 << 16
QUOTED_OR_BARE = re.compile(rb'(?:"[^"]*")+|\S+')


def in_arrow(text: bytes) -> pa.Buffer:
    """A copy in Arrow's own memory. If its threads free Python's during exit, the process aborts."""
    stream = pa.BufferOutputStream()
    stream.write(text)
    return stream.getvalue()


def read_delimited(path: Path, data: pa.Buffer, options: Options) -> Table:
    head = data[:MAX_ROW_BYTES].to_pybytes()
    samples = {mark: _sample(head, mark) for mark in SEPARATORS if mark.encode() in head}
    regularity = {mark: _regularity(rows) for mark, (rows, _) in samples.items()}
    separator = max(regularity, key=regularity.__getitem__, default="\t")
    best = regularity.get(separator, 0)
    if _blanks_separate(head, options, best, separator):
        data = in_arrow(_blanks_as_tabs(data.to_pybytes()))
        head, samples, separator = data[:MAX_ROW_BYTES].to_pybytes(), {}, "\t"
    elif best < 0.3:
        separator = "\t"  # a single column
    rows, offsets = samples.get(separator) or _sample(head, separator)
    start = find_start(path, rows, options)
    header, width = _fit_header(start.names, rows[start.body :])
    lines = sum(piece.count(b"\n") for piece in _pieces(data)) if len(data) > MAX_CELLS else len(rows)
    check_size(path, lines, width)
    columns = dict.fromkeys(column_names(header, width), pa.chunked_array([], pa.string()))
    outline = Table(path, columns, bool(header), separator, notes=start.notes)
    body = data[offsets[start.body] :]
    is_quoted = any(b'"' in piece for piece in _pieces(body))
    table = None
    if options.numeric is not None:
        filled = max(2, *map(_filled_width, rows))
        numeric = options.numeric(replace(outline, columns=dict(islice(columns.items(), filled))))
        with suppress(pa.ArrowInvalid):  # something unlike the first rows, which is worth a closer look
            table = parse_quickly(outline, body, rows[start.body :], numeric, is_quoted)
    table = parse_as_text(outline, body) if table is None else table
    if is_quoted:
        check_quotes(table, ends_in_quote=data[-999:].to_pybytes().rstrip().endswith(b'"'))
    return replace(table, notes=start.notes + table.notes)


def _blanks_separate(head: bytes, options: Options, best: float, separator: str) -> bool:
    """Whether runs of blanks give a more regular table than ``separator``, whose regularity is ``best``."""
    if best > 0.99:
        return False
    rows = _sample(_blanks_as_tabs(b"\n".join(head.splitlines()[:SAMPLE_ROWS])), "\t")[0]
    if [loosely(" ".join(row)) for row in rows[:1]] == [loosely(name) for name in options.expected]:
        return False  # the header of a single column
    cells = [cell for row in rows[:100] for cell in row]
    is_plain = best < 0.3 or (separator in ",\t" and 2 * sum(map(is_number, cells)) > len(cells))
    return is_plain and _regularity(rows) > max(best, 0.8)


def _blanks_as_tabs(text: bytes) -> bytes:
    split = QUOTED_OR_BARE.findall if b'"' in text else bytes.split
    return b"\n".join(b"\t".join(split(line)) for line in text.splitlines())


def _pieces(data: pa.Buffer) -> Iterator[bytes]:
    return (data[at : at + PIECE_BYTES].to_pybytes() for at in range(0, len(data), PIECE_BYTES))


def _sample(head: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the byte at which each starts, with the end of the last."""
    consumed = 0

    def count(line: str) -> str:
        nonlocal consumed
        consumed += len(line.encode())
        return line.removeprefix("\ufeff")

    lines = map(count, io.TextIOWrapper(io.BytesIO(head), "utf-8", newline=""))
    rows, offsets, cells = [], [0], 0
    limit = csv.field_size_limit(MAX_ROW_BYTES)
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            rows.append(row)
            offsets.append(consumed)
            cells += len(row)
            if len(rows) >= SAMPLE_ROWS or (cells > SAMPLE_CELLS and len(rows) >= 20):
                break
            if consumed > MAX_ROW_BYTES // 2:
                break
    finally:
        csv.field_size_limit(limit)
    return rows, offsets


def _filled_width(row: list[str]) -> int:
    """Without the empty cells at its end."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest width above one."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max((count for width, count in widths.items() if width > 1), default=0) / max(1, widths.total())


def _fit_header(header: list[str], body: list[list[str]]) -> tuple[list[str], int]:
    """The header and the table's width: the header's, unless rows differ only by empty cells at the end."""
    widths = Counter(len(row) for row in body if len(row) > 1 and any(row))
    usual = widths.most_common(1)[0][0] if widths else len(header) or 1
    shared = min(usual, len(header))
    if not header or not any(
        any(row[shared:]) for row in [header, *body] if len(row) in (usual, len(header))
    ):
        return header, usual
    names = [row[0].strip() for row in body if len(row) == usual]
    are_names = len(set(names)) == len(names) > 2 and all(
        name.isdigit() or not is_number(name) for name in names
    )
    if usual == len(header) + 1 and are_names:
        return ["", *header], usual  # R writes no header cell above its row names
    return header, len(header)
