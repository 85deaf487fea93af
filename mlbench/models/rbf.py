"""The RBF kernel as one matrix product and an exponential."""

import numpy as np

from mlbench.models.threads import blocks

TILE = 2**18
# Rows are clipped to this many kernel widths from the centre, so that their squares stay finite.
FAR = 1e15


def lift(X: np.ndarray, centre: np.ndarray, gamma: float, dtype: np.dtype | type) -> np.ndarray:
    """Rows (z, -|z|²/2, 1) for z = √(2γ)(x - centre), so that -γ|x - x'|² is a product of two of them."""
    lifted = np.empty((len(X), X.shape[1] + 2), dtype)
    exact = np.promote_types(X.dtype, dtype) if X.itemsize > 1 else np.dtype(dtype)
    origin, size = centre.astype(exact), TILE // X.shape[1]
    for block, target in zip(blocks(X, size), blocks(lifted, size), strict=True):
        z = block - origin
        z *= float(np.sqrt(2 * gamma))
        target[:, :-2] = z if X.itemsize == 1 else z.clip(-FAR, FAR, out=z)
        target[:, -2] = np.einsum("nf,nf->n", target[:, :-2], target[:, :-2]) / -2
        target[:, -1] = 1
    return lifted


def mirror(lifted: np.ndarray) -> np.ndarray:
    """Swap the last two columns, in place: the form for the other side of the product."""
    lifted[:, -1], lifted[:, -2] = lifted[:, -2].copy(), 1
    return lifted


def kernel(lifted: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """Shape (lifted rows, mirrored rows)."""
    exponents = lifted @ mirrored.T
    return np.exp(exponents, out=exponents)


def weighted_sums(
    lifted: np.ndarray, rows: np.ndarray, sources: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """``kernel(rows, sources) @ weights`` for two lists of indices, a tile at a time."""
    sums = np.zeros((len(rows), *weights.shape[1:]))
    side = 1024 if lifted.shape[1] > 64 else 256
    for some, their_weights in zip(blocks(sources, 2 * side), blocks(weights, 2 * side), strict=True):
        mirrored, their_weights = mirror(lifted[some]), their_weights.astype(lifted.dtype)
        for part, target in zip(blocks(rows, side), blocks(sums, side), strict=True):
            target += kernel(lifted[part], mirrored) @ their_weights
    return sums
