"""Chooses a scale, a metric, a kernel and a ridge from samples of the summary."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from mlbench.models.artmap.ridge import Kernel, Points, calibrate, solve, squared_distances
from mlbench.models.artmap.scaling import Warp

SAMPLE = 600
MAX_AXES = 24
PILOT, PILOT_RIDGE = Kernel(1, 0.5), 0.1
CANDIDATES = {
    Kernel(1, 0.5): (0.01, 0.1, 0.5),
    Kernel(1, 2.0): (0.1, 0.5, 2.0),
    Kernel(2, 0.35): (0.001, 0.01, 0.1, 1.0),
    Kernel(2, 1.0): (0.01, 0.1, 1.0),
}
O = dict(full=0.5, diag=0.9, rows=5, it=1, shared=1, edge=0)


@dataclass(frozen=True)
class Metric:
    """Squared distance: the sum of squares of a difference times ``weights``, and along each of ``axes``."""

    weights: np.ndarray
    axes: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return np.hstack([Z * self.weights, Z @ self.axes])


class Settings(NamedTuple):
    warp: Warp
    metric: Metric
    kernel: Kernel
    ridge: float


def _spread(X: np.ndarray) -> float:
    """The root mean square distance between two rows."""
    return float(np.sqrt(2 * X.var(axis=0).sum())) or 1.0


def _loss(gram: np.ndarray, points: Points, ridge: float) -> float:
    return calibrate(solve(gram, points, ridge, len(points))[1], points)[2]


def _plain_metric(Z: np.ndarray) -> Metric:
    return Metric(np.full(Z.shape[1], 1 / _spread(Z), np.float32), np.empty((Z.shape[1], 0), np.float32))


def _squares(metric: Metric, points: Points) -> np.ndarray:
    X = metric(points.X)
    squares = squared_distances(X, X)
    np.fill_diagonal(squares, 0)
    return squares


def learn_metric(points: Points, start: Metric) -> Metric:
    """Stretch the features and directions along which a pilot model's answers change.

    This is a step of a recursive feature machine: the metric is the mean outer product of the gradients. Here
    it is mixed with its own diagonal and with the plain metric, more so where rows are few.
    """
    Z, (n, width) = points.X, points.X.shape
    squares = _squares(start, points)
    gram = PILOT.of(squares)
    weights, scores = solve(gram, points, PILOT_RIDGE, n)
    scores[np.arange(n), points.labels] = -np.inf
    # The gradient, at each point, of its own class's lead over the best other.
    pulls = weights.T[points.labels] - weights.T[(scores + points.priors).argmax(axis=1)]
    pulls *= gram / np.sqrt(squares).clip(0.01)
    np.fill_diagonal(pulls, 0)
    gradients = pulls @ Z - pulls.sum(axis=1)[:, None] * Z
    gradients = gradients * start.weights**2 + gradients @ start.axes @ start.axes.T
    if not gradients.any():
        return start
    gradients /= np.abs(gradients).max()
    relevance = np.sqrt((gradients**2).sum(axis=0))
    _, strengths, axes = randomized_svd(gradients, min(MAX_AXES, n, width), n_iter=2, random_state=0)
    axes = axes.T * strengths
    full = O["full"] * n / (n + O["rows"] * width)
    own = O["diag"] * relevance**2 / _spread(Z * relevance) ** 2 + (1 - O["diag"]) / _spread(Z) ** 2
    return Metric(np.sqrt((1 - full) * own), axes * (full**0.5 / _spread(Z @ axes)))


def tune(points: Points, ordered: np.ndarray) -> Settings:
    """Settings for shuffled points. ``ordered`` is a sample of each feature's values, sorted."""
    first, last = points[:SAMPLE], points[-SAMPLE:]

    def pilot_loss(warp: Warp) -> float:
        sample = first.at(warp(first.X))
        return _loss(PILOT.of(_squares(_plain_metric(sample.X), sample)), sample, PILOT_RIDGE)

    warp = (
        min((Warp.robust(ordered), Warp.shared(ordered)), key=pilot_loss)
        if O["shared"]
        else Warp.robust(ordered)
    )
    first, last = first.at(warp(first.X)), last.at(warp(last.X))
    metric = _plain_metric(first.X)
    for _ in range(O["it"]):
        metric = learn_metric(first, metric)
    squares = _squares(metric, last)
    losses = {}
    for kernel, ridges in CANDIDATES.items():
        gram = kernel.of(squares)
        losses.update({(kernel, ridge): _loss(gram, last, ridge) for ridge in ridges})
    return Settings(warp, metric, *min(losses, key=losses.__getitem__))
