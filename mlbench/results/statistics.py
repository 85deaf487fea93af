"""Intervals and paired tests over test rows. docs/statistics.md gives the reasoning."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

ALPHA = 0.05
_Z = 1.959963984540054  # the normal distribution's 97.5% point


def wilson(accuracy: float, n: int) -> tuple[float, float]:
    """Wilson's 95% interval for an accuracy measured on ``n`` rows."""
    pull = _Z * _Z / n
    centre = (accuracy + pull / 2) / (1 + pull)
    half = math.sqrt(pull * accuracy * (1 - accuracy) + pull * pull / 4) / (1 + pull)
    return max(0.0, min(accuracy, centre - half)), min(1.0, max(accuracy, centre + half))


@dataclass(frozen=True, eq=False)
class RowIds:
    """A run's test ids. Runs over the same rows share one of these, and so the work of sorting them."""

    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Tally:
    """The share of right predictions for each distinct test row. Equal ``rows`` mean the same test rows."""

    rows: bytes
    right: np.ndarray


@lru_cache(maxsize=4)
def _distinct(runs: tuple[RowIds, ...]) -> tuple[bytes, np.ndarray, np.ndarray | None]:
    """A digest of the distinct ids, the order that sorts all ids, and where each starts if any repeat."""
    ids = np.concatenate([run.values for run in runs])
    order = ids.argsort(kind="stable")
    ids.sort(kind="stable")
    new = np.append(True, ids[1:] != ids[:-1])
    starts = None if new.all() else np.flatnonzero(new)
    return hashlib.sha256((ids if starts is None else ids[starts]).data).digest(), order, starts


def tally(hits: Sequence[tuple[RowIds, np.ndarray]]) -> Tally:
    """Fold runs, each given as (ids, right), so that a test row counts once however often it occurs."""
    rows, order, starts = _distinct(tuple(ids for ids, _ in hits))
    right = np.concatenate([right for _, right in hits]).take(order)
    if starts is not None:
        right = np.add.reduceat(right, starts, dtype=np.int32) / np.diff(starts, append=len(right))
    return Tally(rows, right)


def mcnemar(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p-value that two models, right on these shares of the same rows, are equally accurate.

    With one prediction a row, this is McNemar's exact test. With repeats, the differences are rescaled to
    the counts of wins and losses that have Durkalski's statistic for clustered pairs, (Σd)² / Σd².
    """
    if first.dtype == second.dtype == bool:
        wins, losses = int(np.count_nonzero(first > second)), int(np.count_nonzero(first < second))
        return _sign_test(min(wins, losses), wins + losses)
    difference = np.subtract(first, second, dtype=float)
    total = float(np.abs(difference).sum())
    if total == 0:
        return 1.0
    unit = float(np.square(difference).sum()) / total
    fewer = (total - abs(float(difference.sum()))) / 2
    return _sign_test(round(fewer / unit), round(total / unit))


def mcnemar_bound(first: float, second: float, n: int) -> float:
    """The largest p-value that two accuracies on the same ``n`` rows can have, whichever rows were right."""
    a, b = round(first * n), round(second * n)
    discordant = min(a + b, 2 * n - a - b)
    return _sign_test((discordant - abs(a - b)) // 2, discordant)


def _sign_test(k: int, n: int) -> float:
    """Twice the chance of at most ``k`` heads in ``n`` fair tosses."""
    if 2 * k + 1 >= n:
        return 1.0
    term = math.exp(math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) - n * math.log(2))
    tail = 0.0
    while term > tail * 1e-12:
        tail += term
        term *= k / (n - k + 1)
        k -= 1
    return min(1.0, 2 * tail)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = min(1.0, max(floor, (len(p_values) - rank) * p_values[index]))
    return adjusted
