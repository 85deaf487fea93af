"""Solves a two-class SVM a working set at a time, so that memory grows with the rows alone.

With signs y = ±1, the dual problem is to minimise ½ βᵀKβ - yᵀβ over Σβ = 0 and 0 ≤ yβ ≤ C. A row's
residual is y - Kβ. At the optimum one bias lies above the residual of every row whose β can still rise, and
below that of every row whose β can still fall. The gap is how far the two overlap, as in libsvm.

Small steps by libsvm, on rows that violate this, find the support vectors. Once the gap is narrow, Newton's
method solves for all the rows strictly between their bounds (the free rows) together. A first small step
shows whether a better start pays: conjugate gradients where nearly every row is free, and a low-rank
solution where the classes overlap.
"""

from collections.abc import Callable

import numpy as np

from mlbench.models.common.threads import Workers
from mlbench.models.svm import rbf
from mlbench.models.svm.libsvm import TOLERANCE, best_step
from mlbench.models.svm.newton import cg_step, newton_step
from mlbench.models.svm.rbf import Gram, top_k
from mlbench.models.svm.warm_start import warm_start

FIRST_ROWS = 300
STEP_ROWS = 650
EASY_STEP_ROWS = 400  # where the features are few and the classes hardly overlap
KEPT_ROWS = 150  # of one small step's free rows, for the next
NEWTON_ROWS = 3000  # at most
NEWTON_NEW_ROWS = 500  # of those, how many may be at a bound
NEWTON_GAP = 0.5  # with a wider gap, too many weights have yet to find their bounds
UNSHRINK_GAP = 1.0  # rows that were shrunk by mistake must return before Newton's steps begin
DENSE = 0.9  # the share of the first rows that must be free, for the problem to be solved whole
NOISY = 0.15  # the share of all rows that the first step must get wrong, for a better start to pay


