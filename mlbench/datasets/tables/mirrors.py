"""Finds the columns that give the class away: mirrors of the target, and IDs under an unusual name."""

import re
from collections.abc import Mapping
from itertools import islice

import numpy as np
import pandas as pd

from mlbench.cells.words import Words, folded
from mlbench.datasets.tables.dates import words_of
from mlbench.datasets.tables.identifiers import are_whole, names_things
from mlbench.datasets.tables.target import Labels

LABEL_NAME = re.compile(r"((true|actual|orig|original|raw) )?class( \w+)?|.*\b(label|target)\b.*")
SERIES_NAME = re.compile(r"(\D*)\d+|[a-zA-Z]")
SAMPLE = 200
FEW_ROWS = 20
SLIPS = 0.02  # of the rows outside the commonest class
ROWS_A_VALUE = 5
MANY_IDS = 10
COMPARED_COLUMNS = 20

MIRROR, SHARED_ID, TELLING = "mirror", "shared ID", "telling"

Column = np.ndarray | Words


def likeness(
    name: str, columns: Mapping[str, Column], labels: Labels, rows: int, *, is_alone: bool
) -> str | None:
    """Compares the first ``rows`` of a column with their classes, allowing for a few slips and for gaps.

    A MIRROR has one value for each class, or follows the class and is named after the target. A SHARED_ID
    settles the class with many values, each of one individual. A TELLING column settles it as an honest
    feature can, or ``is_alone`` in its table.
    """
    column, classes = columns[name], labels.codes[:rows]
    is_named = _is_named(name, labels)
    if _is_measured(name, column, rows, len(labels.classes)):
        return None
    if not is_named and _are_recordings(name, columns, classes):
        return SHARED_ID
    if not (is_named or _may_settle(column, classes)):
        return None
    codes = _codes(column, slice(rows))
    known = codes >= 0
    is_alike = is_named or _is_spelled(column, labels)
    if 2 * known.sum() >= rows and np.ptp(classes[known]) > 0 and np.ptp(codes[known]) > 0:
        slips = _slips(classes[known])
        if _misses(classes[known], codes[known]) <= min(slips, _slips(codes[known])) and is_named:
            return MIRROR  # also a 0/1 column of one class, or a group of classes
        if max(_misses(codes, classes), _misses(classes[known], codes[known])) <= slips:
            is_odd = rows >= FEW_ROWS and not is_alone and not _is_in_a_series(name, columns, rows)
            return MIRROR if is_alike or is_odd else TELLING
    distinct = np.count_nonzero(np.bincount(codes + 1))
    if not 1 < distinct <= rows / 2 or _misses(codes + 1, classes) > _slips(classes):
        return None
    are_many = distinct >= max(MANY_IDS, 3 * len(labels.classes))
    if are_many and not is_alone and not is_alike and _names_individuals(name, columns, codes + 1, classes):
        return SHARED_ID
    return None if distinct > rows / ROWS_A_VALUE else MIRROR if is_alike else TELLING


