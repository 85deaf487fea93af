"""Solves a two-class SVM with libsvm, a working set at a time, so that memory grows with the rows alone.

With signs y = ±1, the dual problem is to minimise ½ βᵀKβ - yᵀβ over Σβ = 0 and 0 ≤ yβ ≤ C. A row's
residual is y - Kβ. At the optimum one bias lies above the residual of every row whose β can still rise, and
below that of every row whose β can still fall. The gap is how far the two overlap, as in libsvm.

Small steps on rows that violate this find the support vectors. Once few are missing, larger steps solve for
all the rows strictly between their bounds (the free rows) together: by libsvm if they are few, and else by
Newton's method. Where nearly every row is free, conjugate gradients solve the whole problem first.
"""

from collections.abc import Callable

import numpy as np
from sklearn.svm import _libsvm

from mlbench.models.svm import rbf
from mlbench.models.svm.newton import cg_step, newton_step
from mlbench.models.svm.rbf import Gram, top_k

TOLERANCE = 1e-3
FIRST_ROWS = 300
STEP_ROWS = 700
NARROW_STEP_ROWS = 400
KEPT_ROWS = 150
FINISH_ROWS = 3000
NARROW_FINISH_ROWS = 1200  # with few features small steps are cheap, and starting afresh is dear
FINISH_NEW_ROWS = 500
FINISH_GAP = 2.5
# libsvm holds the kernel in float32. Under a huge C, only small steps get past that rounding.
MAX_FINISHES = 12
# Rows this close to violating their margin join a finishing step, so that it cannot push them over.
NEAR = 0.05
PINNING_DIAGONAL = -1e12
NEWTON_FREE_ROWS = 500  # or more
NEWTON_GAP = 0.35  # with a wider gap, too many weights have yet to find their bounds
DENSE = 0.9  # the share of the first rows that must be free, for the problem to be solved whole
NOISY = 0.15  # and, on many rows, the share of all that the first step must get wrong


