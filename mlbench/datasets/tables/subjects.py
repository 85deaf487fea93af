"""Finds IDs that several rows share, such as a patient's, by how their rows behave and whatever their name.

The evidence is a design (each value's rows lie together, or are equally many, or few) and a likeness (they
resemble one another in the other columns). Numbers must also be in arbitrary order, unlike an age or an hour.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
import pandas as pd

from mlbench.cells.words import Words
from mlbench.datasets.tables.dates import CALENDAR, words_of
from mlbench.datasets.tables.identifiers import CODE_NAME, HEAD, are_whole, names_things

Column = np.ndarray | Words

SUBJECT_ID, SUBJECT_TRAIT = "subject ID", "subject trait"
MIN_SUBJECTS = 10
MANY_SUBJECTS = 30
MIN_ROWS, FEW_ROWS = 2, 20  # for each subject, on average
COMPARED_COLUMNS = 20
ALIKE = 0.5  # the share of a column's variance that lies within subjects is below this
CLASS_ALIKE = 0.7  # likewise for the class
ARBITRARY = 1  # von Neumann's ratio is about 2 for values in random order, and near 0 for a smooth curve


def names_subjects(name: str, columns: Mapping[str, Column], codes: np.ndarray, classes: np.ndarray) -> bool:
    """Whether values that each have one class are patients, say, rather than ages or cities."""
    column = columns[name]
    if isinstance(column, np.ndarray) and not are_whole(column):
        return False
    if names_things(name):
        return True
    if isinstance(column, np.ndarray):
        values, first, codes = np.unique(column[: len(codes)], return_index=True, return_inverse=True)
        if np.count_nonzero(np.diff(classes[first])) < len(values) / 5:  # in class order, or a threshold
            is_study = _lie_together(codes) and _are_even(np.bincount(codes))
            return _is_numbering(values) and (is_study or _are_alike(name, columns, codes, classes))
        if not np.ptp(values) < 1.25 * len(values):
            return False
    return _lie_together(codes) or _are_alike(name, columns, codes, classes)


def subject_role(name: str, columns: Mapping[str, Column], classes: np.ndarray) -> str | None:
    """For a column whose values have mixed classes: SUBJECT_ID, SUBJECT_TRAIT or None.

    A SUBJECT_TRAIT tells subjects apart, but could be a measurement, such as each one's income.
    """
    column, rows = columns[name], len(classes)
    if any(part.fullmatch(words_of(name)) for part in CALENDAR) or (codes := _codes(column, rows)) is None:
        return None
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 0]
    if not MIN_SUBJECTS <= len(sizes) <= rows / MIN_ROWS or sizes.max() > 10 * np.median(sizes):
        return None
    together, even = _lie_together(codes), _are_even(sizes)
    few = len(sizes) >= MANY_SUBJECTS and sizes.mean() <= FEW_ROWS
    if isinstance(column, Words):
        is_serial = all(re.search("[0-9]", value) for value in column.values[:HEAD])
        has_design = few or (together + even + is_serial >= 2)
    else:
        values = np.unique(column[:rows])
        is_serial, has_design = _is_numbering(values[~np.isnan(values)]), few or together or even
    is_text = isinstance(column, Words)
    if CODE_NAME.search(name):  # a postcode or a diagnosis, unless each is one recording
        has_design, is_serial = is_text and is_serial and together, False
    if has_design and _are_alike(name, columns, codes, classes) and not _are_copies(name, columns, codes):
        return SUBJECT_ID if is_text or is_serial else SUBJECT_TRAIT
    if is_serial and together and len(sizes) >= 2 * MIN_SUBJECTS:
        share, ratio = _variation((classes == np.bincount(classes).argmax()).astype(np.float64), codes)
        return SUBJECT_ID if share < CLASS_ALIKE and (is_text or ratio > ARBITRARY) else None
    return None


def _codes(column: Column, rows: int) -> np.ndarray | None:
    """Numbers are coded in their order. None if they are not whole, or plainly have no design."""
    if isinstance(column, Words):
        return column.codes[:rows] + 1
    if not are_whole(column[:HEAD]):
        return None
    if rows > 10 * HEAD:  # as each of a picture's pixels would otherwise be sorted
        head = column[:HEAD]
        has_runs = 2 * np.count_nonzero(np.diff(head)) <= HEAD
        counts = np.unique(column[: rows : rows // HEAD], return_counts=True)[1]
        if counts.max() > HEAD / 5 or not (has_runs or len(counts) > min(HEAD, rows / FEW_ROWS) / 2):
            return None
    return pd.factorize(column[:rows], sort=True)[0] + 1 if are_whole(column) else None


def _is_numbering(values: np.ndarray) -> bool:
    """Whether sorted values count up from 0 or 1, or in blocks from 101 and 201, with few gaps."""
    return bool(values[0] % 100 <= 1 and np.mean(np.diff(values) == 1) >= 0.8)


def _lie_together(codes: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(codes)) < 1.25 * np.count_nonzero(np.bincount(codes)))


def _are_even(sizes: np.ndarray) -> bool:
    """Far more so than if each row drew its value at random, when the variance would equal the mean."""
    return bool(sizes.var() < sizes.mean() / 5)


def _are_alike(name: str, columns: Mapping[str, Column], codes: np.ndarray, classes: np.ndarray) -> bool:
    """Whether half of the other numbers vary far less within a value than within a class."""
    is_text, verdicts = isinstance(columns[name], Words), []
    for values in _others(name, columns, len(codes)):
        known = ~np.isnan(values)
        share, ratio = _variation(_centred(values[known], classes[known])[0], codes[known])
        verdicts.append(share < ALIKE and (is_text or ratio > ARBITRARY))
    return 2 * sum(verdicts) >= max(1, len(verdicts))


def _are_copies(name: str, columns: Mapping[str, Column], codes: np.ndarray) -> bool:
    """Whether a value's rows are alike only because the table repeats them."""
    rows = pd.DataFrame(np.column_stack([codes, *_others(name, columns, len(codes))]))
    return 4 * int(rows.duplicated().sum()) > len(codes)


def _others(name: str, columns: Mapping[str, Column], rows: int) -> Iterator[np.ndarray]:
    numbers = (v[:rows] for other, v in columns.items() if other != name and isinstance(v, np.ndarray))
    return islice(numbers, COMPARED_COLUMNS)


def _centred(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value less the mean of those with its code, and the means of the codes that occur."""
    sizes = np.bincount(codes)
    means = np.bincount(codes, values) / np.maximum(sizes, 1)
    return values - means[codes], means[sizes > 0]


def _variation(values: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    """The share of the variance that lies within codes, and von Neumann's ratio of the codes' means."""
    within, means = _centred(values, codes)
    if not 1 < len(means) < len(values):
        return 1, 0
    with np.errstate(all="ignore"):  # NaN, for a constant column, passes no threshold
        share = (within**2).sum() / (len(values) - len(means)) / values.var(ddof=1)
        return share, np.mean(np.diff(means) ** 2) / means.var()
