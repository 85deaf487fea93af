"""Category columns -> codes, and the target encoding that stands in for very many 0/1 columns."""

from typing import Any

import numpy as np
import pandas as pd

from mlbench.cells.numbers import MISSING as MISSING_SPELLINGS
from mlbench.cells.words import MAX_CATEGORIES, plain, respelling

MISSING = ""
MAX_ONE_HOT_CELLS = 40_000_000
MANY_ROWS = 20_000  # so that each value's class shares rest on many rows, and give none of them away
MAX_SHARES = 4
PRIOR_ROWS = 20


def commonest(column: Any, most: int | None = MAX_CATEGORIES) -> list[str]:
    """The values of a pandas array that are told apart, sorted."""
    codes, values = _factorize(column)
    counts = np.bincount(codes.astype(np.intp) + 1).tolist()
    ranked = sorted((-count, values[code]) for code, count in enumerate(counts, -1) if count)
    return sorted({value for _, value in ranked[:most]})


def codes_of(column: Any, known: list[str]) -> np.ndarray:
    """Each row's index in ``known``, whatever its spelling; ``len(known)`` for any other value."""
    codes, values = _factorize(column)
    place = {value: i for i, value in enumerate(known)}
    if "None" in place:  # which read_csv takes for a gap
        place.setdefault(MISSING, place["None"])
    if unknown := set(values[:-1]) - place.keys():
        respell = respelling(known)
        for value in unknown:
            spelled = respell(plain(value))
            place[value] = place.get(MISSING if spelled.lower() in MISSING_SPELLINGS else spelled, len(known))
    dtype = np.int16 if len(known) < 2**15 else np.int32
    return np.array([place.get(value, len(known)) for value in values], dtype)[codes]


def as_written(column: pd.Series, known: list[str], is_categorical: bool) -> Any:
    """A category column for a model that encodes it itself: strings, a Categorical, or 0/1 for booleans."""
    codes = codes_of(column.array, known)
    if {value.lower() for value in known} <= {"true", "false", MISSING} and not is_categorical:
        return np.array([*(value.lower() == "true" if value else np.nan for value in known), np.nan])[codes]
    values = np.array([*(value or None for value in known), None], object)[codes]
    if is_categorical:
        return pd.Categorical(values, [value for value in known if value])
    unseen = codes == len(known)
    values[unseen] = column[unseen].astype("str").to_numpy(object)
    return pd.array(values, dtype="str")


def _factorize(column: Any) -> tuple[np.ndarray, list[str]]:
    """Each row's index into a list of values. The last, which -1 stands for, is MISSING."""
    is_coded = hasattr(column, "codes") and len(column.categories) <= max(len(column), MAX_CATEGORIES)
    codes, values = (column.codes, column.categories) if is_coded else column.factorize()
    return codes, [*map(str, values.tolist()), MISSING]


def too_wide(rows: int, widths: list[int]) -> list[int]:
    """Which columns, the widest first, must do without 0/1 columns for the rest to fit in memory."""
    chosen, cells = [], rows * sum(widths)
    for i in sorted(range(len(widths)), key=lambda i: -widths[i]):
        if rows >= MANY_ROWS and cells > MAX_ONE_HOT_CELLS and widths[i] > 2 * MAX_SHARES:
            chosen.append(i)
            cells -= rows * (widths[i] - MAX_SHARES)
    return chosen


def class_shares(codes: np.ndarray, values: int, labels: np.ndarray) -> np.ndarray:
    """For each value, the main components of its smoothed class shares: one for two classes."""
    classes = labels.max() + 1
    counts = np.bincount(codes.astype(np.intp) * classes + labels, minlength=values * classes)
    counts = counts.reshape(values, classes)
    prior = counts.sum(0) / len(labels)
    shares = (counts + PRIOR_ROWS * prior) / (counts.sum(1, keepdims=True) + PRIOR_ROWS) - prior
    directions = np.linalg.svd(shares, full_matrices=False)[2]
    return shares @ directions[: np.clip(classes - 1, 1, MAX_SHARES)].T