def libsvm(
    gram: np.ndarray, labels: np.ndarray, C: float, tol: float = TOLERANCE, room: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The signed weights (classes - 1, samples) and each pair's bias, which favour the lower label.

    This is the solver behind ``SVC``, whose own checks take longer than a small problem does. A sample's
    upper bound is C times its ``room``.
    """
    _libsvm.set_verbosity_wrap(0)
    support, _, _, found, biases, *_ = _libsvm.fit(
        np.ascontiguousarray(gram, np.float64),
        labels.astype(np.float64),
        kernel="precomputed",
        C=C,
        tol=tol,
        sample_weight=np.ones(len(gram)) if room is None else room,
    )
    weights = np.zeros((len(found), len(gram)))
    weights[:, support] = found
    return weights, biases


class Pair:
    """The problem for two classes' lifted rows, in random order. ``signs`` tells the classes apart."""

    def __init__(self, lifted: np.ndarray, signs: np.ndarray, C: float, n_jobs: int) -> None:
        self.gram, self.signs, self.C = Gram(lifted, FINISH_ROWS, n_jobs), signs, C
        self.lower, self.upper = np.minimum(signs * C, 0.0), np.maximum(signs * C, 0.0)
        self.beta = np.zeros(len(signs))
        self.residual = signs.astype(np.float64)
        # Shrinking: only active rows keep their residuals up to date. Drift bounds the others' errors.
        self.active = np.arange(len(signs))
        self.drift = np.zeros(len(signs))
        self.random = np.random.default_rng(0)

    def solve(self, tick: Callable[[float], None]) -> tuple[np.ndarray, float]:
        """β and the bias. ``tick`` hears roughly how far the work is before every step."""
        up, down = (np.flatnonzero(self.signs == sign)[: FIRST_ROWS // 2] for sign in (1, -1))
        kept, finishes = self._step(up, down, gap=2), 0
        if self._is_dense():
            self._solve_whole()
        newton_gap = NEWTON_GAP
        while True:
            rising, falling = self._movable_residuals(self.active)
            gap, free = rising.max() - falling.min(), rising == falling
            bias = float(rising[free].mean() if free.any() else (rising.max() + falling.min()) / 2)
            if gap < TOLERANCE:
                if self._refresh(bias):
                    continue
                return self.beta, bias
            tick(float(np.clip(np.log(gap / 10) / np.log(TOLERANCE / 10), 0, 1)))
            violations = np.maximum(rising - bias, bias - falling)
            active, missing = self.active, int((violations[~free] > 0).sum())
            size = min(len(active), free.sum() + missing + FINISH_NEW_ROWS)
            fits = missing <= FINISH_NEW_ROWS and size <= (
                FINISH_ROWS if self.gram.wide else NARROW_FINISH_ROWS
            )
            if gap < newton_gap and NEWTON_FREE_ROWS <= free.sum() < FINISH_ROWS:
                work = self._free_and_worst(
                    free, violations, 0, min(FINISH_NEW_ROWS, FINISH_ROWS - free.sum())
                )
                # Small steps take over after a failure, or once Newton's stop narrowing the gap.
                newton_gap = 0.9 * min(newton_gap, 2 * gap) if self._newton(work, bias, gap) else gap / 2
                kept = kept[:0]
            elif fits and gap < FINISH_GAP and finishes < MAX_FINISHES:
                work = self._free_and_worst(free, violations, -NEAR, missing + FINISH_NEW_ROWS)
                self._finish(work, gap)
                kept, finishes = kept[:0], finishes + 1
            else:
                up, down = (
                    self._union(active[self._draw(side)], kept) for side in (rising - bias, bias - falling)
                )
                kept, work = self._step(up, down, gap), np.concatenate([up, down])
            if not self.gram.cached and gap < 4:
                self.active = self._union(active[violations > -max(gap / 2, 2 * NEAR)], work)

    def _free_and_worst(
        self, free: np.ndarray, violations: np.ndarray, least: float, count: int
    ) -> np.ndarray:
        """The free rows, and up to ``count`` of the others with the largest violations above ``least``."""
        others = np.flatnonzero(~free & (violations > least))
        return self.active[self._union(np.flatnonzero(free), others[top_k(violations[others], count)])]

    def _is_dense(self) -> bool:
        """Whether the first step suggests that most rows will be free, and the whole kernel matrix fits."""
        n, free = len(self.beta), int(((self.beta > self.lower) & (self.beta < self.upper)).sum())
        noisy = float(np.mean(self.signs * self.residual > 1)) > NOISY
        return free > DENSE * FIRST_ROWS and n * n <= rbf.CACHED_VALUES and (noisy or n <= FINISH_ROWS)

    def _solve_whole(self) -> None:
        self.gram.fill()
        step = cg_step(
            self.gram, self.residual, self.lower - self.beta, self.upper - self.beta, TOLERANCE / 2
        )
        if step is not None:
            self._move_if_better(self.active, step, self.gram.multiply(step))

    def _move_if_better(self, rows: np.ndarray, step: np.ndarray, pull: np.ndarray) -> bool:
        if better := bool(step @ (self.residual[rows] - pull / 2) > 0):
            self._move(rows, step, pull)
        return better

    def _newton(self, rows: np.ndarray, bias: float, gap: float) -> bool:
        K = np.empty((len(rows), len(rows)), self.gram.lifted.dtype)
        self.gram.square(rows, K)
        beta, residual = self.beta[rows], self.residual[rows] - bias
        ridge = float(np.clip(gap / 100, 1e-4, 1e-3))
        step = newton_step(K, residual, self.lower[rows] - beta, self.upper[rows] - beta, ridge)
        return step is not None and self._move_if_better(rows, step, K @ step.astype(K.dtype))

    def _union(self, some: np.ndarray, others: np.ndarray) -> np.ndarray:
        """``np.union1d`` of row numbers, without its hashing and sorting."""
        chosen = np.zeros(len(self.beta), bool)
        chosen[some] = chosen[others] = True
        return np.flatnonzero(chosen)

    def _movable_residuals(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residuals where β can rise, else -∞; and where it can fall, else ∞."""
        beta, residual = self.beta[rows], self.residual[rows]
        rising = np.where(beta < self.upper[rows], residual, -np.inf)
        return rising, np.where(beta > self.lower[rows], residual, np.inf)

    def _draw(self, violations: np.ndarray) -> np.ndarray:
        """The worst violator and others at random, the worse the likelier.

        The very worst lie close together and move as one, so a step on them alone gains little.
        """
        chances = np.where(violations > 0, violations * self.random.random(len(violations)) ** 8, violations)
        count = (STEP_ROWS if self.gram.wide else NARROW_STEP_ROWS) // 2
        return np.append(top_k(chances, count), violations.argmax())

    def _refresh(self, bias: float) -> bool:
        """Undo the shrinking of rows that may have drifted across the bias; false if there are none."""
        rising, falling = self._movable_residuals(np.arange(len(self.beta)))
        doubtful = np.maximum(rising - bias, bias - falling) > -self.drift - TOLERANCE
        doubtful[self.active] = False
        rows, support = np.flatnonzero(doubtful), np.flatnonzero(self.beta)
        if len(rows):
            self.residual[rows] = self.signs[rows] - self.gram.sums(self.beta[support], support, rows)
            self.drift[rows] = 0
            self.active = self._union(self.active, rows)
        return len(rows) > 0

    def _step(self, up: np.ndarray, down: np.ndarray, gap: float) -> np.ndarray:
        """Let β rise on ``up`` and fall on ``down``; returns the free rows that moved most."""
        up, down = up[self.beta[up] < self.upper[up]], down[self.beta[down] > self.lower[down]]
        rows, direction = np.concatenate([up, down]), np.repeat([1, -1], [len(up), len(down)])
        step = self._improve(rows, self.beta[rows], direction, np.clip(gap / 6, TOLERANCE / 2, 1))
        free = (self.beta[rows] > self.lower[rows]) & (self.beta[rows] < self.upper[rows])
        return rows[free][top_k(np.abs(step[free]), KEPT_ROWS)]

    def _finish(self, rows: np.ndarray, gap: float) -> None:
        """Solve for ``rows`` afresh, each from its nearer bound, which lets it end anywhere."""
        high = self.upper[rows] - self.beta[rows] < self.C / 2
        start = np.where(high, self.upper[rows], self.lower[rows])
        self._improve(rows, start, np.where(high, -1, 1), TOLERANCE / 2 if gap < 0.3 else gap / 20)

    def _improve(self, rows: np.ndarray, start: np.ndarray, direction: np.ndarray, tol: float) -> np.ndarray:
        """Have libsvm find the best move of each β from ``start`` in its ``direction``, the rest fixed.

        A row may come twice, once in each direction. libsvm starts from zero and takes no linear term, so
        two extra samples stand for all that is held: the kernel row of one carries its pull, the difference
        of their two upper bounds carries its sum, and a hugely negative diagonal pins both to those bounds.
        """
        n, C, before = len(rows), self.C, self.beta[rows]
        gram = np.zeros((n + 2, n + 2))
        K = gram[:n, :n]
        self.gram.square(rows, K)
        owed = (before - start).sum() / C
        limit = np.where(direction > 0, self.upper[rows], self.lower[rows])
        room = np.concatenate([np.abs(limit - start) / C, [1 + max(0, -owed), 1 + max(0, owed)]])
        gram[n, :n] = gram[:n, n] = (direction - self.residual[rows] - K @ (before - start)) / (C * room[n])
        gram[n, n] = gram[n + 1, n + 1] = PINNING_DIAGONAL / C
        moves, _ = libsvm(gram, -np.concatenate([direction, [1, -1]]), C, tol, room)
        step = start - before + moves[0, :n]
        self._move(rows, step, K @ step)
        return step

    def _move(self, rows: np.ndarray, step: np.ndarray, pull: np.ndarray) -> None:
        """Add ``step`` to β. ``pull`` is what that adds to Kβ on ``rows`` themselves."""
        np.add.at(self.beta, rows, step)
        for bound in (self.lower, self.upper):
            there = rows[np.abs(self.beta[rows] - bound[rows]) < self.C * 1e-14]
            self.beta[there] = bound[there]
        self.residual[rows] -= pull
        sources, places = np.unique(rows[step != 0], return_inverse=True)
        others = self.active[np.isin(self.active, rows, invert=True, kind="table")]
        if len(others):
            self.residual[others] -= self.gram.sums(np.bincount(places, step[step != 0]), sources, others)
        # No residual moves by more than the length of the step in the kernel's feature space.
        self.drift += np.sqrt(abs(step @ pull))
        self.drift[self.active] = 0
