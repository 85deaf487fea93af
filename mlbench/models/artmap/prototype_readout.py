"""The prototype read-out of a summary."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy.special import softmax

from mlbench.models.artmap.descent import Batch, Prototypes, descend, pruned, start
from mlbench.models.artmap.kernel_readout import KernelReadout, weighted_means
from mlbench.models.artmap.ridge import Points
from mlbench.models.artmap.scaling import Warp
from mlbench.models.artmap.similarity import (
    WAVES,
    Kernel,
    Metric,
    principal_directions,
    spread,
    squared_distances,
)
from mlbench.models.artmap.summary import Summary
from mlbench.models.common.state import check_array
from mlbench.models.common.threads import blocks, parallel_map, slices

VOTERS = 5
EXAMPLES = 5
TEACHER_CENTRES = 450
MAX_AXES = 48  # or the number of classes, if that is more
ROWS_PER_PROTOTYPE = 20  # before pruning
MAX_REAL_ROWS, MADE_ROWS, SAMPLE_ROWS, BATCH_ROWS = 30_000, 2000, 4000, 256
STEPS, RATE, STAGES = 100, 0.1, 4  # the steps are for up to 1,000 rows, and grow about as their root
LARGE_MODEL = 50_000  # numbers in the positions
LEAST_WORTH = 2.0  # in nats over all training rows


@dataclass(frozen=True)
class PrototypeReadout:
    """Prototypes over warped rows, and what describes them.

    ``shares`` is each one's part of the training rows' votes, ``examples`` holds the positions of training
    rows near it (padded with -1), and ``relevance`` is each feature's part of the metric.
    """

    warp: Warp
    prototypes: Prototypes
    shares: np.ndarray
    examples: np.ndarray
    relevance: np.ndarray

    @classmethod
    def fit(
        cls, summary: Summary, most: int, random: np.random.Generator, threads: int
    ) -> "PrototypeReadout":
        """With at most ``most`` prototypes, or one for each class."""
        teacher = KernelReadout.fit(summary, TEACHER_CENTRES, random, threads)
        warp, n_classes, n_rows = teacher.warp, len(summary.priors), summary.n_rows
        means = weighted_means(summary, warp)
        Z, targets = _training_set(summary, means, teacher, random, threads)
        sample = Z[:SAMPLE_ROWS], targets[:, :SAMPLE_ROWS]
        axes = _first_axes(teacher.kernel, sample[0], max(MAX_AXES, n_classes))
        total = max(n_classes, min(most, max(4 * n_classes, n_rows // ROWS_PER_PROTOTYPE)))
        model = start(means[random.permutation(len(means))], axes, total)
        # Where moving the prototypes costs as much as a batch, fewer steps on larger batches are quicker.
        factor = 2 if model.positions.size > LARGE_MODEL and n_rows > MAX_REAL_ROWS else 1
        batches = cycle([(Z[rows], targets[:, rows].copy()) for rows in slices(len(Z), factor * BATCH_ROWS)])
        steps = int(STEPS * np.clip(n_rows / 1000, 1, 100) ** 0.55 / factor)
        rate = RATE * min(1, 4 / n_classes**0.5)  # among many classes, a batch says little about each
        for stage, rates in enumerate(np.array_split(np.linspace(rate, 0, steps, endpoint=False), STAGES)):
            model = pruned(model, sample, LEAST_WORTH / n_rows) if stage else model
            descend(model, batches, rates, sample, warp.levels[[0, -1]].astype(np.float32))
        relevance = (model.axes**2).sum(axis=1) * sample[0].var(axis=0)
        shares = model.votes(means.X) @ (summary.counts / summary.n_rows)
        return cls(warp, model, shares, _examples(model, means, summary), relevance / (relevance.sum() or 1))

    def logits(self, X: np.ndarray) -> np.ndarray:
        """Of each class's share of all votes. The answer's is raised, if need be, so that it leads."""
        votes = self.prototypes.votes(self.warp(X, np.float64))
        logits = np.log(self.prototypes.by_class(votes)).T
        logits[np.arange(len(X)), self.answers(votes)] = logits.max(axis=1) + 1e-9
        return logits

    def answers(self, votes: np.ndarray) -> np.ndarray:
        """The class with the largest total among each row's ``VOTERS`` largest votes."""
        least = np.sort(votes.T)[:, -min(VOTERS, len(votes))]
        return self.prototypes.by_class(votes * (votes >= least)).argmax(axis=0)

    def check(self, n_classes: int, width: int) -> None:
        self.warp.check(width)
        model = self.prototypes
        count = len(check_array(model, "positions", "f", (None, width), -100, 100))
        labels = check_array(model, "labels", "i", (count,))
        if (np.diff(labels) < 0).any() or not np.array_equal(np.unique(labels), np.arange(n_classes)):
            raise ValueError("the prototypes are not sorted by class, or a class has none")
        check_array(model, "biases", "f", (count,))
        check_array(model, "sharpness", "f", (count,), -50, 50)
        check_array(model, "axes", "f", (width, None))
        check_array(self, "shares", "f", (count,), 0)
        check_array(self, "examples", "i", (count, None), -1)
        check_array(self, "relevance", "f", (width,), 0)