class Pair:
    """The problem for two classes' lifted rows, in random order. ``signs`` tells the classes apart."""

    def __init__(self, lifted: np.ndarray, signs: np.ndarray, C: float, workers: Workers) -> None:
        self.gram, self.signs, self.C = Gram(lifted, NEWTON_ROWS, workers), signs, C
        self.lower, self.upper = np.minimum(signs * C, 0.0), np.maximum(signs * C, 0.0)
        self.beta = np.zeros(len(signs))
        self.residual = signs.astype(np.float64)
        self.active = np.arange(len(signs))  # shrinking: only these rows keep their residuals up to date
        self.checkpoint = self.beta.copy(), self.residual.copy()  # from when all rows were last active
        self.step_rows = STEP_ROWS
        self.random = np.random.default_rng(0)

    def solve(self, tick: Callable[[float], None]) -> tuple[np.ndarray, float]:
        """β and the bias. ``tick`` hears roughly how far the work is before every step."""
        kept, newton_gap, unshrink_gap = self._start(), NEWTON_GAP, UNSHRINK_GAP
        while True:
            active, beta, residual = self.active, self.beta[self.active], self.residual[self.active]
            rising = np.where(beta < self.upper[active], residual, -np.inf)
            falling = np.where(beta > self.lower[active], residual, np.inf)
            gap, free = rising.max() - falling.min(), rising == falling
            bias = float(residual[free].mean() if free.any() else (rising.max() + falling.min()) / 2)
            if gap < unshrink_gap:
                unshrink_gap = TOLERANCE
                if len(active) < len(self.beta):
                    self._unshrink()
                    continue
            if gap < TOLERANCE:
                return self.beta, bias
            tick(float(np.clip(np.log(gap / 10) / np.log(TOLERANCE / 10), 0, 1)))
            violations = np.maximum(rising - bias, bias - falling)
            if gap < newton_gap and 0 < free.sum() < NEWTON_ROWS:
                new = np.flatnonzero(~free & (violations > 0))
                new = new[top_k(violations[new], min(NEWTON_NEW_ROWS, NEWTON_ROWS - free.sum()))]
                work, kept = self._union(active[free], active[new]), kept[:0]
                # Small steps take over after a failure, or once Newton's stop narrowing the gap.
                newton_gap = 0.9 * min(newton_gap, 2 * gap) if self._newton(work, bias, gap) else gap / 2
            else:
                up, down = (
                    self._union(active[self._draw(side)], kept) for side in (rising - bias, bias - falling)
                )
                kept, work = self._step(up, down, gap), np.concatenate([up, down])
            if not self.gram.cached:
                slack = max(5 * violations[violations > 0].mean(), 0.1)
                self._shrink(self._union(active[violations > -slack], work))

    def _start(self) -> np.ndarray:
        """Take the first step, and a better start if that pays. Returns rows to keep for the next step."""
        up, down = (np.flatnonzero(self.signs == sign)[: FIRST_ROWS // 2] for sign in (1, -1))
        kept, n = self._step(up, down, gap=2), len(self.beta)
        dense = ((self.beta > self.lower) & (self.beta < self.upper)).sum() > DENSE * FIRST_ROWS
        noisy = np.mean(self.signs * self.residual > 1) > NOISY
        if not (noisy or self.gram.wide):
            self.step_rows = EASY_STEP_ROWS
        if dense and n * n <= rbf.CACHED_VALUES and (noisy or n <= NEWTON_ROWS):
            self.gram.fill()
            low, high = self.lower - self.beta, self.upper - self.beta
            if (step := cg_step(self.gram, self.residual, low, high, TOLERANCE / 2)) is not None:
                self._move_if_better(self.active, step, self.gram.multiply(step))
        elif noisy and not dense and n > NEWTON_ROWS:
            self.gram.cached &= n * n <= rbf.CACHED_VALUES  # too many support vectors to cache their rows
            self.beta = warm_start(self.gram, self.signs, self.C)
            support = np.flatnonzero(self.beta)
            self.residual = self.signs - self.gram.sums(self.beta[support], support, self.active)
        return kept

    def _draw(self, violations: np.ndarray) -> np.ndarray:
        """The worst violator and others at random, the worse the likelier.

        The very worst lie close together and move as one, so a step on them alone gains little.
        """
        chances, violating = violations.copy(), np.flatnonzero(violations > 0)
        chances[violating] *= self.random.random(len(violating), np.float32) ** 6
        return np.append(top_k(chances, self.step_rows // 2), violations.argmax())

    def _step(self, up: np.ndarray, down: np.ndarray, gap: float) -> np.ndarray:
        """Raise β on ``up`` and lower it on ``down`` (they may overlap). Returns the rows to keep."""
        up, down = up[self.beta[up] < self.upper[up]], down[self.beta[down] > self.lower[down]]
        rows = np.concatenate([up, down])
        limits = np.concatenate([self.upper[up], self.lower[down]]) - self.beta[rows]
        padded = np.empty((len(rows) + 2, len(rows) + 2))
        self.gram.square(rows, padded[:-2, :-2])
        step = best_step(padded, self.residual[rows], limits, self.C, np.clip(gap / 6, TOLERANCE / 2, 1))
        self._move(rows, step, padded[:-2, :-2] @ step)
        free = (self.beta[rows] > self.lower[rows]) & (self.beta[rows] < self.upper[rows])
        return rows[free][top_k(np.abs(step[free]), KEPT_ROWS)]

    def _newton(self, rows: np.ndarray, bias: float, gap: float) -> bool:
        K = np.empty((len(rows), len(rows)), self.gram.lifted.dtype)
        self.gram.square(rows, K)
        beta, residual = self.beta[rows], self.residual[rows] - bias
        ridge = max(gap / 100, 1e-4) * min(1, 10 / self.C)
        step = newton_step(K, residual, self.lower[rows] - beta, self.upper[rows] - beta, ridge)
        return step is not None and self._move_if_better(rows, step, K @ step.astype(K.dtype))

    def _move_if_better(self, rows: np.ndarray, step: np.ndarray, pull: np.ndarray) -> bool:
        if better := bool(step @ (self.residual[rows] - pull / 2) > 0):
            self._move(rows, step, pull)
        return better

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

    def _shrink(self, active: np.ndarray) -> None:
        if len(self.active) == len(self.beta):
            self.checkpoint = self.beta.copy(), self.residual.copy()
        self.active = active

    def _unshrink(self) -> None:
        """Make every row active again, with its residual brought up to date."""
        (beta, residual), everything = self.checkpoint, np.arange(len(self.beta))
        stale, moved = np.delete(everything, self.active), np.flatnonzero(self.beta != beta)
        self.residual[stale] = residual[stale] - self.gram.sums((self.beta - beta)[moved], moved, stale)
        self.active = everything

    def _union(self, some: np.ndarray, others: np.ndarray) -> np.ndarray:
        """``np.union1d`` of row numbers, without its hashing and sorting."""
        chosen = np.zeros(len(self.beta), bool)
        chosen[some] = chosen[others] = True
        return np.flatnonzero(chosen)
