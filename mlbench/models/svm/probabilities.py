"""Class probabilities for an SVM from its support vectors alone, without fitting it again.

As in Platt scaling, a pair's probability is the sigmoid of a slope times its decision value, and the slope is
fitted to margins of rows that the machine has not seen. Platt gets those from five more fits. Here they are
estimated: leaving out a support vector lowers its margin by its weight times its squared span, which is its
distance in feature space from the other free support vectors (Vapnik and Chapelle, 2000).
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logsumexp, softmax

from mlbench.models.svm import rbf

SAMPLES = 512  # support vectors whose leave-one-out margin is estimated
NEIGHBOURS = 48  # free support vectors, the nearest, from which a span is measured
RIDGE = 1e-3
OTHER_MARGIN = 1.5  # taken for rows that are not support vectors; theirs is at least 1
SLOPES = (0.05, 12.0)


def couple(logits: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) from pairwise log-odds (classes, classes, rows) (Price et al., 1995)."""
    return softmax(-logsumexp(-logits, axis=1), axis=0).T


def fit_slope(
    support: np.ndarray, codes: np.ndarray, weights: np.ndarray, biases: np.ndarray, C: float, n_rows: int
) -> float:
    """One slope for all pairs. ``support`` is mirrored, and ``codes`` gives each vector's class."""
    rivals, vectors = np.nonzero(weights)
    if not len(vectors):
        return 1.0
    chosen = np.random.default_rng(0).permutation(len(vectors))[:SAMPLES]
    margins = np.empty(len(chosen))
    pairs = np.sort([codes[vectors[chosen]], rivals[chosen]], axis=0).T
    for first, second in np.unique(pairs, axis=0):
        here = (pairs == (first, second)).all(axis=1)
        beta = weights[second] * (codes == first) - weights[first] * (codes == second)
        members = np.flatnonzero(beta)
        left_out = members.searchsorted(vectors[chosen[here]])
        margins[here] = _held_out_margins(support[members], beta[members], biases[first, second], C, left_out)
    # Each row takes part in a machine against every other class. One more row, on the wrong side, keeps the
    # slope finite where no margin is negative.
    others = max(0, n_rows * (len(weights) - 1) - len(vectors))
    counts = np.append(np.full(len(chosen), len(vectors) / len(chosen)), [others, 1])
    margins = np.append(margins, [OTHER_MARGIN, -1])

    def gradient(slope: float) -> float:
        return float(counts @ (margins * expit(-slope * margins)))

    low, high = SLOPES
    return low if gradient(low) <= 0 else high if gradient(high) >= 0 else float(brentq(gradient, low, high))


def _held_out_margins(
    support: np.ndarray, beta: np.ndarray, bias: float, C: float, left_out: np.ndarray
) -> list[float]:
    """The margin that each vector of ``left_out`` would have under a machine trained without it."""
    lifted, free = rbf.unmirror(support), np.flatnonzero(np.abs(beta) < C * (1 - 1e-6))
    margins = []
    for some in np.array_split(left_out, 1 + len(left_out) * len(beta) // 2**22):
        for i, row in zip(some, rbf.kernel(support[some], lifted), strict=True):
            near = free[free != i]
            near = near[rbf.top_k(row[near], NEIGHBOURS)]
            # Adding 1 to the kernel stands for the bias.
            gram, cross = rbf.kernel(support[near], lifted[near]) + 1.0, row[near] + 1.0
            span = 2 - cross @ np.linalg.solve(gram + RIDGE * np.eye(len(near)), cross)
            margins.append(np.sign(beta[i]) * (row @ beta + bias) - abs(beta[i]) * max(span, 0))
    return margins
