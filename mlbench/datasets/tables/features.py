"""Decides which columns are numbers, categories or of no use, and reads other files' columns the same way."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbench.datasets.parallel import parallel_map
from mlbench.datasets.tables.identifiers import ID_NAME, numbers_the_rows, only_rise_or_fall
from mlbench.datasets.tables.numbers import BLANKS, HEAD, read_numbers, strays
from mlbench.datasets.tables.table import Options, Table
from mlbench.datasets.wording import listing
from mlbench.schema import UserError

WITH_UNIT = re.compile(r"\s*-?[0-9][0-9.,]*\s?([^\s0-9.,]{1,10})\s*")
MEASURED = r"^\s*([<>≤≥~]=?\s?[0-9.,]+|-?[0-9]*[.,][0-9]+)\s*$"
FRACTION = re.compile(r"-?[0-9]*[.,][0-9]*[1-9]0*")
FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n"}
NAMED_ID = "named as an ID"
FEW_VALUES = 20
FEW_NUMBERS = 10


@dataclass(frozen=True)
class Features:
    """``numbers`` are parsed, ``text`` names the categories, and ``left_out`` maps names to reasons."""

    numbers: dict[str, np.ndarray]
    text: list[str]
    left_out: dict[str, str]
    decimal: str | None
    telling: list[str] = field(default_factory=list)  # used, though each alone gives the class


def choose_features(
    table: Table, names: list[str], rows: np.ndarray, keep: set[str], categorical: set[str], options: Options
) -> Features:
    """Sort the columns ``names``, judging by the rows where the mask ``rows`` is true."""
    table = table.only(rows)
    guessed = [name for name in names if name not in categorical]
    left_out = {name: NAMED_ID for name in guessed if name not in keep and _is_named_id(table, name)}
    guessed = [name for name in guessed if name not in left_out]
    parsed = read_numbers(table, guessed, options)

    def problem(name: str) -> str | None:
        if name not in parsed.columns:
            return _text_problem(table, name)  # even if kept: a stray word must not make numbers categories
        return None if name in keep else _number_problem(name, parsed.columns[name])

    reasons = zip(guessed, parallel_map(problem, guessed, len(table)), strict=True)
    left_out |= {name: reason for name, reason in reasons if reason and name not in keep}
    numbers = {name: values for name, values in parsed.columns.items() if name not in left_out}
    text = [name for name in names if name not in numbers and name not in left_out]
    return Features(numbers, text, left_out, parsed.decimal)


def _is_named_id(table: Table, name: str) -> bool:
    """Flags, such as has_id, are no IDs; nor are fractions under a name such as index or ID (mm)."""
    if not ID_NAME.fullmatch(name):
        return False
    cells = table.columns[name].drop_null()
    sample = cells.take(np.arange(0, len(cells), len(cells) // HEAD + 1)).cast(pa.string()).to_pylist()
    distinct = {cell.strip().lower() for cell in sample} - BLANKS
    if len(distinct) == 2 and distinct <= FLAGS:
        return False
    fractions = sum(bool(FRACTION.fullmatch(cell)) for cell in distinct)
    return name.lower().endswith("id") or 2 * fractions <= len(distinct)


def _number_problem(name: str, values: np.ndarray) -> str | None:
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty"
    if numbers_the_rows(name, values):
        return "a row number"
    if only_rise_or_fall(values):
        raise UserError(
            f"the rows are sorted by {name}, which never repeats. If it is an ID, set dataset.drop={name}; "
            f"if it is a measurement, set dataset.keep={name}"
        )
    return None


def _text_problem(table: Table, name: str) -> str | None:
    cells = table.columns[name]
    tally = pc.value_counts(cells.drop_null())
    values, counts = pa.chunked_array([tally.field(0)]), tally.field(1).to_numpy()
    count, distinct = counts.sum(), len(counts)
    if distinct == 1 and not cells.null_count:
        return "the same in every row"
    if distinct > FEW_NUMBERS and _share_a_unit(cells):
        raise UserError(
            f"{table.place(name, cells.is_valid().index(True).as_py())} has a unit, as has the rest of its "
            "column: move the unit to the header, or name the column in dataset.categorical or dataset.drop"
        )
    found = strays(values)
    odd, is_rare = len(found), 10 * counts[found].sum() <= count
    has_many_numbers = distinct - odd > FEW_NUMBERS
    if odd and (
        (has_many_numbers and (is_rare or _are_measured(values[:HEAD])))
        or (odd <= 2 and distinct - odd > FEW_NUMBERS / 2)
    ):
        raise UserError(
            f"{table.place(name, int(strays(cells)[0]))} is not a number like the rest of its column: "
            "correct or empty the cell, or name the column in dataset.categorical or dataset.drop"
        )
    if 2 * distinct > count and (distinct > FEW_VALUES or distinct == count > 3):
        return "an ID, date or free text"
    return None


def _are_measured(values: pa.ChunkedArray) -> bool:
    """Fractions or limits, such as <0.5, unlike codes of which some happen to be digits."""
    return 2 * pc.sum(pc.match_substring_regex(values, MEASURED)).as_py() > len(values)


def _share_a_unit(cells: pa.ChunkedArray) -> bool:
    sample = [cell for cell in cells.drop_null()[:HEAD].to_pylist() if cell.strip().lower() not in BLANKS]
    units = [found[1] for cell in sample if (found := WITH_UNIT.fullmatch(cell))]
    return 10 * len(units) > 9 * len(sample) and len(set(units)) <= 3


def matching_columns(table: Table, names: list[str]) -> Table:
    """The columns ``names`` of another file, under those names."""
    found = table.match(names)
    if absent := [name for name in names if name not in found]:
        raise UserError(
            f"{table.path.name} lacks columns that training had: {listing(absent)}. {table.offer()}"
        )
    return replace(table, columns={name: table.columns[found[name]] for name in names})


def layout_of(table: Table, features: Features, target: str) -> dict[str, Any]:
    """How the training file is written, which other files are read by. Saved models hold it."""
    return {
        "header": table.has_header,
        "separator": table.separator,
        "decimal": features.decimal,
        "percent": [name for name in features.numbers if _has_percent(table.columns[name])],
        "width": len(table.columns),
        "target": list(table.columns).index(target),
    }


def _has_percent(cells: pa.ChunkedArray) -> bool:
    return cells.type == pa.string() and bool(pc.any(pc.match_substring(cells, "%")).as_py())


def known_numbers(
    table: Table, names: list[str], options: Options, layout: dict[str, Any]
) -> dict[str, np.ndarray]:
    """Columns that were numbers in training, and so must be here."""
    usual = layout.get("decimal") if layout.get("separator") == table.separator else None
    columns = read_numbers(table, names, options, usual).columns
    percent = set(layout.get("percent", ()))
    for name in names:
        if name not in columns:
            row = int(strays(table.columns[name])[0])
            raise UserError(f"{table.place(name, row)} is not a number, as that column was in training")
        if name in percent and not _has_percent(table.columns[name]):
            large = np.abs(columns[name]) > 1  # a spreadsheet stores 12% as 0.12
            if 2 * large.sum() > np.isfinite(columns[name]).sum():
                raise UserError(f"{table.place(name, large.argmax())} lacks the % that it had in training")
    return columns
