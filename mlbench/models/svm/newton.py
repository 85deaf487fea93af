"""Second-order steps for the SVM's dual problem, for the last stretch, on which SMO is slow.

Each looks for the step d that minimises ½ dᵀKd - residualᵀd, with Σd = 0 and low ≤ d ≤ high. Both are the
primal-dual active set method: solve for the free weights, pin those that leave their bounds, release pinned
ones that pull inwards, and repeat. That can fail, and the result is then None. The caller keeps a step only
if it lowers the objective, and checks for itself whether the optimum is reached.
"""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from mlbench.models.svm.rbf import Gram

ROUNDS = 12
RELEASING_ROUNDS = 6  # in later rounds weights are only pinned, never released, so that they cannot cycle
MOST_PINNED = 0.9  # of the weights; more would cost more than the step gains
LEAST_FREE = 0.4  # of the weights, for conjugate gradients to go on
CG_ITERATIONS = 4  # in each round


def newton_step(
    K: np.ndarray, residual: np.ndarray, low: np.ndarray, high: np.ndarray, ridge: float
) -> np.ndarray | None:
    """Solves with one Cholesky factor of K + ridge.

    Weights are pinned by Lagrange multipliers, each of which costs one triangular solve.
    """
    n, shifted = len(K), K.copy()
    shifted.flat[:: n + 1] += ridge
    factor, failed = lapack.get_lapack_funcs("potrf", (K,))(shifted.T, overwrite_a=True, clean=False)
    if failed:
        return None

    def solve(right: np.ndarray, transposed: bool) -> np.ndarray:
        return solve_triangular(factor, right.astype(K.dtype, copy=False), transposed, check_finite=False)

    # With K + ridge = UᵀU, a constraint aᵀd = b becomes the column U⁻ᵀa. The first one is Σd = 0.
    target, columns = solve(residual, True), solve(np.ones((n, 1)), True)
    gram, known = (columns.T @ columns).astype(np.float64), np.zeros(0, np.intp)
    side = np.zeros(n)  # 1 where pinned to the upper bound, -1 to the lower
    for attempt in range(ROUNDS):
        used, pinned = np.append(True, side[known] != 0), known[side[known] != 0]
        bounds, multipliers = np.where(side > 0, high, low)[pinned], np.zeros(len(used), K.dtype)
        excess = (target @ columns)[used] - np.append(0, bounds)
        try:
            multipliers[used] = np.linalg.solve(gram[used][:, used], excess)
        except np.linalg.LinAlgError:
            break
        step = solve(target - columns @ multipliers, False).astype(np.float64)
        step[pinned] = bounds
        if ((step >= low) & (step <= high)).all():
            return _repair(step, low, high)
        if attempt < RELEASING_ROUNDS:
            side[known[multipliers[1:] * side[known] < 0]] = 0
        side[step > high], side[step < low] = 1, -1
        new = np.setdiff1d(np.flatnonzero(side), known)
        known = np.append(known, new)
        if len(known) > n * MOST_PINNED:
            break
        added = solve((new[:, None] == np.arange(n)).T, True)
        columns = np.hstack([columns, added])
        products = columns.T @ added
        gram = np.block([[gram, products[: len(gram)]], [products.T]])
    return None


def cg_step(
    gram: Gram, residual: np.ndarray, low: np.ndarray, high: np.ndarray, tol: float
) -> np.ndarray | None:
    """Solves by conjugate gradients on the whole kernel matrix, which must be well conditioned."""
    # The kernel's first-order Taylor term, BBᵀ, has its largest eigenvalues, so I + BBᵀ preconditions it.
    # With few rows for each feature only the constant term's is large.
    lifted = gram.lifted
    terms = lifted if len(lifted) > 8 * lifted.shape[1] else lifted[:, -1:]
    terms = terms * np.exp(lifted[:, -2:-1])
    step, free = np.zeros(len(residual)), np.ones(len(residual), bool)

    def centred(values: np.ndarray) -> np.ndarray:
        return (values - values[free].mean()) * free

    for _ in range(ROUNDS):
        B = (terms - terms[free].mean(axis=0)) * free[:, None]
        inverse = np.linalg.inv(np.eye(B.shape[1], dtype=B.dtype) + B.T @ B)
        direction, size = np.zeros(len(step)), 1.0
        for _ in range(CG_ITERATIONS):
            left = centred(residual)
            towards = centred(left - B @ (inverse @ (left.astype(B.dtype) @ B)))
            direction, size = towards + (left @ towards) / size * direction, left @ towards
            product = gram.multiply(direction)
            if (curvature := direction @ product) <= 0:
                return None
            step, residual = step + size / curvature * direction, residual - size / curvature * product
        pull, inside = residual - residual[free].mean(), step.clip(low, high)
        free = np.where(free, inside == step, np.where(step == low, pull, -pull) > 0)
        if free.mean() < LEAST_FREE:
            return None
        if (inside != step).any():
            inside -= free * (inside.sum() / free.sum())
            step, residual = inside, residual - gram.multiply(inside - step)
        elif np.ptp(pull[free]) < tol:
            break
    return _repair(step.clip(low, high), low, high)


def _repair(step: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray | None:
    """Make the sum zero again, which rounding or clipping has changed, by moving only free weights."""
    excess = step.sum()
    room = np.minimum(step - low, high - step)
    return step - room * (excess / room.sum()) if room.sum() > abs(excess) else None
