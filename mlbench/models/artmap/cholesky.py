"""Cholesky factors in float32, by tiles.

LAPACK's routines hold Python's lock, and on its own threads their results depend on how many there are.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from mlbench.models.common.threads import parallel_map, slices

TILE = 256
THREADED_VALUES = 400_000  # for less work, starting threads costs more than it saves
Tile = Callable[[slice, slice], np.ndarray]


def small_factor(matrix: np.ndarray) -> np.ndarray:
    """The lower factor. If rounding has left the matrix without one, its diagonal is raised until it has."""
    for extra in 10.0 ** np.arange(-4, 8):
        factor, failed = lapack.spotrf(matrix, lower=True)
        if not failed:
            return factor
        matrix = matrix + np.diag(np.full(len(matrix), extra, np.float32))
    raise ValueError("the kernel matrix cannot be factored")


def invert_lower(factor: np.ndarray) -> np.ndarray:
    """By halves, since matrix products are several times as fast as LAPACK's routine."""
    if len(factor) <= 96:
        return lapack.strtri(factor, lower=True)[0]
    half, inverse = len(factor) // 2, np.zeros(factor.shape, np.float32)
    first = inverse[:half, :half] = invert_lower(factor[:half, :half])
    second = inverse[half:, half:] = invert_lower(factor[half:, half:])
    inverse[half:, :half] = -second @ (factor[half:, :half] @ first)
    return inverse


class Cholesky:
    """The factor ``lower`` of a matrix plus a diagonal. ``tile`` gives a copy of a part of the matrix."""

    def __init__(self, tile: Tile, diagonal: np.ndarray, threads: int) -> None:
        n = len(diagonal)
        self.lower = np.zeros((n, n), np.float32)
        self.inverses: list[np.ndarray] = []  # of the tiles on the diagonal
        for columns in slices(n, TILE):
            corner = self._remainder(tile, columns, columns)
            np.fill_diagonal(corner, corner.diagonal() + diagonal[columns])
            self.lower[columns, columns] = small_factor(corner)
            self.inverses.append(invert_lower(self.lower[columns, columns]))
            is_large = (n - columns.stop) * columns.stop > THREADED_VALUES
            below = slices(n, TILE, columns.stop)
            list(parallel_map(partial(self._fill, tile, columns), below, threads if is_large else 1))

    def _remainder(self, tile: Tile, columns: slice, rows: slice) -> np.ndarray:
        values = tile(rows, columns)
        values -= self.lower[rows, : columns.start] @ self.lower[columns, : columns.start].T
        return values

    def _fill(self, tile: Tile, columns: slice, rows: slice) -> None:
        self.lower[rows, columns] = self._remainder(tile, columns, rows) @ self.inverses[-1].T

    def whiten(self, X: np.ndarray) -> np.ndarray:
        """X @ inverse(lower).T, in the memory of X."""
        for columns, inverse in zip(slices(len(self.lower), TILE), self.inverses, strict=True):
            known = X[:, : columns.start] @ self.lower[columns, : columns.start].T
            X[:, columns] = np.subtract(X[:, columns], known, out=known) @ inverse.T
        return X

    def back_substitute(self, right: np.ndarray) -> np.ndarray:
        """inverse(lower).T @ right"""
        return lapack.strtrs(self.lower.T, right)[0]

    def solve(self, right: np.ndarray) -> np.ndarray:
        return lapack.spotrs(self.lower.T, right)[0]
