"""Decides which columns are numbers, categories or of no use, and reads other files' columns the same way."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbench.datasets.tables.numbers import BLANKS, HEAD, check_finite, read_numbers, strays
from mlbench.datasets.tables.table import Options, Table
from mlbench.datasets.wording import listing
from mlbench.schema import UserError

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|idx|row|row[\W_]?(no|num|number|names?)|#|no\.|"
    r"unnamed: [0-9]+|__index_level_[0-9]+__)|.*[a-z](Id|ID)"
)
WITH_UNIT = re.compile(r"\s*-?[0-9][0-9.,]*\s?([^\s0-9.,]{1,10})\s*")
FEW_VALUES = 20
FEW_NUMBERS = 10


@dataclass(frozen=True)
class Features:
    """``numbers`` are parsed, ``text`` names the categories, and ``left_out`` maps names to reasons."""

    numbers: dict[str, np.ndarray]
    text: list[str]
    left_out: dict[str, str]
    decimal: str | None


def choose_features(
    table: Table, names: list[str], rows: np.ndarray, keep: set[str], categorical: set[str], options: Options
) -> Features:
    """Sort the columns ``names``, judging by the rows where the mask ``rows`` is true."""
    left_out = {
        name: "named as an ID" for name in names if ID_NAME.fullmatch(name) and name not in keep | categorical
    }
    names = [name for name in names if name not in left_out]
    table = table.only(rows)
    parsed = read_numbers(table, [name for name in names if name not in categorical], options)
    numbers, text = {}, []
    for name in names:
        values = parsed.columns.get(name)
        if name in categorical:
            reason = None
        else:
            reason = _text_problem(table, name) if values is None else _number_problem(values)
        if reason and name not in keep:
            left_out[name] = reason
        elif values is None:
            text.append(name)
        else:
            check_finite(table, name, values)
            numbers[name] = values
    return Features(numbers, text, left_out, parsed.decimal)


def _number_problem(values: np.ndarray) -> str | None:
    """Whole numbers that only rise or fall, or are 1 to n in any order, number the rows."""
    if np.isnan(values[0]):
        return "empty" if np.isnan(values).all() else None
    if len(values) < FEW_NUMBERS or len(np.unique(values[:HEAD])) < len(values[:HEAD]):
        return None
    if not all(np.isfinite(part).all() and (part == part.round()).all() for part in (values[:HEAD], values)):
        return None
    steps = np.diff(values)
    is_run = np.ptp(values) == len(values) - 1 and len(np.unique(values)) == len(values)
    only_one_way = len(values) >= FEW_VALUES and ((steps > 0).all() or (steps < 0).all())
    return "a row number" if is_run or only_one_way else None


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
    if odd and (
        (is_rare and distinct - odd > FEW_NUMBERS) or (odd <= 2 and distinct - odd > FEW_NUMBERS / 2)
    ):
        raise UserError(
            f"{table.place(name, int(strays(cells)[0]))} is not a number like the rest of its column: "
            "correct or empty the cell, or name the column in dataset.categorical or dataset.drop"
        )
    if 2 * distinct > count and (distinct > FEW_VALUES or distinct == count > 3):
        return "an ID, date or free text"
    return None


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


def known_numbers(
    table: Table, names: list[str], options: Options, usual: str | None
) -> dict[str, np.ndarray]:
    """Columns that were numbers in training, and so must be here."""
    columns = read_numbers(table, names, options, usual).columns
    for name in names:
        if name not in columns:
            row = int(strays(table.columns[name])[0])
            raise UserError(f"{table.place(name, row)} is not a number, as that column was in training")
        check_finite(table, name, columns[name])
    return columns