def _first_axes(kernel: Kernel, Z: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` axes for a metric between the kernel's two. A wave's weight goes to its feature."""
    width, learned = Z.shape[1], kernel.metric
    squares = learned.weights[:width] ** 2
    squares[kernel.waved] += 0.3 * (learned.weights[width:].reshape(WAVES, -1) ** 2).sum(axis=0)
    metric = Metric(np.sqrt(squares), learned.axes[:width])
    metric *= 1.5 * bool(kernel.learned) * spread(Z) / spread(metric(Z))
    metric = Metric(np.sqrt(metric.weights**2 + 1), metric.axes)
    X = metric(Z)
    directions = principal_directions(X - X.mean(axis=0), min(most, width))
    axes = metric.weights[:, None] * directions[:width] + metric.axes @ directions[width:]
    return axes * (4.5 / spread(Z @ axes))  # so that near prototypes outvote far ones from the start


def _training_set(
    summary: Summary, means: Points, teacher: KernelReadout, random: np.random.Generator, threads: int
) -> Batch:
    """Rows like the real ones with their classes, shuffled with perturbed ones that the teacher labels."""
    owners = summary.draw(MAX_REAL_ROWS, random)
    real = means.X[owners]
    pieces = blocks(np.flatnonzero(summary.counts[owners] > 1), 2**18 // real.shape[1])

    def scatter(piece: tuple[np.ndarray, np.random.Generator]) -> None:
        real[piece[0]] = teacher.warp(summary.rows_like(owners[piece[0]], piece[1]))

    list(parallel_map(scatter, list(zip(pieces, random.spawn(len(pieces)), strict=True)), threads))
    made, first, second = real[random.integers(len(real), size=(3, MADE_ROWS))]
    made += (first - second) * (0.6 * random.random((MADE_ROWS, 1), np.float32))
    made = np.where(random.random(made.shape, np.float32) < 0.05, second, made)
    columns = teacher.kernel.columns(teacher.centres)
    scores = [teacher.kernel.between(block, columns) @ teacher.weights for block in blocks(made, BATCH_ROWS)]
    soft = softmax(teacher.calibration(np.concatenate(scores)), axis=1).astype(np.float32)
    hard = summary.labels[owners, None] == np.arange(soft.shape[1])
    order = random.permutation(MADE_ROWS + len(real))
    return np.concatenate([made, real])[order], np.concatenate([soft, hard])[order].T


def _examples(model: Prototypes, means: Points, summary: Summary) -> np.ndarray:
    """For each prototype, a row from each of the nearest categories of its class."""
    examples = np.full((len(model), EXAMPLES), -1)
    for label in range(len(means.priors)):
        own, members = model.labels == label, np.flatnonzero(means.labels == label)
        squares = squared_distances(model.positions[own] @ model.axes, means.X[members] @ model.axes)
        nearest = np.argsort(squares, axis=1)[:, :EXAMPLES]
        examples[own, : nearest.shape[1]] = summary.examples[members[nearest]]
    return examples
