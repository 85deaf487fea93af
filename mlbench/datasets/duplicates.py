"""Finds rows that are copies of one another. Across a split, they would reward memorising."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

TIMES_CHANCE = 10
COMMON_SHARE = 0.05  # of the rows: beyond it, equal rows are rather a default, such as all zeros
NEGLIGIBLE_SHARE = 0.005
CONFLICT_SHARE = 0.3
FEW_ROWS = 20
MANY_VALUES = 100
COLUMNS_A_ROUND = 4
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def copies(X: Any, labels: np.ndarray, text: Collection[str] = ()) -> np.ndarray | None:
    """A number for each row, shared by copies: rows with equal features and label. None if there are none.

    Equal rows are no copies where new data would repeat them too: where the columns have so few values that
    chance explains it, or where equal features often come with different labels. ``text`` never repeats by
    chance.
    """
    rows, features = _repeated(columns_of(X), len(X))
    if not len(rows):
        return None
    sets = pd.factorize(features * (labels.max() + 1) + labels[rows])[0]
    first = np.unique(sets, return_index=True)[1]
    conflicts = np.bincount(features[first])
    often = max(FEW_ROWS / 4, CONFLICT_SHARE * np.count_nonzero(conflicts))
    if (conflicts > 1).sum() > often and len(rows) > COMMON_SHARE * len(X):
        return None
    sizes = np.bincount(sets)
    expected, pairs = _expected_by_chance(X, rows[first], sizes)
    for name in text:
        expected[X[name].take(rows[first]).notna().to_numpy()] = pairs = 0
    is_copied = (sizes - 1 > TIMES_CHANCE * expected) & (
        sizes < np.where(expected < 1, 4, 1) * COMMON_SHARE * len(X)
    )
    # Chance leaves many rows without a twin. If hardly any are, the whole table was written more than once.
    alone = len(X) - sizes[sizes > 1].sum()
    if (sizes * np.exp(-expected))[2 * sizes < len(X)].sum() > FEW_ROWS + 4 * alone:
        is_copied = sizes > 1
    if (sizes[is_copied] - 1).sum() <= min(TIMES_CHANCE * pairs, NEGLIGIBLE_SHARE * len(X)):
        return None
    groups = np.arange(len(X))
    groups[rows] = np.where((is_copied | (sizes == 1))[sets], len(X) + sets, rows)
    return groups


def columns_of(X: Any, floats_only: bool = False) -> Iterator[np.ndarray]:
    """Each column of an array or a DataFrame, with text as codes."""
    if isinstance(X, np.ndarray):
        yield from X.T if X.dtype.kind == "f" or not floats_only else ()
        return
    for _, column in pd.DataFrame(X, copy=False).items():
        if column.dtype.kind in ("f" if floats_only else "fiub"):
            yield column.to_numpy()
        elif not floats_only:
            yield column.array.codes if column.dtype == "category" else pd.factorize(column)[0]


def connected(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """The connected component of each of ``size`` nodes, given the two ends of each edge."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(first), bool), (first, second)), (size, size))
    return connected_components(edges, directed=False)[1].astype(np.int64)


def _repeated(columns: Iterator[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose 64-bit hash another row shares, and a number for each such hash.

    Rows drop out once they differ from all others, as most do after a few columns.
    """
    rows, hashes = np.arange(count), np.zeros(count, np.uint64)
    while len(rows) and (some := list(islice(columns, COLUMNS_A_ROUND))):
        for column in some:
            values = np.add(column[rows] if len(rows) < count else column, 0, dtype=np.float64)  # no -0.0
            values[np.isnan(values)] = np.nan
            hashes ^= values.view(np.uint64)
            hashes ^= hashes >> np.uint64(32)
            hashes *= MULTIPLIER
        ordered = np.sort(hashes)
        twins = ordered[1:][ordered[1:] == ordered[:-1]]
        if 2 * len(twins) < len(rows):
            has_twin = pd.Series(hashes, copy=False).isin(twins).to_numpy()
            rows, hashes = rows[has_twin], hashes[has_twin]
    has_twin = pd.Series(hashes).duplicated(keep=False).to_numpy()
    return rows[has_twin], pd.factorize(hashes[has_twin])[0]


def _expected_by_chance(X: Any, rows: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
    """If the columns were independent: how often each of ``rows`` would occur, and the equal pairs."""
    expected, pairs = np.full(len(rows), float(len(X))), len(X) ** 2 / 2
    for column in columns_of(X):
        codes = pd.factorize(column)[0] + 1
        shares = np.bincount(codes) / len(X)
        # Among many values, a row's own copies do not count, or they would make its value look common.
        own = sizes / len(X) if len(shares) > MANY_VALUES else 0
        expected *= np.maximum(shares[codes[rows]] - own, 0)
        pairs *= (shares**2).sum()
        if max(expected.max(), pairs) < 1e-3:
            break
    return expected, pairs
