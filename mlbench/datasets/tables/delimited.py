"""Reads CSV, TSV and their kin. The first lines show the layout, and Arrow then reads the rest."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from mlbench.datasets.files import MAX_CELLS, check_size
from mlbench.datasets.tables.body import MAX_ROW_BYTES, SEPARATORS, check_quotes, parse_as_text, parse_quickly
from mlbench.datasets.tables.header import SAMPLE_CELLS, SAMPLE_ROWS, find_start
from mlbench.datasets.tables.table import Options, Table, column_names
from mlbench.schema import UserError

PIECE_BYTES = 1 << 16


def read_delimited(path: Path, options: Options) -> Table:
    try:
        return _read(path, _utf8(path, options), options)
    except UnicodeError:
        raise UserError(
            f"{path} is not {options.encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its encoding, "
            f"such as {options.prefix}encoding=cp1252 or {options.prefix}encoding=utf-16"
        ) from None


def _utf8(path: Path, options: Options) -> pa.Buffer:
    """The text in Arrow's own memory. If its threads free Python's during exit, the process aborts."""
    if options.encoding is None:
        with pa.memory_map(str(path)) as file:
            return file.read_buffer()
    stream = pa.BufferOutputStream()
    try:
        stream.write(path.read_text(str(options.encoding)).encode())
    except LookupError:
        raise UserError(f"{options.prefix}encoding={options.encoding} is not a known encoding") from None
    return stream.getvalue()


def _read(path: Path, data: pa.Buffer, options: Options) -> Table:
    head = data[:MAX_ROW_BYTES].to_pybytes()
    samples = {mark: _sample(head, mark) for mark in SEPARATORS if mark.encode() in head}
    separator = max(samples, key=lambda mark: _regularity(samples[mark][0]), default="\t")
    if separator not in samples or _regularity(samples[separator][0]) < 0.3:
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
        numeric = options.numeric(outline)
        with suppress(pa.ArrowInvalid):  # something unlike the first rows, which is worth a closer look
            table = parse_quickly(outline, body, rows[start.body :], numeric, is_quoted)
    table = parse_as_text(outline, body) if table is None else table
    if is_quoted:
        check_quotes(table, ends_in_quote=data[-999:].to_pybytes().rstrip().endswith(b'"'))
    return replace(table, notes=start.notes + table.notes)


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
    are_numbered = len(body) > 2 and all(row[:1] == [str(number)] for number, row in enumerate(body, 1))
    if usual == len(header) + 1 and are_numbered:
        return ["", *header], usual  # R writes no header cell above its row names
    return header, len(header)
