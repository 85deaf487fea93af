"""The target column -> class labels, or the reason why it holds none."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from mlbench.cells.numbers import BLANKS, MISSING
from mlbench.cells.numbers import is_number as looks_numeric
from mlbench.cells.table import Table
from mlbench.cells.wording import counted, listing
from mlbench.cells.words import Words, folded
from mlbench.schema import UserError

USUAL_NAMES = ("y", "labels", "label", "target", "targets")
INFINITE = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
MAX_CLASSES = 5_000
FEW_FRACTIONS = 10
FEW_CLASSES = 20
INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(\.0*)?")
SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]+[eE][-+][0-9]{2}")  # how numpy.savetxt writes even whole numbers


@dataclass(frozen=True)
class Labels:
    """``codes`` has an index into ``classes`` for each row where ``known`` is true."""

    name: str
    classes: np.ndarray
    codes: np.ndarray
    known: np.ndarray
    notes: list[str]


def read_labels(name: str, tables: list[Table], usable: np.ndarray, as_written: bool) -> Labels:
    """Labels of the ``usable`` rows: integers if all are whole numbers, and otherwise text, as 007 must stay.

    With ``as_written`` the user vouches that each distinct value is a class.
    """
    parts = [table.columns[name] for table in tables]
    words = Words.of(*parts)
    if not usable.all():
        words = Words(np.where(usable, words.codes, -1), words.values)
    present = {value for value, count in zip(words.values, words.counts(), strict=True) if count}
    blanks = set() if as_written else _blanks(present)
    words = words.map(lambda value: _whole(value) if value in present and value not in blanks else None)
    notes = []
    if not as_written:
        _refuse_infinity(name, words, tables)
        spellings, words = words.values, words.in_one_case(len(parts[0]))
        if merged := sorted(set(spellings) - set(words.values)):
            notes.append(f"Labels merged with another spelling of the same word: {listing(merged)}")
        elif len(set(map(folded, spellings))) < len(spellings):
            notes.append(f"Short labels stay apart whatever their letter case: {listing(sorted(spellings))}")
        _refuse_measurements(name, words)
    known = words.codes >= 0
    if unlabelled := int((usable & ~known).sum()):
        marks = f" ({listing(sorted(blanks))}; dataset.keep={name} makes that a class)" if blanks else ""
        notes.append(f"Left out {counted(unlabelled, 'row')} without a label{marks}")
    if not words.values:
        raise UserError(f"the target {name} is empty")
    if not 2 <= len(words.values) <= MAX_CLASSES:
        raise UserError(
            f"the target {name} has {counted(len(words.values), 'distinct value')} "
            f"({listing(words.values, 3)}); classification takes 2 to {MAX_CLASSES:,} classes"
        )
    are_integers = all(INTEGER.fullmatch(value) for value in words.values)
    classes = np.array([int(value) for value in words.values] if are_integers else words.values)
    sizes = listing(
        (f"{label} ({count:,})" for label, count in sorted(zip(classes, words.counts(), strict=True))), 8
    )
    notes.insert(0, f"Target {name}, {len(classes):,} classes: {sizes}")
    return Labels(name, classes, words.codes if known.all() else words.codes[known], known, notes)


def known_labels(cells: pa.ChunkedArray, classes: list[Any]) -> np.ndarray:
    """Each cell as one of ``classes``, or as a new class of their type, or None where it is blank."""
    by_text = {_whole(str(label)): label for label in classes}
    words = Words.of(cells).map(_whole).spelled_as(list(by_text))
    blanks = _blanks({*words.values, *by_text}) - set(by_text)
    are_integers = all(INTEGER.fullmatch(value) for value in by_text or set(words.values) - blanks)

    def label(value: str) -> Any:
        if value in blanks or value in by_text:
            return by_text.get(value)
        return int(value) if are_integers and INTEGER.fullmatch(value) else value

    return np.array([*map(label, words.values), None], dtype=object)[words.codes]


def _refuse_infinity(name: str, words: Words, tables: list[Table]) -> None:
    """Among numbers, that is: among words, inf can be short for infected."""
    infinite = [code for code, value in enumerate(words.values) if INFINITE.fullmatch(value)]
    if infinite and sum(map(looks_numeric, words.values)) == len(words.values) - len(infinite):
        row = int(np.isin(words.codes, infinite).argmax())
        table, row = (tables[0], row) if row < len(tables[0]) else (tables[1], row - len(tables[0]))
        raise UserError(
            f"{table.place(name, row)} is infinite, which is no class: correct it, or empty the cell"
        )


def _whole(value: str) -> str:
    if INTEGER.fullmatch(value):
        return str(int(value.partition(".")[0]))
    return str(int(float(value))) if SCIENTIFIC.fullmatch(value) and float(value).is_integer() else value


def _blanks(values: set[str]) -> set[str]:
    """The values that mean no label. None and Na are classes among words, and NA among codes such as EU."""
    others = [value for value in values if value.lower() not in BLANKS]
    if len(others) > 1 and all(map(looks_numeric, others)):
        return values.difference(others)
    are_codes = all(re.fullmatch("[A-Z]{2}", value) for value in others)
    return {value for value in values if value.lower() in MISSING} - {"Na", "NA" if are_codes else ""}


def _refuse_measurements(name: str, words: Words) -> None:
    counts, distinct = words.counts(), len(words.values)
    mostly_unique = 2 * distinct > counts.sum()
    if all(INTEGER.fullmatch(value) for value in words.values):
        numbers = [int(value) for value in words.values]
        are_indices = distinct > 0 and min(numbers) in (0, 1) and max(numbers) <= distinct
        refused = distinct > FEW_CLASSES and (mostly_unique or not (are_indices or counts.min() >= 5))
        kind = "continuous"
    elif all(
        (looks_numeric(value) and not value.isdigit()) or INTEGER.fullmatch(value) for value in words.values
    ):
        refused, kind = distinct > FEW_FRACTIONS or mostly_unique, "continuous"
    else:
        refused, kind = distinct > FEW_CLASSES and mostly_unique, "an ID or free text"
    if refused:
        raise UserError(
            f"the target {name} is {kind}, with {distinct:,} distinct values in {counts.sum():,} rows "
            f"({listing(words.values, 3)}), so this is not a classification task. "
            f"If each value really is a class, set dataset.categorical={name}"
        )
