"""Finds rows that are copies but for rounding, as where two exports of the same data were joined."""

from typing import Any

import numpy as np
import pandas as pd

from mlbench.datasets.duplicates import columns_of, connected

SAMPLE = 2000
MAX_DECIMALS = 12
FLOAT32_DECIMALS = 7
FLOAT32_ERROR = 2.5e-7
SEARCHED_COLUMNS = 6
NEIGHBOURS = 4
ISOLATION = 1000  # the ball that holds those neighbours has this many times the volume of a copy's
MIN_SHARE = 0.005
MIN_PAIRS = 3


def rounded_copies(X: Any, labels: np.ndarray) -> np.ndarray | None:
    """A number for each row, shared by rows that differ only in how far they are rounded; None if none do."""
    step = len(X) // SAMPLE + 1
    fractional = []
    for column in columns_of(X, floats_only=True):
        if (column[::step][:100] % 1 > 0).any():
            fractional.append(column)
            if len(fractional) == SEARCHED_COLUMNS:
                break
    if len(fractional) < 2 or len(X) <= NEIGHBOURS or not _mixes_precisions([c[::step] for c in fractional]):
        return None
    first, second = _close_pairs(np.column_stack(fractional).astype(np.float64))
    differing = sum(np.abs(column[first] - column[second]) > 0 for column in fractional)
    kept = (labels[first] == labels[second]) & (differing >= max(2, len(fractional) / 2))
    for column in columns_of(X):
        first, second = first[kept], second[kept]
        kept = _equal_but_for_rounding(column[first], column[second])
    if len(np.unique(first[kept])) < 2 * max(MIN_PAIRS, MIN_SHARE * len(X)):  # each pair is found twice
        return None
    return connected(first[kept], second[kept], len(X))


def _decimals(values: np.ndarray) -> np.ndarray:
    """How many decimals each value takes to write."""
    values = np.nan_to_num(values.astype(np.float64))
    with np.errstate(all="ignore"):
        decimals = sum(values.round(places) != values for places in range(MAX_DECIMALS))
        return np.where(values.astype(np.float32) == values, np.minimum(decimals, FLOAT32_DECIMALS), decimals)


def _mixes_precisions(columns: list[np.ndarray]) -> bool:
    """Whether some rows are short in all their cells at once. In most tables, a cell is short by chance."""
    decimals = np.array([_decimals(column) for column in columns])
    decimals = decimals[:, (np.abs(columns) > 0).any(axis=0)]
    return bool(decimals.sum(axis=0).var() > 1.4 * decimals.var(axis=1).sum())


def _close_pairs(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct point, with any other that is much nearer to it than the rest are."""
    from scipy.spatial import KDTree

    rows = np.flatnonzero(~pd.DataFrame(points).duplicated())  # a k-d tree is slow on many equal points
    points = np.nan_to_num(points[rows])
    points /= np.abs(points).max(axis=0)
    points /= points.std(axis=0) + 1e-12
    distances, found = KDTree(points, balanced_tree=False).query(points, NEIGHBOURS + 1, eps=0.5, workers=-1)
    own, rank = np.nonzero(ISOLATION ** (1 / points.shape[1]) * distances[:, 1:] < distances[:, -1:])
    return rows[own], rows[found[own, rank + 1]]


def _equal_but_for_rounding(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind != "f":
        return a == b
    decimals = np.array([_decimals(a), _decimals(b)])
    error = np.where(decimals[0] == decimals[1], 0, 0.5 * 10.0 ** -decimals.min(axis=0))
    return np.isclose(a, b, FLOAT32_ERROR * (decimals.max(axis=0) > 0), error, equal_nan=True)
