"""Column statistics and conversions that need no float64 copy of all the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from mlbench.models.common.threads import blocks

TILE = 2**17
LINE = 1024
# From this many values on, and up to this share of nonzeros, rows go to scikit-learn as a sparse matrix.
SPARSE_VALUES = 2**24
SPARSE_DENSITY = 0.05


def column_range(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value, in float64."""
    low = high = X
    if X.flags.c_contiguous and 0 < 2 * X.shape[1] <= LINE < len(X):
        # NumPy reduces short rows slowly, so several are laid end to end first.
        together = LINE // X.shape[1]
        lines, rest = np.split(X, [len(X) // together * together])
        lines = lines.reshape(-1, together * X.shape[1])
        low, high = (np.vstack([end.reshape(together, -1), rest]) for end in (lines.min(0), lines.max(0)))
    return low.min(axis=0).astype(np.float64), high.max(axis=0).astype(np.float64)


def column_moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance, in float64."""
    first = X[0].astype(np.float64)
    total, squares = np.zeros((2, X.shape[1]))
    for block in blocks(X, TILE // X.shape[1]):
        deviations = block - first
        total += deviations.sum(axis=0)
        squares += np.einsum("ij,ij->j", deviations, deviations)
    shift = total / len(X)
    return first + shift, np.maximum(squares / len(X) - shift**2, 0)


def training_matrix(X: np.ndarray, convert: Callable[[np.ndarray], np.ndarray], layout: str) -> Any:
    """``convert``, which gives float32, applied block by block.

    A large result that is mostly zeros, as one-hot columns are, is sparse, in ``layout``: "csr" or "csc".
    """
    sample = convert(X[:: len(X) // 256 + 1])
    pieces = blocks(X, 8 * TILE // X.shape[1])
    if X.size >= SPARSE_VALUES and np.count_nonzero(sample) < SPARSE_DENSITY * sample.size:
        return sparse.vstack([sparse.csr_array(convert(piece)) for piece in pieces]).asformat(layout)
    if np.may_share_memory(sample, X):  # nothing to convert
        return X
    converted = np.empty(X.shape, np.float32)
    for piece, target in zip(pieces, blocks(converted, len(pieces[0])), strict=True):
        target[:] = convert(piece)
    return converted
