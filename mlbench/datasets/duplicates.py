"""Finds rows that are copies of one another. Across a split, they would reward memorising."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from xxhash import xxh3_64_intdigest

TIMES_CHANCE = 10
COMMON_SHARE = 0.05
NEGLIGIBLE_SHARE = 0.005
CONFLICT_SHARE = 0.3
FEW_ROWS = 20
WIDE = 100


def copies(X: Any, labels: np.ndarray, text: Collection[str] = ()) -> np.ndarray | None:
    """A number for each row, shared by copies: rows with equal features and label. None if there are none.

    Equal rows are no copies where new data would repeat them too: where the columns have so few values that
    chance explains it, or where equal features often come with different labels. ``text`` never repeats by
    chance.
    """
    is_wide_array = isinstance(X, np.ndarray) and X.shape[1] > WIDE
    rows, features = _repeated([_row_hashes(X)] if is_wide_array else _columns(X), len(X))
    if not len(rows):
        return None
    sets = pd.factorize(features * (labels.max() + 1) + labels[rows])[0]
    first = np.unique(sets, return_index=True)[1]
    conflicts = np.bincount(features[first])
    if (conflicts > 1).sum() > max(FEW_ROWS / 4, CONFLICT_SHARE * np.count_nonzero(conflicts)):
        return None
    sizes = np.bincount(sets)
    expected, pairs = _expected_by_chance(X, rows[first])
    for name in text:
        expected[X[name].take(rows[first]).notna().to_numpy()] = pairs = 0
    is_copied = (sizes - 1 > TIMES_CHANCE * expected) & ((sizes < COMMON_SHARE * len(X)) | (expected < 1))
    # Chance leaves many rows without a twin. If hardly any are, the whole table was written more than once.
    alone = len(X) - sizes[sizes > 1].sum()
    if (sizes * np.exp(-expected)).sum() > FEW_ROWS + 4 * alone:
        is_copied = sizes > 1
    if (sizes[is_copied] - 1).sum() <= min(TIMES_CHANCE * pairs, NEGLIGIBLE_SHARE * len(X)):
        return None
    groups = np.arange(len(X))
    groups[rows] = np.where((is_copied | (sizes == 1))[sets], len(X) + sets, rows)
    return groups


def _columns(X: Any) -> Iterator[Any]:
    if isinstance(X, np.ndarray):
        yield from X.T
        return
    for _, column in pd.DataFrame(X, copy=False).items():
        yield column.array.codes if column.dtype == "category" else column.array


def _row_hashes(X: np.ndarray) -> np.ndarray:
    return np.fromiter((xxh3_64_intdigest((row + 0).tobytes()) for row in X), np.uint64)  # -0.0 becomes 0.0


def _repeated(columns: Iterable[Any], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that equal another in every column, and a number that equal rows share."""
    rows, sets = np.arange(count), np.zeros(count, np.int64)
    for column in columns:
        codes, values = pd.factorize(column[rows] if len(rows) < count else column)
        sets = pd.factorize(sets * (len(values) + 1) + codes + 1)[0] if sets.any() else codes + 1
        has_twin = np.bincount(sets)[sets] > 1
        rows, sets = rows[has_twin], sets[has_twin]
        if not len(rows):
            break
    return rows, sets


def _expected_by_chance(X: Any, rows: np.ndarray) -> tuple[np.ndarray, float]:
    """If the columns were independent: how often each of ``rows`` would occur, and the equal pairs."""
    expected, pairs = np.full(len(rows), float(len(X))), len(X) ** 2 / 2
    for column in _columns(X):
        codes = pd.factorize(column)[0] + 1
        shares = np.bincount(codes) / len(X)
        expected *= shares[codes[rows]]
        pairs *= (shares**2).sum()
        if max(expected.max(), pairs) < 1e-3:
            break
    return expected, pairs
