"""A file's cells under their column names, before anything is decided about what they mean."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbench.cells.wording import listing
from mlbench.schema import UserError


@dataclass(frozen=True)
class Options:
    """How to read a file. ``expected`` are column names, which show where the header is.

    ``numeric``, given a table without rows, picks the columns whose spelling (007 or 7) need not be kept.
    """

    expected: tuple[str, ...] = ()
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    prefix: str = "dataset."  # how the user writes an option, for messages
    numeric: Callable[["Table"], Collection[str]] | None = None


@dataclass(frozen=True)
class Table:
    """Columns of numbers or strings, null where empty. ``block`` is an NPZ file's array of samples."""

    path: Path
    columns: dict[str, pa.ChunkedArray]
    has_header: bool = True
    separator: str | None = None
    decimal: str | None = None  # the mark in columns that the reader has converted
    block: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    categorical: Collection[str] = ()  # columns that the source itself declares to be categories
    index: Collection[str] = ()  # columns that were a DataFrame's index
    target: str | None = None  # the column that the source itself declares to hold the labels
    positions: np.ndarray | None = None  # of its rows in the file, once some have been left out

    def __len__(self) -> int:
        return len(self.block if self.block is not None else next(iter(self.columns.values()), ()))

    def only(self, rows: np.ndarray) -> Self:
        """The rows where the mask ``rows`` is true."""
        if rows.all():
            return self
        mask = pa.array(rows)
        columns = {name: cells.filter(mask) for name, cells in self.columns.items()}
        block = None if self.block is None else self.block[rows]
        positions = np.flatnonzero(rows) if self.positions is None else self.positions[rows]
        return replace(self, columns=columns, block=block, positions=positions)

    def head(self, rows: int) -> Self:
        columns = {name: cells[:rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, block=None)

    def place(self, name: str, row: int | np.integer) -> str:
        """A cell and where it is, to start a message with."""
        number = 1 + (row if self.positions is None else self.positions[row])
        cell = listing(["" if (value := self.columns[name][int(row)].as_py()) is None else value])
        return f"{cell!r} in {name}, data row {number:,} of {self.path.name},"

    def samples(self) -> np.ndarray:
        """``block`` with one sample a row."""
        assert self.block is not None
        rows = self.block.reshape(len(self), -1)
        if rows.dtype.kind == "f" and (infinite := np.isinf(rows).any(axis=1)).any():
            raise UserError(f"sample {infinite.argmax() + 1:,} of {self.path.name} holds infinity")
        return rows.astype(np.uint8) if rows.dtype == bool else rows

    def filled(self) -> np.ndarray:
        """How many cells of each row hold something."""
        count = np.full(len(self), len(self.columns) + (2 if self.block is not None else 0), np.int32)
        for cells in self.columns.values():
            if cells.null_count:
                count -= cells.is_null().to_numpy()
        return count

    def find(self, wanted: object, option: str) -> str:
        """The column that the user means by a name, or by a position from 0 (from the end if negative)."""
        names = [name for name in self.columns if name not in self.index]
        if found := self.match([str(wanted)]):
            return found[str(wanted)]
        while len(names) > 1 and names[-1] == unnamed(len(names) - 1) and self._is_empty(names[-1]):
            names.pop()  # left by a separator at the end of every row
        if re.fullmatch(r"-?[0-9]+", str(wanted)) and -len(names) <= int(str(wanted)) < len(names):
            return names[int(str(wanted))]
        raise UserError(f"{option}={wanted} is not a column of {self.path.name}. {self.offer()}")

    def _is_empty(self, name: str) -> bool:
        return 0 < self.columns[name].null_count == len(self)

    def match(self, wanted: list[str]) -> dict[str, str]:
        """The column for each name that has one. Letter case and spacing count only where they must."""
        if all(name in self.columns for name in wanted):
            return {name: name for name in wanted}
        loose: dict[str, list[str]] = {}
        for name in self.columns.keys() - set(wanted):
            loose.setdefault(loosely(name), []).append(name)
        found = {}
        for name in wanted:
            candidates = [name] if name in self.columns else loose.get(loosely(name), [])
            if len(candidates) > 1:
                raise UserError(f"in {self.path.name}, {name} could be any of {listing(sorted(candidates))}")
            if candidates:
                found[name] = candidates[0]
        return found

    def offer(self) -> str:
        if self.has_header:
            return f"Its columns are: {listing(self.columns, 40)}"
        return f"It has no header, and its columns are numbered 0 to {len(self.columns) - 1}"


def plain_table(path: Path, columns: dict[str, pa.ChunkedArray], **about: Any) -> Table:
    """A table of typed columns, as whole numbers, floats or strings. Any that cannot be are left out."""
    plain = {name: cells for name in columns if (cells := _plain(columns[name])) is not None}
    others = [name for name in columns if name not in plain]
    notes = [f"Left out, as they hold neither numbers nor text: {listing(others)}"] if others else []
    return Table(path, plain, notes=notes, **about)


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    kind = cells.type
    if isinstance(kind, pa.BaseExtensionType) or kind.num_fields or "binary" in str(kind):
        return None
    if pa.types.is_duration(kind):
        return pc.divide(cells.cast(pa.int64()), {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit])
    if pa.types.is_decimal(kind) or pa.types.is_float16(kind):
        return cells.cast(pa.float64())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells
    try:
        return cells.cast(pa.string())
    except pa.ArrowNotImplementedError:
        return None


def tidy(text: str) -> str:
    """Without stray or invisible spaces, and with accents written one way."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text)).split())


def loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", tidy(name).casefold())


def unnamed(position: int) -> str:
    return f"column_{position}"


def column_names(header: list[str], width: int) -> list[str]:
    """A distinct name for each of ``width`` columns."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position in range(width):
        name = base = (tidy(header[position]) if position < len(header) else "") or unnamed(position)
        while name in names:
            repeats[base] += 1
            name = f"{base} ({repeats[base] + 1})"
        names[name] = None
    return list(names)
