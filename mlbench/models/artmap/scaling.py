"""Monotone maps of each feature that tame heavy tails and outliers."""

from dataclasses import dataclass

import numpy as np

from mlbench.models.common.state import check_array
from mlbench.models.common.threads import blocks

KNOTS = 25
REACH = 3.0  # the largest value of ``squash``


def centres_and_scales(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sorted column's median, and the upper quartile of its deviations from that which are not zero.

    Leaving out the zeros gives a rare category's 0/1 column the scale 1, like a common one's.
    """
    n, width = ordered.shape
    centres = ordered[n // 2].astype(np.float64)
    deviations = np.sort(np.abs(ordered - centres), axis=0)
    quartiles = n - 1 - np.count_nonzero(deviations, axis=0) // 4
    scales = deviations[quartiles, np.arange(width)]
    return centres, np.where(scales > 0, scales, scales.max() or 1.0)


def two_valued(ordered: np.ndarray) -> np.ndarray:
    """Which sorted columns hold nothing but their two extremes."""
    return ((ordered == ordered[0]) | (ordered == ordered[-1])).all(axis=0)


def squash(X: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(X - centres) / scales, bent smoothly into (-REACH, REACH), as float32."""
    with np.errstate(over="ignore"):
        t = X - centres.astype(X.dtype)
        t /= scales.clip(np.finfo(X.dtype).tiny, np.finfo(X.dtype).max).astype(X.dtype)
    t = t.clip(-1e6, 1e6, out=t).astype(np.float32, copy=False)
    return np.divide(t, np.sqrt(1 + t * t / REACH**2), out=t)


def unsquash(values: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return centres + scales * (values / np.sqrt(1 - (values / REACH) ** 2))


@dataclass(frozen=True)
class Warp:
    """A piecewise linear map of each feature from ``knots`` to ``levels``, both (n_knots, n_features).

    Values beyond the outer knots count as those knots.
    """

    knots: np.ndarray
    levels: np.ndarray

    @classmethod
    def robust(cls, ordered: np.ndarray) -> "Warp":
        """The mean of each sorted column's rank and its squashed value, so that units do not matter."""
        n = len(ordered)
        shares = (1 - np.cos(np.linspace(0, np.pi, KNOTS))) / 2  # closer together in the tails
        knots = ordered[np.rint(shares * (n - 1)).astype(int)].astype(np.float64)
        ranks = np.transpose(
            [
                column.searchsorted(at) + column.searchsorted(at, "right")
                for column, at in zip(ordered.T, knots.T, strict=True)
            ]
        ) / (2 * n)
        levels = squash(knots, *centres_and_scales(ordered)) + ranks * np.where(two_valued(knots), 2, 3)
        return cls(knots, (levels - levels[KNOTS // 2]) / 2)

    @classmethod
    def shared(cls, ordered: np.ndarray) -> "Warp":
        """One scale for all columns, as suits pixels and embeddings."""
        knots = ordered[[0, -1]].astype(np.float64)
        return cls(knots, (knots - ordered[len(ordered) // 2]) / (np.ptp(knots, axis=0).max() or 1.0))

    def __call__(self, X: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        return _interpolate(X, self.knots, self.levels, dtype)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        return _interpolate(values, self.levels, self.knots, np.float64)

    def check(self, width: int) -> None:
        knots = check_array(self, "knots", "f", (None, width))
        levels = check_array(self, "levels", "f", knots.shape, -100, 100)
        if len(knots) < 2 or (np.diff([knots, levels], axis=1) < 0).any():
            raise ValueError("the features' scales do not rise")


def _interpolate(X: np.ndarray, source: np.ndarray, target: np.ndarray, dtype: type) -> np.ndarray:
    result: np.ndarray = np.empty(X.shape, dtype)
    if len(source) > 2 and len(X) > 32:
        for first in range(0, X.shape[1], 64):  # a band at a time, so that it is read and written by rows
            band = slice(first, first + 64)
            columns = zip(X[:, band].T.copy(), source.T[band], target.T[band], strict=True)
            result[:, band] = np.transpose([np.interp(*column) for column in columns])
        return result
    # All columns at once, which is quicker for few rows or few knots.
    steps = np.diff(source, axis=0)
    slopes = np.diff(target, axis=0) / np.where(steps > 0, steps, 1)
    size = 2**16 // source.size
    for rows, out in zip(blocks(X, size), blocks(result, size), strict=True):
        parts = np.minimum(np.maximum(rows[:, None] - source[:-1], 0), steps)
        out[...] = target[0] + np.einsum("ikj,kj->ij", parts, slopes)
    return result
