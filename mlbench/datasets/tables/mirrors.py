"""Finds the columns that give the class away."""

import numpy as np
import pandas as pd

from mlbench.cells.words import Words, folded
from mlbench.datasets.tables.dates import words_of
from mlbench.datasets.tables.target import Labels

LABEL_WORDS = {"class", "label", "target"}
SAMPLE = 200
FEW_ROWS = 20
SLIPS = 0.02  # of the rows outside the commonest class
ROWS_A_VALUE = 5

MIRROR, TELLING = "mirror", "telling"


def likeness(
    name: str, column: np.ndarray | Words, labels: Labels, classes: np.ndarray, *, is_alone: bool
) -> str | None:
    """Compares a column's first rows with their ``classes``, allowing for a few slips and gaps.

    A MIRROR has one value for each class, or settles the class and is named after the target. A TELLING
    column settles the class with a few values, as an honest feature can, or ``is_alone`` in its table.
    """
    values = (column.codes if isinstance(column, Words) else column)[: len(classes)]
    step = len(classes) // SAMPLE + 1
    sample = pd.factorize(values[::step])[0]
    if step > 1 and _misses(sample + 1, classes[::step]) > SAMPLE / 10:  # as nearly every column does
        return None
    if 2 * sample.max() > len(sample) > 2 * len(labels.classes):
        return None
    codes = values if isinstance(column, Words) else pd.factorize(values)[0]
    known = codes >= 0
    slips = SLIPS * (len(classes) - np.bincount(classes).max())
    distinct = np.count_nonzero(np.bincount(codes + 1))
    is_alike = _is_named(name, labels.name) or _is_spelled(column, labels)
    if (
        10 * known.sum() >= 9 * len(known)
        and np.ptp(classes[known]) > 0
        and max(_misses(codes[known], classes[known]), _misses(classes[known], codes[known])) <= slips
    ):
        return MIRROR if is_alike or (len(classes) >= FEW_ROWS and not is_alone) else TELLING
    if 1 < distinct <= len(classes) / ROWS_A_VALUE and _misses(codes + 1, classes) <= slips:
        return MIRROR if is_alike else TELLING
    return None


def _misses(given: np.ndarray, wanted: np.ndarray) -> int:
    """The rows that the best table from ``given`` to ``wanted`` would get wrong."""
    span = int(wanted.max()) + 1
    keys, counts = np.unique(given.astype(np.int64) * span + wanted, return_counts=True)
    best = np.zeros(given.max() + 1, np.int64)
    np.maximum.at(best, keys // span, counts)
    return len(given) - int(best.sum())


def _is_named(name: str, target: str) -> bool:
    name, target = words_of(name), words_of(target)
    return (
        target in name.split() or (len(target) > 2 and target in name) or bool(LABEL_WORDS & {*name.split()})
    )


def _is_spelled(column: np.ndarray | Words, labels: Labels) -> bool:
    classes = {folded(str(label)) for label in labels.classes}
    return isinstance(column, Words) and {*map(folded, column.values)} <= classes
