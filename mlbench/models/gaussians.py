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
    """Log-densities of Gaussians, ready to evaluate. ``covariance(k)`` gives a fresh matrix for class k."""

    def __init__(self, means: np.ndarray, covariance: Callable[[int], np.ndarray], n_jobs: Any) -> None:
        n_classes, width = means.shape
        self.centre = means.mean(axis=0)
        self.whiten = np.empty((n_classes, width, width))

        def factor(k: int) -> None:
            self.whiten[k] = lapack.dtrtri(np.linalg.cholesky(covariance(k)).T, overwrite_c=True)[0].T

        if width:
            list(spread(factor, range(n_classes), n_jobs if width > WIDE else 1))
        self.offsets = self.whiten @ (means - self.centre)[:, :, None]
        self.peaks = np.log(np.einsum("kii->ki", self.whiten)).sum(axis=1) - width / 2 * np.log(2 * np.pi)
        self.block_rows = max(256, TILE // (n_classes * max(1, min(width, BAND))))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Shape (rows, classes)."""
        columns = np.subtract(X.T, self.centre[:, None], order="C")
        squares = np.zeros((len(self.whiten), len(X)))
        group = max(1, TILE // max(1, len(X) * min(len(columns), BAND)))
        for first in range(0, len(self.whiten), group):
            classes = slice(first, first + group)
            for start in range(0, len(columns), BAND):
                stop = start + BAND
                white = self.whiten[classes, start:stop, :stop] @ columns[:stop]
                white -= self.offsets[classes, start:stop]
                squares[classes] += np.einsum("kfn,kfn->kn", white, white)
        squares *= -0.5
        squares += self.peaks[:, None]
        return squares.T
