"""Solves a two-class SVM with libsvm, a working set at a time."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from mlbench.models import rbf

TOLERANCE = 1e-3
FIRST_ROWS = 300
NEW_ROWS = 600
MAX_ROWS = 2000


def solve(gram: np.ndarray, labels: np.ndarray, C: float, tol: float = TOLERANCE) -> SVC:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=C, kernel="precomputed", tol=tol, random_state=0).fit(gram, labels)


def solve_pair(lifted: np.ndarray, rows: np.ndarray, signs: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    random = np.random.default_rng(0)
    work = np.concatenate(
        [random.permutation(np.flatnonzero(signs == s))[: FIRST_ROWS // 2] for s in (1, -1)]
    )
    while True:
        chosen = lifted[rows[work]]
        model = solve(rbf.kernel(chosen, rbf.mirror(chosen.copy())), signs[work], C)
        support, weights = work[model.support_], model.dual_coef_[0]
        margins = signs * (rbf.weighted_sums(lifted, rows, rows[support], weights) + model.intercept_[0])
        margins[work] = np.inf
        violators = np.flatnonzero(margins < 1 - TOLERANCE)
        if not len(violators):
            beta = np.zeros(len(rows))
            beta[support] = weights
            return beta, model.intercept_[0]
        work = np.concatenate([work, violators[np.argsort(margins[violators])[:NEW_ROWS]]])
