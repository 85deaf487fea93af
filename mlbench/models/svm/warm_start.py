"""A rough solution of a two-class SVM from a low-rank kernel, for the exact solver to start from.

The kernel matrix is replaced by FFᵀ + D: Nyström features, and a diagonal for what they miss. The primal of
that problem has a smoothed hinge loss and one unknown for each feature, so Newton's method solves it quickly.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import brentq

from mlbench.models.common.threads import slices
from mlbench.models.svm import rbf

RANK = 128
JITTER = 1e-3
DIAGONAL_SHARE = 0.15  # the whole of what the features miss would leave too many rows free
SMOOTHING = (2.0, 0.4, 0.1)  # added, stage by stage, to the width of the hinge's rounded corner
STEPS = 8  # at most, in each stage


def warm_start(gram: rbf.Gram, signs: np.ndarray, C: float) -> np.ndarray:
    """A feasible β, for rows in random order."""
    F, missed = _nystrom(gram)
    bounds = np.array([np.minimum(C * signs, 0), np.maximum(C * signs, 0)])
    weights, residual = np.zeros(F.shape[1], np.float32), signs.astype(np.float32)
    for smoothing in SMOOTHING:
        gain = 1 / (DIAGONAL_SHARE * missed + smoothing / C)
        for _ in range(STEPS):
            if _newton(F, weights, residual, gain, bounds.astype(np.float32)) < 1e-4 * C * len(F):
                break
    beta = (gain * residual).clip(*bounds)
    # Restore Σβ = 0 at the cost of the rows that are nearest their margin.
    excess = beta.sum()
    rows = np.flatnonzero(beta * excess > 0)
    rows = rows[np.argsort(np.abs(residual[rows]))]
    beta[rows] = np.sign(excess) * (np.cumsum(np.abs(beta[rows])) - abs(excess)).clip(0, np.abs(beta[rows]))
    return beta


def _nystrom(gram: rbf.Gram) -> tuple[np.ndarray, np.ndarray]:
    """Features with the first rows as landmarks, then a column of ones; and the diagonal they miss."""
    lifted, landmarks = gram.lifted, rbf.mirror(gram.lifted[:RANK].copy())
    values, vectors = np.linalg.eigh(rbf.kernel(landmarks, lifted[:RANK]))
    whitening = vectors / np.sqrt(values.clip(0) + JITTER)
    F = np.ones((len(lifted), len(landmarks) + 1), np.float32)

    def fill(rows: slice) -> None:
        F[rows, :-1] = rbf.kernel(lifted[rows], landmarks) @ whitening

    gram.workers.each(fill, slices(len(F), 1024))
    return F, (2 - np.einsum("ij,ij->i", F, F)).clip(0)


def _newton(
    F: np.ndarray, weights: np.ndarray, residual: np.ndarray, gain: np.ndarray, bounds: np.ndarray
) -> float:
    """A step with a line search, in place on ``weights`` and ``residual``. Returns the Newton decrement.

    A row's β is its residual times its gain, clipped to its bounds.
    """
    penalty = np.append(np.ones(len(weights) - 1), 1e-3).astype(np.float32)  # the last weight is the bias
    beta = (gain * residual).clip(*bounds)
    free = (beta > bounds[0]) & (beta < bounds[1])
    scaled, descent = F[free] * np.sqrt(gain[free, None]), beta @ F - penalty * weights
    _, step, failed = lapack.sposv(scaled.T @ scaled + np.diag(penalty), descent)
    change = F @ step

    def slope(length: float) -> float:
        moved = (gain * (residual - length * change)).clip(*bounds)
        return moved @ change - (penalty * (weights + length * step)) @ step

    if failed or not slope(0) > 0:
        return 0
    length = 1 if slope(1) >= 0 else brentq(slope, 0, 1, xtol=0.02)
    weights += length * step
    residual -= length * change
    return descent @ step
