"""Kernel ridge regression from weighted points to their classes, with leave-one-out scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_softmax

from mlbench.models.common.threads import blocks, parallel_map

BLOCK_VALUES = 2**18  # kernel values computed at once, so that they stay in the cache
JITTER = 1e-4  # added to the centres' kernel matrix, whose float32 factor needs it


class Kernel(NamedTuple):
    """exp(-(gamma · distance) ** power): Laplacian for the power 1, and Gaussian for 2."""

    power: int
    gamma: float

    def of(self, squares: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The values at these squared distances."""
        values = np.multiply(squares, np.float32(self.gamma**2), out=out)
        if self.power == 1:
            np.sqrt(values, out=values)
        np.minimum(values, 30, out=values)  # smaller values lead to slow subnormal products
        return np.exp(np.negative(values, out=values), out=values)

    def between(self, points: np.ndarray, centres: np.ndarray, threads: int = 1) -> np.ndarray:
        values = np.empty((len(points), len(centres)), points.dtype)
        left, right = lifted(points, centres)
        step = max(64, BLOCK_VALUES // len(centres))

        def fill(first: int) -> None:
            block = np.matmul(left[first : first + step], right, out=values[first : first + step])
            self.of(np.abs(block, out=block), out=block)

        list(parallel_map(fill, range(0, len(points), step), threads))
        return values


def lifted(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices whose product is the squared distances."""

    def squares(A: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", A, A)

    centres = centres.astype(points.dtype, copy=False)
    left = np.column_stack([points, squares(points), np.ones(len(points), points.dtype)])
    return left, np.column_stack([-2 * centres, np.ones(len(centres), centres.dtype), squares(centres)]).T


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.abs(np.matmul(*lifted(points, centres)))


@dataclass(frozen=True)
class Points:
    """Labelled points that each stand for ``counts`` rows. ``priors`` has every class's share of the rows."""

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


def _cholesky(matrix: np.ndarray, diagonal: np.ndarray | float) -> np.ndarray:
    """The lower factor of a symmetric matrix plus a diagonal, which grows if rounding calls for that."""
    for extra in (0, 1e-3, 1e-2, 1e-1, 1, 10):
        factor = matrix.copy().T
        np.fill_diagonal(factor, factor.diagonal() * (1 + extra) + diagonal)
        factor, failed = lapack.spotrf(factor, lower=True, overwrite_a=True)
        if not failed:
            return factor
    raise ValueError("the kernel matrix cannot be factored")


def _inverse(factor: np.ndarray) -> np.ndarray:
    return lapack.strtri(factor, lower=True)[0]


def solve(gram: np.ndarray, points: Points, ridge: float, held: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights for a kernel on every point, and the leave-one-out scores of the last ``held`` points."""
    targets = points.targets
    factor = _cholesky(gram, ridge / points.counts)
    weights = lapack.spotrs(factor, targets, lower=True)[0]
    # The last block of a matrix's inverse needs only the last block of its factor.
    corner = _inverse(factor[-held:, -held:])
    return weights, targets[-held:] - weights[-held:] / np.einsum("ij,ij->j", corner, corner)[:, None]


def solve_on_centres(
    kernel: Kernel, centres: np.ndarray, points: Points, ridge: float, held: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """As ``solve``, with kernels on ``centres`` alone (the Nyström method)."""
    whiten = _inverse(_cholesky(kernel.between(centres, centres, threads), JITTER))
    roots = np.sqrt(points.counts, dtype=np.float32)[:, None]
    features = np.empty((len(points), len(centres)), np.float32)

    def fill(rows: np.ndarray) -> None:
        values = kernel.between(points.X[rows], centres) * roots[rows]
        for columns in _panels(len(centres)):  # whiten is triangular
            features[rows[0] : rows[-1] + 1, columns] = (
                values[:, : columns.stop] @ whiten[columns, : columns.stop].T
            )

    list(parallel_map(fill, blocks(np.arange(len(points)), 1024), threads))
    gram = sum(parallel_map(lambda part: part.T @ part, np.array_split(features, 4), threads))
    factor = _cholesky(np.asarray(gram), ridge)
    targets = points.targets
    weights = lapack.spotrs(factor, features.T @ (roots * targets), lower=True)[0]
    last = features[-held:]
    leverages = (lapack.strtrs(factor, last.T, lower=True)[0] ** 2).sum(axis=0).clip(max=0.99)
    residuals = (targets[-held:] - last @ weights / roots[-held:]) / (1 - leverages[:, None])
    return whiten.T @ weights, targets[-held:] - residuals


def _panels(width: int) -> list[slice]:
    return [slice(first, min(first + 384, width)) for first in range(0, width, 384)]


def calibrate(scores: np.ndarray, points: Points) -> tuple[float, np.ndarray, float]:
    """The slope and biases that make softmax(slope · scores + biases) fit the classes, and its log loss.

    The biases are a multiple of the priors, or nearly so: two numbers are fitted, by Newton's method.
    """
    n, k = scores.shape
    weights = points.counts / points.counts.sum()
    # As in Platt scaling, one doubtful label keeps the slope finite where every answer is right.
    truth = (points.targets + points.priors) * (1 - 1 / (n + 1)) + points.priors / (n + 1)
    logs = np.log(points.priors)
    terms = np.stack([(scores + points.priors).T, np.broadcast_to((logs - logs.mean())[:, None], (k, n))])
    observed = np.einsum("tki,ik,i->t", terms, truth, weights)
    stiffness = np.array([1e-3, 1.0]) / n
    best, loss, step = np.array([4.0, 0.0]), np.inf, np.zeros(2)
    for _ in range(20):
        trial = np.maximum(best - step, [0.0, -1.0])
        logits = log_softmax(np.tensordot(trial, terms, 1), axis=0)
        value = stiffness @ trial**2 / 2 - np.einsum("ki,ik,i", logits, truth, weights)
        if value > loss + 1e-5:
            step /= 2
            continue
        best, loss, gain = trial, value, loss - value
        if gain < 1e-4 * loss + 1e-9:
            break
        weighted = terms * np.exp(logits)
        means = weighted.sum(axis=1)
        hessian = (weighted * weights).reshape(2, -1) @ terms.reshape(2, -1).T - (means * weights) @ means.T
        step = np.linalg.solve(hessian + np.diag(stiffness), means @ weights - observed + stiffness * best)
    return best[0], best[0] * points.priors + best[1] * logs, loss
