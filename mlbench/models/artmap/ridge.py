"""Kernel ridge regression from weighted points to their classes, with leave-one-out scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlbench.models.artmap.cholesky import Cholesky, Tile, invert_lower, small_factor
from mlbench.models.artmap.similarity import Kernel
from mlbench.models.common.threads import parallel_map, slices

JITTER = 1e-5  # times the centres' kernel values, added to their diagonal for the sake of float32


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


def _kernel_tiles(kernel: Kernel, Z: np.ndarray) -> Tile:
    left, right = kernel.rows(Z), kernel.columns(Z)
    return lambda rows, columns: kernel.values(
        [part[rows] for part in left], [part[columns] for part in right]
    )


def solve_small(gram: np.ndarray, points: Points) -> tuple[np.ndarray, np.ndarray]:
    """For a kernel matrix, which is changed, and a ridge of 1: the weights, and the leave-one-out scores."""
    np.fill_diagonal(gram, gram.diagonal() + 1 / points.counts)
    inverse, targets = invert_lower(small_factor(gram.T)), points.targets
    weights = inverse.T @ (inverse @ targets)
    return weights, targets - weights / np.einsum("ij,ij->j", inverse, inverse)[:, None]


def solve(kernel: Kernel, points: Points, shares: np.ndarray, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights for a kernel on every point, and leave-one-out scores of the last points.

    ``shares`` has a number for each of those: how much of its count is left out.
    """
    targets, last = points.targets, slice(-len(shares), None)
    factor = Cholesky(_kernel_tiles(kernel, points.X), 1 / points.counts, threads)
    weights = factor.solve(targets)
    # The last block of a matrix's inverse needs only the last block of its factor.
    corner = invert_lower(factor.lower[last, last])
    divisors = shares * np.einsum("ij,ij->j", corner, corner) + (1 - shares) * points.counts[last]
    return weights, targets[last] - weights[last] / divisors[:, None]


class Nystrom:
    """Ridge regression with kernels on ``centres`` alone, in coordinates that whiten them."""

    def __init__(
        self, kernel: Kernel, centres: np.ndarray, points: Points, probes: Probes, threads: int
    ) -> None:
        m, columns = len(centres), kernel.columns(centres)
        jitter = np.full(m, JITTER * (kernel.plain + kernel.learned), np.float32)
        self.basis = Cholesky(_kernel_tiles(kernel, centres), jitter, threads)
        X = np.concatenate([points.X, probes.X])
        features = np.empty((len(X), m), np.float32)

        def fill(rows: slice) -> None:
            features[rows] = self.basis.whiten(kernel.between(X[rows], columns))

        list(parallel_map(fill, slices(len(X), 512), threads))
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
        factor = Cholesky(lambda rows, columns: self.gram[rows, columns].copy(), diagonal, self.threads)
        weights = factor.solve(self.moments)
        owned, probed = parallel_map(
            lambda X: factor.whiten(X.copy()), [self.owned, self.probed], self.threads
        )
        leverages = self.shares * np.einsum("ij,ij->i", owned, owned)
        pulls = self.shares * np.einsum("ij,ij->i", owned, probed) / (1 - leverages).clip(1e-3)
        residuals = self.owned_targets - self.owned @ weights
        return self.basis.back_substitute(weights), self.probed @ weights - pulls[:, None] * residuals
