"""Kernel ridge regression from weighted points to their classes, with leave-one-out scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from mlbench.models.artmap.similarity import Kernel
from mlbench.models.common.threads import parallel_map

TILE = 256
JITTER = 1e-5  # times the centres' kernel values, added to their diagonal for the sake of float32
Tile = Callable[[slice, slice], np.ndarray]


@dataclass(frozen=True)
class Points:
    """Labelled points, each weighted by ``counts``. ``priors`` has every class's share of all rows."""

    X: np.ndarray
    labels: np.ndarray
    counts: np.ndarray
    priors: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | np.ndarray) -> "Points":
        return Points(self.X[rows], self.labels[rows], self.counts[rows], self.priors)

    def at(self, X: np.ndarray) -> "Points":
        return Points(X, self.labels, self.counts, self.priors)

    @property
    def targets(self) -> np.ndarray:
        """One-hot classes less the priors, so that far from every point the priors are the answer."""
        return (self.labels[:, None] == np.arange(len(self.priors))) - self.priors.astype(np.float32)


class Probes(NamedTuple):
    """Rows to score, the point that each belongs to, and the share of that point to leave out for it."""

    X: np.ndarray
    owners: np.ndarray
    shares: np.ndarray


def _tiles(start: int, stop: int, size: int = TILE) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def _factor(matrix: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor. If rounding has left none, the diagonal is raised until there is one."""
    for extra in (0, *10.0 ** np.arange(-4, 8)):
        factor, failed = lapack.spotrf(
            matrix + np.float32(extra) * np.eye(len(matrix), dtype=np.float32) if extra else matrix,
            lower=True,
        )
        if not failed:
            return factor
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


def cholesky(tile: Tile, diagonal: np.ndarray, threads: int) -> np.ndarray:
    """The lower factor of a matrix plus a diagonal. ``tile`` gives a copy of a part of the lower triangle.

    LAPACK's own would hold Python's lock, and its result would depend on the number of threads.
    """
    n = len(diagonal)
    factor = np.zeros((n, n), np.float32)
    for columns in _tiles(0, n):

        def remainder(rows: slice, columns: slice = columns) -> np.ndarray:
            values = tile(rows, columns)
            values -= factor[rows, : columns.start] @ factor[columns, : columns.start].T
            return values

        corner = remainder(columns)
        np.fill_diagonal(corner, corner.diagonal() + diagonal[columns])
        factor[columns, columns] = _factor(corner)
        inverse = invert_lower(factor[columns, columns])

        def fill(rows: slice, columns: slice = columns, inverse: np.ndarray = inverse) -> None:
            factor[rows, columns] = remainder(rows) @ inverse.T

        list(parallel_map(fill, _tiles(columns.stop, n), threads))
    return factor


def _kernel_tiles(kernel: Kernel, Z: np.ndarray) -> Tile:
    left, right = kernel.rows(Z), kernel.columns(Z)
    return lambda rows, columns: kernel.values(
        [part[rows] for part in left], [part[columns] for part in right]
    )


def _solved(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    return lapack.spotrs(factor.T, right)[0]


def solve_small(gram: np.ndarray, points: Points) -> tuple[np.ndarray, np.ndarray]:
    """For a kernel matrix, which is changed, and a ridge of 1: the weights, and the leave-one-out scores."""
    np.fill_diagonal(gram, gram.diagonal() + 1 / points.counts)
    inverse, targets = invert_lower(_factor(gram.T)), points.targets
    weights = inverse.T @ (inverse @ targets)
    return weights, targets - weights / np.einsum("ij,ij->j", inverse, inverse)[:, None]


def solve(kernel: Kernel, points: Points, shares: np.ndarray, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights for a kernel on every point, and leave-one-out scores of the last points.

    ``shares`` has a number for each of those: how much of its count is left out.
    """
    targets, last = points.targets, slice(-len(shares), None)
    factor = cholesky(_kernel_tiles(kernel, points.X), 1 / points.counts, threads)
    weights = _solved(factor, targets)
    # The last block of a matrix's inverse needs only the last block of its factor.
    corner = invert_lower(factor[last, last])
    divisors = shares * np.einsum("ij,ij->j", corner, corner) + (1 - shares) * points.counts[last]
    return weights, targets[last] - weights[last] / divisors[:, None]


class Nystrom:
    """Ridge regression with kernels on ``centres`` alone, in coordinates that whiten them."""

    def __init__(
        self, kernel: Kernel, centres: np.ndarray, points: Points, probes: Probes, threads: int
    ) -> None:
        m, columns = len(centres), kernel.columns(centres)
        jitter = np.full(m, JITTER * (kernel.plain + kernel.learned), np.float32)
        self.whiten = invert_lower(cholesky(_kernel_tiles(kernel, centres), jitter, threads))
        X = np.concatenate([points.X, probes.X])
        features = np.empty((len(X), m), np.float32)

        def fill(rows: slice) -> None:
            features[rows] = _times_lower(kernel.between(X[rows], columns), self.whiten)

        list(parallel_map(fill, _tiles(0, len(X), 2 * TILE), threads))
        features, probed = np.split(features, [len(points)])
        roots = np.sqrt(points.counts)[:, None]
        features *= roots
        targets = roots * points.targets
        self.gram = np.add(*parallel_map(lambda half: half.T @ half, np.array_split(features, 2), threads))
        self.moments = features.T @ targets
        self.probed, self.owned, self.owned_targets = (
            probed.copy(),
            features[probes.owners],
            targets[probes.owners],
        )
        self.shares, self.threads = probes.shares, threads

    def solve(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The centres' weights, and the probes' leave-one-out scores."""
        diagonal = np.full(len(self.gram), ridge, np.float32)
        factor = cholesky(lambda rows, columns: self.gram[rows, columns].copy(), diagonal, self.threads)
        weights, inverse = _solved(factor, self.moments), invert_lower(factor)
        owned, probed = parallel_map(
            lambda X: _times_lower(X, inverse), [self.owned, self.probed], self.threads
        )
        leverages = self.shares * np.einsum("ij,ij->i", owned, owned)
        pulls = self.shares * np.einsum("ij,ij->i", owned, probed) / (1 - leverages).clip(1e-3)
        residuals = self.owned_targets - self.owned @ weights
        return self.whiten.T @ weights, self.probed @ weights - pulls[:, None] * residuals


def _times_lower(X: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """X @ lower.T, skipping most of the zeros."""
    return np.hstack([X[:, : rows.stop] @ lower[rows, : rows.stop].T for rows in _tiles(0, len(lower))])
