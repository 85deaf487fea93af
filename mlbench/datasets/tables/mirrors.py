"""Finds the columns that give the class away: mirrors of the target, and IDs with one class each."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mlbench.cells.in_memory import array_names
from mlbench.cells.words import Words, folded
from mlbench.datasets.tables.dates import words_of
from mlbench.datasets.tables.features import ROW_NUMBER, TARGET_AGAIN
from mlbench.datasets.tables.identifiers import are_whole, names_things, numbers_the_rows
from mlbench.datasets.tables.subjects import MIN_SUBJECTS, SUBJECT_ID, Column, names_subjects
from mlbench.datasets.tables.target import Labels

LABEL_NAME = re.compile(r"((true|actual|orig|original|raw) )?class( \w+)?|.*\b(label|target)\b.*")
SERIES_NAME = re.compile(r"(\D*)\d+|[a-zA-Z]")
SAMPLE = 200
FEW_ROWS = 20
SLIPS = 0.02  # of the rows outside the commonest class
ROWS_A_VALUE = 5

MIRROR, TELLING, SETTLING = "mirror", "telling", "settling"


def likeness(
    name: str, columns: Mapping[str, Column], labels: Labels, rows: int, *, is_alone: bool
) -> str | None:
    """Compares the first ``rows`` of a column with their classes, allowing for a few slips and for gaps.

    A MIRROR has one value for each class, or follows the class and is named after the target. A SUBJECT_ID
    settles the class with many values, each of one individual. A TELLING column settles it as an honest
    feature can, or ``is_alone`` in its table. A SETTLING one has too few rows a value for that to say much.
    """
    column, classes = columns[name], labels.codes[:rows]
    is_named = _is_named(name, labels)
    if _is_measured(name, column, rows, len(labels.classes)):
        return None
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
    are_many = distinct >= max(MIN_SUBJECTS, 3 * len(labels.classes))
    if are_many and not is_alone and not is_alike and names_subjects(name, columns, codes + 1, classes):
        return SUBJECT_ID
    return SETTLING if distinct > rows / ROWS_A_VALUE else MIRROR if is_alike else TELLING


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
    """One of x1, x2, x3, most of which take as many values, is an input like the others: a truth table's."""

    def stem(name: str) -> str | None:
        return (found[1] or "") if (found := SERIES_NAME.fullmatch(name)) else None

    if (own := stem(name)) is None:
        return False
    head = slice(min(rows, SAMPLE))
    sizes = {other: _codes(columns[other], head).max() for other in columns if stem(other) == own}
    return sum(size == sizes[name] for size in sizes.values()) > max(2, len(sizes) / 2)


def array_leaks(X: np.ndarray, labels: Labels) -> dict[str, str]:
    """The columns x0, x1, ... of a matrix that mirror the target or count its rows, each with the reason.

    Nothing else is guessed of an array, whose columns have no names to go by.
    """
    rows, classes = len(X), labels.codes[: len(X)]
    if rows < FEW_ROWS or X.shape[1] == 1:
        return {}
    # A sample of every class shows, for all columns at once, the few that are worth a closer look.
    by_class = np.argsort(classes.astype(np.int16), kind="stable")
    picked = by_class[:: rows // SAMPLE + 1]
    sample, within_class = X[picked], np.diff(classes[picked]) == 0
    changes = (sample[1:] != sample[:-1]) & (sample[1:] == sample[1:]) & (sample[:-1] == sample[:-1])
    may_mirror = changes[within_class].mean(axis=0) < 0.1 if within_class.any() else False
    may_mirror &= (X[np.unique(classes, return_index=True)[1]] != X[0]).any(axis=0) | changes.any(axis=0)
    may_count = changes.all(axis=0) & (sample == np.round(sample)).all(axis=0)
    columns = dict(zip(array_names(X.shape[1]), X.T, strict=True))
    leaks = {}
    for i in np.flatnonzero(may_mirror | may_count):
        name = f"x{i}"
        if may_count[i] and numbers_the_rows(name, columns[name].astype(np.float64)):
            leaks[name] = ROW_NUMBER
        elif likeness(name, columns, labels, rows, is_alone=False) == MIRROR:
            leaks[name] = TARGET_AGAIN
    return leaks if len(leaks) < len(columns) else {}