def _is_measured(name: str, column: Column, rows: int, classes: int) -> bool:
    """Mostly distinct numbers, unless they could number things."""
    if isinstance(column, Words):
        return False
    sample = _codes(column, slice(0, rows, rows // SAMPLE + 1))
    if not 2 * sample.max() > len(sample) > 2 * classes:
        return False
    return not (are_whole(column[:SAMPLE]) and (names_things(name) or np.ptp(column[:rows]) < rows / 1.5))


def _may_settle(column: Column, classes: np.ndarray) -> bool:
    """Nearly every column fails on a sample, which saves going through a long one."""
    for size, share in ((SAMPLE, 0.1), (50 * SAMPLE, 2 * SLIPS)):
        rows = slice(0, len(classes), len(classes) // size + 1)
        if len(classes) > size and _misses(_codes(column, rows), classes[rows]) > share * size:
            return False
    return True


def _codes(column: Column, rows: slice) -> np.ndarray:
    """-1 where a cell is missing."""
    return column.codes[rows] if isinstance(column, Words) else pd.factorize(column[rows])[0]


def _slips(codes: np.ndarray) -> float:
    return SLIPS * (len(codes) - np.bincount(codes).max())


def _misses(given: np.ndarray, wanted: np.ndarray) -> int:
    """The rows that the best table from ``given`` to ``wanted`` would get wrong; gaps do not count."""
    given, wanted = given[given >= 0], wanted[given >= 0]
    span = int(wanted.max(initial=0)) + 1
    keys, counts = np.unique(given.astype(np.int64) * span + wanted, return_counts=True)
    best = np.zeros(given.max(initial=0) + 1, np.int64)
    np.maximum.at(best, keys // span, counts)
    return len(given) - int(best.sum())


def _is_named(name: str, labels: Labels) -> bool:
    """After the target, as species_code is, or after a class, as is_wren is."""
    name, target = words_of(name), words_of(labels.name)
    ending = "" if len(target) > 2 else r"\b"
    flag = re.fullmatch("is (.+)", name)
    return bool(
        re.search(rf"\b(is|has|was)?{re.escape(target)}{ending}", name)
        or LABEL_NAME.fullmatch(name)
        or (flag and flag[1] in (words_of(str(label)) for label in labels.classes))
    )


def _is_spelled(column: Column, labels: Labels) -> bool:
    classes = {folded(str(label)) for label in labels.classes}
    return isinstance(column, Words) and {*map(folded, column.values)} <= classes


def _is_in_a_series(name: str, columns: Mapping[str, Column], rows: int) -> bool:
    """One of x1, x2, x3 that all take as many values is an input like the others, as in a truth table."""

    def kind(name: str) -> tuple[str | None, int] | None:
        found = SERIES_NAME.fullmatch(name)
        return found and (found[1], _codes(columns[name], slice(min(rows, SAMPLE))).max())

    own = kind(name)
    return own is not None and sum(kind(other) == own for other in columns) > 2


def _names_individuals(
    name: str, columns: Mapping[str, Column], codes: np.ndarray, classes: np.ndarray
) -> bool:
    """Whether the values that settle the class are rather patients than, say, ages or cities.

    Either the name says so, or a value's rows lie together in the file, or they are alike in other columns.
    """
    column = columns[name]
    if isinstance(column, np.ndarray) and not are_whole(column):
        return False
    if names_things(name):
        return True
    if isinstance(column, np.ndarray):
        values, first = np.unique(column[: len(codes)], return_index=True)
        is_numbering = np.ptp(values) < 1.25 * len(values)
        if not is_numbering or np.count_nonzero(np.diff(classes[first])) < len(values) / 5:  # or a threshold
            return False
    return _lie_together(codes) or _are_alike_within(name, columns, codes, classes)


def _are_recordings(name: str, columns: Mapping[str, Column], classes: np.ndarray) -> bool:
    """Codes such as R017, each over one run of like rows, are IDs even where a run has several classes."""
    column = columns[name]
    if not isinstance(column, Words) or not MANY_IDS <= len(column.values) <= len(classes) / ROWS_A_VALUE:
        return False
    codes = column.codes[: len(classes)] + 1
    return (
        all(re.search("[0-9]", value) for value in column.values[:SAMPLE])
        and _lie_together(codes)
        and _are_alike_within(name, columns, codes, classes)
    )


def _lie_together(codes: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(codes)) < 1.25 * np.count_nonzero(np.bincount(codes)))


def _are_alike_within(
    name: str, columns: Mapping[str, Column], codes: np.ndarray, classes: np.ndarray
) -> bool:
    """Whether half of the other numbers vary under half as much within a value as within a class."""
    others = (v[: len(codes)] for other, v in columns.items() if other != name and isinstance(v, np.ndarray))
    verdicts = []
    for values in map(pd.Series, islice(others, COMPARED_COLUMNS)):
        within = [values.groupby(by).var().mean() for by in (codes, classes)]
        verdicts.append(within[0] < within[1] / 2)
    return 2 * sum(verdicts) >= max(1, len(verdicts))
