"""The kernel read-out of a summary."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlbench.models.artmap.calibration import Calibration, calibrate
from mlbench.models.artmap.ridge import Nystrom, Points, Probes, solve
from mlbench.models.artmap.scaling import Warp
from mlbench.models.artmap.similarity import WAVES, Kernel
from mlbench.models.artmap.summary import Summary
from mlbench.models.artmap.tuning import SAMPLE, choose_kernel, choose_warp
from mlbench.models.common.state import check_array

DRAWN = 5 * SAMPLE
HELD = 1000  # points whose leave-one-out scores calibrate the probabilities
NOISY_CENTRES = 900  # where classes overlap and rows are many, more cost time and gain nothing
NOISY_RIDGES = (1, 16)
MAX_TOTAL_WEIGHT = 30_000  # beside more, the ridge would be lost to float32's rounding


@dataclass(frozen=True)
class KernelReadout:
    """The logits are calibration(kernel(warp(row), centres) @ weights)."""

    warp: Warp
    kernel: Kernel
    centres: np.ndarray
    weights: np.ndarray
    calibration: Calibration

    @classmethod
    def fit(cls, summary: Summary, most: int, random: np.random.Generator, threads: int) -> "KernelReadout":
        """With at most ``most`` centres, or one for each class."""
        # A rare class gets more than its share of the sample, or nothing could be learned about it.
        owners = summary.draw(DRAWN, random, least=DRAWN // max(10, 2 * len(summary.priors)))
        X, labels = summary.rows_like(owners, random), summary.labels[owners]
        drawn = Points(X, labels, np.ones(len(X), np.float32), np.bincount(labels) / len(X))
        warp = choose_warp(drawn[:SAMPLE], summary.ordered)
        drawn, exact = drawn.at(warp(X)), len(summary) == summary.n_rows <= 2 * most
        kernel, noisy = choose_kernel(drawn, warp, len(summary), exact=exact)
        if exact:
            coarse = summary.coarsened(most, threads)
            order = random.permutation(len(coarse))
            points = weighted_means(coarse, warp)[order]
            centres, held = points.X, points[-HELD:]
            fits = [solve(kernel, points, 1 / coarse.repeats[order[-HELD:]], threads)]
        else:
            unbiased = (summary.priors / drawn.priors).astype(np.float32)[labels]
            held, owners = Points(drawn.X, labels, unbiased, summary.priors)[-HELD:], owners[-HELD:]
            most = min(most, max(NOISY_CENTRES, 30 * len(summary.priors))) if noisy else most
            centres = warp(_centres(summary, owners, most, threads))
            probes = Probes(held.X, owners, 1 / summary.repeats[owners])
            system = Nystrom(kernel, centres, weighted_means(summary, warp), probes, threads)
            fits = [system.solve(ridge) for ridge in (NOISY_RIDGES if noisy else [1])]
        # Leaving out a class's only row says nothing about the model that has it.
        telling = np.bincount(summary.labels, summary.repeats)[held.labels] > 1
        calibrations, losses = zip(
            *(calibrate(scores[telling], held[telling]) for _, scores in fits), strict=True
        )
        # Made-up rows are blurrier than real ones and favour the larger ridge, so that must win clearly.
        best = -1 if losses[-1] < 0.98 * losses[0] else 0
        return cls(warp, kernel, centres, fits[best][0], calibrations[best])

    @cached_property
    def _columns(self) -> list[np.ndarray]:
        return self.kernel.columns(self.centres.astype(np.float64))

    def logits(self, X: np.ndarray) -> np.ndarray:
        return self.calibration(self.kernel.between(self.warp(X, np.float64), self._columns) @ self.weights)

    def check(self, n_classes: int, width: int) -> None:
        self.warp.check(width)
        kernel, count = self.kernel, len(check_array(self, "centres", "f", (None, width), -100, 100))
        check_array(self, "weights", "f", (count, n_classes))
        check_array(self.calibration, "priors", "f", (n_classes,), 1e-30, 1)
        check_array(self.calibration, "weights", "f", (3,))
        width += WAVES * len(check_array(kernel, "waved", "i", (None,), 0, width - 1))
        check_array(kernel.metric, "weights", "f", (width,))
        check_array(kernel.metric, "axes", "f", (width, None))
        numbers = np.array([kernel.plain, kernel.scale, kernel.learned], float)
        are_sound = numbers[0] > 0 and ((numbers >= 0) & (numbers < np.inf)).all()
        if not (count and are_sound and kernel.power in (1, 2)):
            raise ValueError("the model has no centres, or no kernel")


def weighted_means(summary: Summary, warp: Warp) -> Points:
    """The categories' warped means, weighted by their counts. On average a merged category weighs 1."""
    total = min(summary.repeats.sum(), max(len(summary), MAX_TOTAL_WEIGHT))
    counts = (summary.counts * (total / summary.n_rows)).astype(np.float32)
    return Points(warp(summary.means), summary.labels, counts, summary.priors)


def _centres(summary: Summary, held: np.ndarray, most: int, threads: int) -> np.ndarray:
    """Means of a coarser summary, without the held categories where their classes can spare them.

    A held point would score too well if it had helped to place the centres.
    """
    held = np.unique(held)
    labels = summary.labels[held]
    spare = held[4 * np.bincount(labels)[labels] < np.bincount(summary.labels)[labels]]
    return summary.without(spare).coarsened(most, threads, aim=0.97).means
