"""The arithmetic of Gaussian classes: moments of rows, and log-densities from covariances."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from mlbench.models.threads import blocks, spread

# A float32 sum of 1,024 products of numbers from -128 to 127 is exact.
EXACT_ROWS = 1024
# Whitening matrices are triangular; multiplying them in bands of this many rows skips most of the zeros.
BAND = 96
TILE = 2**18
WIDE = 64
# A generous bound on float32's relative error in a squared distance, for a well-conditioned covariance.
DOUBT = 3e-5


def moments(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of ``X[rows]``, and the sum of the outer products of their deviations from it."""
    is_bytes = X.dtype == np.uint8
    width = X.shape[1]
    origin = np.full(width, 128, np.float32) if is_bytes else X[rows[0]].astype(np.float64)
    total, products = np.zeros(width), np.zeros((width, width))
    for block in blocks(rows, EXACT_ROWS if is_bytes else max(EXACT_ROWS, TILE // width)):
        shifted = X.take(block, axis=0).astype(origin.dtype, copy=False)
        shifted -= origin
        total += np.ones(len(block), origin.dtype) @ shifted
        products += shifted.T @ shifted
    products -= np.outer(total, total) / len(rows)
    return origin + total / len(rows), products


class Densities:
    """Weighted Gaussians, ready to evaluate. ``covariance(k)`` gives the k-th one's matrix."""

    def __init__(
        self, means: np.ndarray, covariance: Callable[[int], np.ndarray], weights: np.ndarray, n_jobs: Any
    ) -> None:
        count, width = means.shape
        self.centre = means.mean(axis=0)
        self.whiten = np.empty((count, width, width))

        def factor(k: int) -> None:
            self.whiten[k] = lapack.dtrtri(np.linalg.cholesky(covariance(k)).T, overwrite_c=True)[0].T

        if width:
            list(spread(factor, range(count), n_jobs if width > WIDE else 1))
        self.offsets = self.whiten @ (means - self.centre)[:, :, None]
        self.peaks = np.log(np.einsum("kii->ki", self.whiten)).sum(axis=1) + np.log(weights)
        self.peaks -= width / 2 * np.log(2 * np.pi)
        self.block_rows = max(256, TILE // 4 // (count * max(1, min(width, BAND))))

    def logs(self, X: np.ndarray, rough: np.ndarray | None = None) -> np.ndarray:
        """Log-densities, (rows, Gaussians). With ``rough``, ``whiten`` in float32, they are rounded."""
        whiten = self.whiten if rough is None else rough
        columns = np.empty(X.shape[::-1], whiten.dtype, order="F" if X.shape[1] > 8 else "C")
        np.subtract(X.T, self.centre[:, None], out=columns)
        offsets = self.offsets.astype(whiten.dtype, copy=False)
        squares = np.zeros((len(whiten), len(X)))
        group = max(1, TILE // max(1, len(X) * min(len(columns), BAND)))
        for first in range(0, len(whiten), group):
            some = slice(first, first + group)
            for start in range(0, len(columns), BAND):
                stop = start + BAND
                white = whiten[some, start:stop, :stop] @ columns[:stop]
                white -= offsets[some, start:stop]
                squares[some] += np.einsum("kfn,kfn->kn", white, white)
        squares *= -0.5
        squares += self.peaks[:, None]
        return squares.T

    def highest(self, X: np.ndarray, rough: np.ndarray | None) -> np.ndarray:
        """Which Gaussian is highest at each row. Where float32 leaves any doubt, float64 decides."""
        if rough is None:
            return self.logs(X).argmax(axis=1)
        with np.errstate(all="ignore"):
            logs = self.logs(X, rough)
            best, top = logs.argmax(axis=1), logs.max(axis=1, keepdims=True)
            beaten = logs < top - DOUBT * (1 + self.peaks.max() - top)
        doubtful = beaten.sum(axis=1) != logs.shape[1] - 1
        if doubtful.any():
            best[doubtful] = self.highest(X[doubtful], None)
        return best
