"""Fits a few prototypes to a summary's classes, and to a kernel read-out's probabilities around them."""

from itertools import cycle
from types import SimpleNamespace

import numpy as np
from scipy.special import softmax

from mlbench.models.artmap.descent import Prototypes, descend, start
from mlbench.models.artmap.kernel import fit_kernels, kernel_logits
from mlbench.models.artmap.ridge import Points, squared_distances
from mlbench.models.artmap.scaling import Warp
from mlbench.models.artmap.summarised import shuffled_points
from mlbench.models.artmap.summary import Summary
from mlbench.models.artmap.tuning import Metric

EXAMPLES = 5
O = dict(
    teacher=1500, made=3000, mix=0.3, swap=0.0, per=40, steps=150, rate=0.1, sharp=8.0, batch=256, hard=0.0
)


def fit_prototypes(
    summary: Summary, most: int, random: np.random.Generator, threads: int
) -> dict[str, np.ndarray]:
    """A read-out with at most ``most`` prototypes, or one for each class."""
    teacher = SimpleNamespace(**fit_kernels(summary, O["teacher"], random, threads))
    warp = Warp(teacher.knots, teacher.levels)
    means = warp(summary.means)
    points = shuffled_points(summary, random)
    points = points.at(warp(points.X))
    k, width = len(points.priors), means.shape[1]
    axes = _principal_axes(Metric(teacher.relevance, teacher.axes), points.X[:2000], max(48, k))
    total = max(k, min(most, max(3 * k, int(summary.counts.sum()) // O["per"])))
    model = start(points, axes * np.float32(O["sharp"] ** 0.5), total)
    Z, targets = _lessons(points, teacher, random)
    size = O["batch"]
    batches = cycle([(Z[i : i + size], targets[:, i : i + size].copy()) for i in range(0, len(Z), size)])
    descend(model, batches.__next__, O["steps"], O["rate"], warp.levels[0], warp.levels[-1])
    relevance = (model.axes**2).sum(axis=1) * means.var(axis=0)
    return {
        **vars(warp),
        **vars(model),
        "shares": model.votes(means @ model.axes) @ (summary.counts / summary.counts.sum()),
        "relevance": relevance / (relevance.sum() or 1.0),
        "examples": _examples(model, means, summary),
    }


def _principal_axes(metric: Metric, Z: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` axes that keep as much as they can of the distances between these rows."""
    from sklearn.utils.extmath import randomized_svd

    X = metric(Z)
    directions = randomized_svd(X - X.mean(axis=0), min(most, *Z.shape), n_iter=2, random_state=0)[2].T
    return metric.weights[:, None] * directions[: Z.shape[1]] + metric.axes @ directions[Z.shape[1] :]


def _lessons(
    points: Points, teacher: SimpleNamespace, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their class probabilities (k, n): the points with their classes, and made rows with the teacher's."""
    n = O["made"]
    first, second = (points.X[random.integers(len(points), size=n)] for _ in range(2))
    made = first + (second - first) * (O["mix"] * random.random((n, 1), np.float32))
    made = np.where(random.random(made.shape, np.float32) < O["swap"], second, made)
    soft = softmax(kernel_logits(teacher, made), axis=1)
    hard = (points.targets + points.priors) * points.counts[:, None]
    order = random.permutation(n + len(points))
    return np.concatenate([made, points.X])[order], np.concatenate([soft, hard])[order].T.astype(np.float32)


def _examples(model: Prototypes, means: np.ndarray, summary: Summary) -> np.ndarray:
    """For each prototype, a row from each of the nearest categories of its class; -1 where there are too few."""
    examples = np.full((len(model.labels), EXAMPLES), -1)
    for label in range(model.labels[-1] + 1):
        own, members = model.labels == label, np.flatnonzero(summary.labels == label)
        squares = squared_distances(model.positions[own] @ model.axes, means[members] @ model.axes)
        nearest = np.argsort(squares, axis=1)[:, :EXAMPLES]
        examples[own, : nearest.shape[1]] = summary.examples[members[nearest]]
    return examples
