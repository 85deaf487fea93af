"""Statistics of each column, without a float copy of all the rows."""

import numpy as np

from mlbench.models.common.threads import blocks

TILE = 2**17


def column_range(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value, in float64."""
    return X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)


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
