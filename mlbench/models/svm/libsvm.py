"""libsvm, through scikit-learn, on kernel matrices that are already computed."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

TOLERANCE = 1e-3
PINNING_DIAGONAL = -1e12


def fit(
    K: np.ndarray, labels: np.ndarray, C: float, tol: float = TOLERANCE, room: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The dual weights (classes - 1, samples), and each pair's bias, which favours the lower label.

    A sample's upper bound is C times its ``room``.
    """
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model = SVC(kernel="precomputed", C=C, tol=tol).fit(K, labels, room)
    weights = np.zeros((len(model.dual_coef_), len(K)))
    weights[:, model.support_] = np.abs(model.dual_coef_)
    return weights, -model.intercept_ if len(weights) == 1 else model.intercept_  # SVC flips a single pair


def best_step(
    padded: np.ndarray, residual: np.ndarray, limits: np.ndarray, C: float, tol: float
) -> np.ndarray:
    """The d between 0 and ``limits`` (none of which is 0) that minimises ½ dᵀKd - residualᵀd, with Σd = 0.

    ``padded`` is K with two spare rows and columns at the end. libsvm takes no linear term, so they become
    two extra samples, one of each class: the first one's kernel row carries the term, the second cancels the
    first in the sum, and a hugely negative diagonal pins both to their upper bound.
    """
    n, direction = len(limits), np.sign(limits).astype(int)
    padded[n:] = padded[:, n:] = 0
    padded[n, :n] = padded[:n, n] = (direction - residual) / C
    padded[n, n] = padded[n + 1, n + 1] = PINNING_DIAGONAL / C
    weights, _ = fit(padded, -np.append(direction, [1, -1]), C, tol, np.append(np.abs(limits) / C, [1, 1]))
    return direction * weights[0, :n]
