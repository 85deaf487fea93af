"""A calibration map: softmax(w · terms(p) + bias), with w ≥ 0 and a bias for each class.

With log p as its only term this is temperature scaling with biases, or Platt's method for two classes. Two
more terms let it mend the saturated probabilities of a Gaussian model, and the zeros of a forest. All three
rise with p, so the map never reverses the order of two-class scores.
"""

import numpy as np

TERMS = 3
IDENTITY = np.array([1.0, 0.0, 0.0])
PENALTY = 1.0  # on the squared distance from the identity map, against the sum of the rows' log losses
MOST_CELLS = 1_000_000  # past this many, evenly spaced rows stand for all


def _terms(probabilities: np.ndarray) -> np.ndarray:
    """Shape (rows, classes, TERMS)."""
    p = np.clip(probabilities.astype(np.float64), 1e-300, 1)
    return np.stack([np.log(p + 1e-6), -np.log1p(-np.log(p)), p], axis=-1)


def fit(probabilities: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases of least log loss. ``truth`` is each row's column in ``probabilities``."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    step = probabilities.size // MOST_CELLS + 1
    terms, truth = _terms(probabilities[::step]), truth[::step]
    rows, classes = np.arange(len(truth)), probabilities.shape[1]
    start = np.concatenate([IDENTITY, np.zeros(classes)])

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(terms @ x[:TERMS] + x[TERMS:], axis=1)
        residuals = np.exp(log_p)
        residuals[rows, truth] -= 1
        gradient = np.concatenate([np.tensordot(residuals, terms), residuals.sum(axis=0)])
        moved = x - start
        return PENALTY * moved @ moved / 2 - log_p[rows, truth].sum(), gradient + PENALTY * moved

    bounds = [(0, None), (1e-3, None), (0, None)] + [(None, None)] * classes  # so it rises strictly
    x = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return x[:TERMS], x[TERMS:]


def apply(probabilities: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    from scipy.special import softmax

    return softmax(_terms(probabilities) @ weights + biases, axis=1)
