"""The arithmetic of Gaussian classes: moments of rows, and log-densities from covariances."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from mlbench.models.common.threads import blocks, parallel_map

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
    """Weighted Gaussians, ready to evaluate. ``covariance(k)`` gives the k-th one's matrix.

    ``rough`` says that the matrices are conditioned well enough for a first look in float32.
    """

    def __init__(
        self,
        means: np.ndarray,
        covariance: Callable[[int], np.ndarray],
        weights: np.ndarray,
        rough: bool,
        n_jobs: Any,
    ) -> None:
        count, width = means.shape
        self.centre = means.mean(axis=0)
        self.peaks = np.log(weights) - width / 2 * np.log(2 * np.pi)
        # A band is (Gaussians, its rows, 1 + the columns up to its diagonal). The first column meets a 1,
        # and takes off the whitened mean.
        starts = range(0, width, BAND)
        self.bands = [np.empty((count, min(BAND, width - at), 1 + min(at + BAND, width))) for at in starts]

        def factor(k: int) -> None:
            whiten = lapack.dtrtri(np.linalg.cholesky(covariance(k)).T, overwrite_c=True)[0].T
            offset = whiten @ (self.centre - means[k])
            self.peaks[k] += np.log(whiten.diagonal()).sum()
            for at, band in zip(starts, self.bands, strict=True):
                band[k, :, 0], band[k, :, 1:] = offset[at : at + BAND], whiten[at : at + BAND, : at + BAND]

        if width:
            list(parallel_map(factor, range(count), n_jobs if width > WIDE else 1))
        with np.errstate(over="ignore"):
            self.rough = [band.astype(np.float32) for band in self.bands] if rough and width > WIDE else []
        self.block_rows = max(256, TILE // 4 // (count * max(1, min(width, BAND))))

    def logs(self, X: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """Log-densities, (rows, Gaussians). In float32 they are rounded."""
        columns = np.empty((1 + X.shape[1], len(X)), dtype, order="F" if X.shape[1] > 8 else "C")
        columns[0] = 1
        np.subtract(X.T, self.centre[:, None], out=columns[1:])
        squares = np.zeros((len(self.peaks), len(X)))
        group = max(1, TILE // max(1, len(X) * min(X.shape[1], BAND)))
        for band in self.bands if dtype is np.float64 else self.rough:
            _, height, reach = band.shape
            for some, total in zip(blocks(band, group), blocks(squares, group), strict=True):
                white = (some.reshape(-1, reach) @ columns[:reach]).reshape(len(some), height, -1)
                total += np.einsum("kfn,kfn->kn", white, white)
        squares *= -0.5
        squares += self.peaks[:, None]
        return squares.T

    def highest(self, X: np.ndarray) -> np.ndarray:
        """Which Gaussian is highest at each row. Where float32 leaves any doubt, float64 decides."""
        if not self.rough:
            return self.logs(X).argmax(axis=1)
        with np.errstate(all="ignore"):
            logs = self.logs(X, np.float32)
            best, top = logs.argmax(axis=1), logs.max(axis=1, keepdims=True)
            beaten = logs < top - DOUBT * (1 + self.peaks.max() - top)
        doubtful = beaten.sum(axis=1) != logs.shape[1] - 1
        if doubtful.any():
            best[doubtful] = self.logs(X[doubtful]).argmax(axis=1)
        return best
