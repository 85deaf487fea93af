"""Finds rows of a table that are copies of one another. Across a split, they would reward memorising."""

import numpy as np
import pandas as pd

SCREENED_COLUMNS = 4
SAMPLED_ROWS = 10_000
TIMES_CHANCE = 10


def copies(frame: pd.DataFrame, labels: np.ndarray) -> np.ndarray | None:
    """A number for each row, shared by rows with equal features and label; None if there are no copies.

    Equal rows are no copies where columns have so few values that new data would repeat them too.
    """
    suspects = _suspects(frame)
    if not len(suspects):
        return None
    alike = (
        frame.take(suspects).groupby([*frame.columns, labels[suspects]], dropna=False, sort=False).ngroup()
    )
    repeats = len(suspects) - alike.nunique()
    if repeats > len(frame) / 2 or repeats <= TIMES_CHANCE * _repeats_by_chance(frame):
        return None
    groups = np.arange(len(frame))
    groups[suspects] = len(frame) + alike.to_numpy()
    return groups


def _suspects(frame: pd.DataFrame) -> np.ndarray:
    """The rows that agree with another in a hash of a few varied columns. That quickly leaves out most."""
    keys = np.zeros(len(frame), np.uint64)
    numbers = [name for name, kind in frame.dtypes.items() if kind == np.float64]
    variety = {
        name: len(np.unique(frame[name].to_numpy()[:1000])) for name in numbers[:: len(numbers) // 50 + 1]
    }
    for name in sorted(variety, key=variety.__getitem__)[-SCREENED_COLUMNS:]:
        keys ^= (frame[name].to_numpy() + 0.0).view(np.uint64)  # -0.0 becomes 0.0
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(pd.Series(keys).isin(repeated)) if len(repeated) else np.empty(0, np.intp)


def _repeats_by_chance(frame: pd.DataFrame) -> float:
    """The expected number of equal pairs of rows, if the columns were independent."""
    sample = frame.iloc[:: len(frame) // SAMPLED_ROWS + 1]
    pairs = len(frame) ** 2 / 2
    for _, column in sample.items():
        pairs *= float((column.value_counts(normalize=True, dropna=False) ** 2).sum())
    return pairs
