"""Decides which columns are numbers, categories, free text or of no use."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbench.cells.numbers import BLANKS, HEAD, Numbers, is_number, read_numbers, strays
from mlbench.cells.parallel import parallel_map
from mlbench.cells.table import Options, Table
from mlbench.datasets.tables.dates import IS_CLOCK, date_evidence, is_date_text, sample_of
from mlbench.datasets.tables.identifiers import (
    CODE_NAME,
    is_named_id,
    names_kinds,
    numbers_the_rows,
    only_rise_or_fall,
    rise_by_class,
)
from mlbench.schema import UserError

WITH_UNIT = re.compile(r"\s*-?[0-9][0-9.,]*\s?([^\s0-9.,]{1,10})\s*")
MEASURED = r"^\s*([<>≤≥~]=?\s?[0-9.,]+|-?[0-9]*[.,][0-9]+)\s*$"
# Chinese, Japanese and Thai have no spaces, so there two letters count as a word.
WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{2}|(?<!\S)\W*[^\W\d]\S*")
LEVEL = re.compile(r"\s*([<>≤≥]?=?\d\d?\+?|[A-Z]{1,2}|\?|)\s*")
MOST_LEVELS = 30
FEW_VALUES = 20
FEW_NUMBERS = 10
MANY_VALUES = 100

ID, INDEX, DATE, TEXT = "an ID", "the index", "a date", "free text"
ROW_NUMBER, TARGET_AGAIN = "a row number", "the target again"


@dataclass(frozen=True)
class Roles:
    """The columns that the user named, by their ``dataset.*`` key."""

    group: list[str]
    time: list[str]
    drop: list[str]
    keep: list[str]
    categorical: list[str]
    text: list[str]

    @property
    def used(self) -> set[str]:
        return {*self.keep, *self.categorical, *self.text}


@dataclass
class Features:
    """``numbers`` are parsed, and ``left_out`` maps names to reasons."""

    numbers: dict[str, np.ndarray]
    categories: list[str]
    text: list[str]
    left_out: dict[str, str]
    decimal: str | None
    doubtful: list[str]  # numbers that could be dates
    telling: list[str] = field(default_factory=list)  # used, though each alone gives the class
    trait: str | None = None  # used, and tells subjects apart


def choose_features(
    table: Table, names: list[str], classes: np.ndarray, roles: Roles, options: Options
) -> Features:
    keep, declared = set(roles.keep), {*roles.categorical, *roles.text}
    guessed = [name for name in names if name not in declared]
    kinds = {name: kind for name in guessed if name not in keep and (kind := _kind_by_sight(table, name))}
    guessed = [name for name in guessed if name not in kinds]
    coded = {*table.categorical, *(name for name in guessed if names_kinds(name) and name not in keep)}
    parsed = read_numbers(table, [name for name in guessed if name not in coded], options)
    numbers = _with_one_decimal_mark(table, parsed, keep, options)

    def kind_of(name: str) -> str | None:
        if name in numbers:
            return None if name in keep else _number_kind(name, numbers[name], classes)
        if name in parsed.columns or name in coded:
            return None
        kind = _text_kind(table, name)  # even if kept: a stray word must not make numbers categories
        return kind if kind == TEXT or name not in keep else None

    found = zip(guessed, parallel_map(kind_of, guessed, len(table)), strict=True)
    kinds |= {name: kind for name, kind in found if kind} | dict.fromkeys(roles.text, TEXT)
    numbers = {name: values for name, values in numbers.items() if name not in kinds}
    return Features(
        numbers,
        categories=[name for name in names if name not in numbers and name not in kinds],
        text=[name for name in names if kinds.get(name) == TEXT],
        left_out={name: kinds[name] for name in names if kinds.get(name, TEXT) != TEXT},
        decimal=parsed.decimal,
        doubtful=[name for name in numbers if name not in keep and date_evidence(name, numbers[name])],
    )


def _kind_by_sight(table: Table, name: str) -> str | None:
    cells = table.columns[name]
    if cells.null_count == len(cells):
        return "empty"
    if cells.null_count == len(cells) - 1 >= FEW_NUMBERS:
        return "empty but for one cell"
    if is_date_text(cells):
        return DATE
    if name in table.index:
        return INDEX
    return ID if is_named_id(table, name) and _words_a_cell(cells) < 3 and not _are_phrases(cells) else None


def _with_one_decimal_mark(
    table: Table, parsed: Numbers, keep: set[str], options: Options
) -> dict[str, np.ndarray]:
    """Beside decimal points, 1,2 is rather a list of answers than a number."""
    for name in set(parsed.other_mark) - keep:
        if len(table.columns[name].unique()) > 2 * FEW_VALUES:
            row = np.flatnonzero(np.nan_to_num(parsed.columns[name]) % 1)
            raise UserError(
                f"{table.place(name, row[0] if len(row) else 0)} has the other decimal mark: "
                f"set {options.prefix}keep={name} if it holds numbers, or {options.prefix}categorical={name}"
            )
    return {
        name: values
        for name, values in parsed.columns.items()
        if name not in parsed.other_mark or name in keep
    }


def _number_kind(name: str, values: np.ndarray, classes: np.ndarray) -> str | None:
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty"
    if date_evidence(name, values) == "sure":
        return DATE
    if numbers_the_rows(name, values):
        return ROW_NUMBER
    if only_rise_or_fall(values) or rise_by_class(values, classes):
        raise UserError(
            f"the rows are sorted by {name}, which hardly repeats. If it is an ID, set dataset.drop={name}; "
            f"if it is a measurement, set dataset.keep={name}; if it is a time, set dataset.time={name}"
        )
    return None


def _text_kind(table: Table, name: str) -> str | None:
    """None for categories."""
    cells = table.columns[name]
    tally = pc.value_counts(cells.drop_null())
    values, counts = pa.chunked_array([tally.field(0)]), tally.field(1).to_numpy()
    count, distinct = counts.sum(), len(counts)
    if distinct == 1 and not cells.null_count:
        return "the same in every row"
    words = _words_a_cell(values) if distinct > 3 else 0
    mostly_distinct = 2 * distinct > count and (distinct > FEW_VALUES or distinct == count > 3)
    if words >= 3 and (mostly_distinct or (distinct > FEW_NUMBERS and 5 * distinct > count)):
        return TEXT
    if words >= 6 and distinct > MANY_VALUES:
        return TEXT
    _refuse_spoiled_numbers(table, name, values, counts)
    are_codes = distinct > MANY_VALUES and FEW_VALUES * distinct > count and _all_have_digits(values)
    are_codes = are_codes and not CODE_NAME.search(name)
    if (mostly_distinct or are_codes) and is_date_text(values, IS_CLOCK):
        return "a time of day"
    if mostly_distinct and words >= 1.5 and not _all_have_digits(values):
        return TEXT if words > 2 or _are_phrases(values) else ID
    return ID if mostly_distinct or are_codes else None


def _refuse_spoiled_numbers(table: Table, name: str, values: pa.ChunkedArray, counts: np.ndarray) -> None:
    cells, distinct = table.columns[name], len(counts)
    if distinct > FEW_NUMBERS and _share_a_unit(cells):
        raise UserError(
            f"{table.place(name, cells.is_valid().index(True).as_py())} has a unit, as has the rest of its "
            "column: move the unit to the header, or name the column in dataset.categorical or dataset.drop"
        )
    if not any(map(is_number, sample_of(values, HEAD))):
        return
    found = strays(values)
    if _are_levels(values, counts, found):
        return
    odd, is_rare = len(found), 10 * counts[found].sum() <= counts.sum()
    has_many_numbers = distinct - odd > FEW_NUMBERS
    if odd and (
        (has_many_numbers and (is_rare or _are_measured(values[:HEAD])))
        or (odd <= 2 and distinct - odd > FEW_NUMBERS / 2)
    ):
        raise UserError(
            f"{table.place(name, int(strays(cells)[0]))} is not a number like the rest of its column: "
            "correct or empty the cell, or name the column in dataset.categorical or dataset.drop"
        )


def _are_levels(values: pa.ChunkedArray, counts: np.ndarray, odd: np.ndarray) -> bool:
    """A few small whole numbers beside codes that recur: 0 to 7+, K to 12, or chromosomes with X and Y."""
    if len(counts) > MOST_LEVELS or not all(LEVEL.fullmatch(value) for value in values.to_pylist()):
        return False
    return bool((counts[odd] >= max(3, np.median(counts) / 10)).all())


def _words_a_cell(cells: pa.ChunkedArray) -> float:
    sample = sample_of(cells) if cells.type == pa.string() else []
    return sum(len(WORD.findall(cell[:1000])) for cell in sample) / max(1, len(sample))


def _are_phrases(cells: pa.ChunkedArray) -> bool:
    """Short text, such as subject lines. Unlike people's names, it has later words in lower case."""
    sample = sample_of(cells) if cells.type == pa.string() else []
    return 2 * sum(
        any(word.isalpha() and word.islower() for word in cell.split()[1:]) for cell in sample
    ) > len(sample)


def _all_have_digits(values: pa.ChunkedArray) -> bool:
    return all(re.search("[0-9]", value) for value in sample_of(values))


def _are_measured(values: pa.ChunkedArray) -> bool:
    """Fractions or limits, such as <0.5, unlike codes of which some happen to be digits."""
    return 2 * pc.sum(pc.match_substring_regex(values, MEASURED)).as_py() > len(values)


def _share_a_unit(cells: pa.ChunkedArray) -> bool:
    sample = [cell for cell in cells.drop_null()[:HEAD].to_pylist() if cell.strip().lower() not in BLANKS]
    units = [found[1] for cell in sample if (found := WITH_UNIT.fullmatch(cell))]
    are_seats = len(set(units)) > 1 and set(units) <= set("ABCDE")  # 12A, 12B
    return 10 * len(units) > 9 * len(sample) and len(set(units)) <= 3 and not are_seats
