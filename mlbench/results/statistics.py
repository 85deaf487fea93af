"""Intervals and tests from summary numbers. docs/statistics.md gives the reasoning.

scipy.stats takes longer to import than a report takes to print, so the distributions are scipy.special's.
"""

import math
from collections.abc import Sequence

import numpy as np

ALPHA = 0.05
_Z = 1.959963984540054  # the normal distribution's 97.5% point


def quantile(df: float) -> float:
    """The 97.5% point of Student's t."""
    if math.isinf(df):
        return _Z
    from scipy.special import stdtrit

    return float(stdtrit(df, 1 - ALPHA / 2))


def t_test(difference: float, variance: float, df: float) -> float:
    from scipy.special import stdtr

    if abs(difference) < 1e-12:
        return 1.0
    return float(2 * stdtr(df, -abs(difference) / math.sqrt(variance))) if variance > 0 else 0.0


def wilson(share: float, n: float, z: float = _Z) -> tuple[float, float]:
    """Wilson's 95% interval for a share of ``n`` rows."""
    pull = z * z / n
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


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
    from scipy.special import betainc

    return 1.0 if 2 * k + 1 >= n else float(2 * betainc(n - k, k + 1, 0.5))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = min(1.0, max(floor, (len(p_values) - rank) * p_values[index]))
    return adjusted


def average_ranks(values: np.ndarray) -> np.ndarray:
    """1 for the least. Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def friedman(ranks: np.ndarray) -> float:
    """The p-value of Friedman's test, corrected for ties, from ranks of shape (data sets, models)."""
    from scipy.special import chdtrc

    centred, df = ranks - ranks.mean(), ranks.shape[1] - 1
    spread = np.square(centred).sum()
    return float(chdtrc(df, df * np.square(centred.sum(axis=0)).sum() / spread)) if spread else 1.0


def wilcoxon(differences: np.ndarray) -> float:
    """The two-sided p-value of the signed-rank test, exact for the same samples as in scipy."""
    kept = differences[differences != 0]
    ranks = average_ranks(np.abs(kept))
    lesser = min(ranks[kept > 0].sum(), ranks[kept < 0].sum())
    if len(differences) > (50 if len(set(ranks)) == len(differences) else 13):
        return t_test(ranks.sum() / 2 - lesser, ranks @ ranks / 4, math.inf)
    chances = np.zeros(int(2 * ranks.sum()) + 1)  # of each sum of ranks, in halves
    chances[0] = 1
    for step in (2 * ranks).astype(int):
        chances = (chances + np.roll(chances, step)) / 2
    return min(1.0, float(2 * chances[: int(2 * lesser) + 1].sum()))
