"""Chooses the features' scales, a metric and a kernel, by leave-one-out scores on small samples."""

from collections.abc import Iterable

import numpy as np
from scipy.special import entr

from mlbench.models.artmap.calibration import calibrate
from mlbench.models.artmap.ridge import Points, solve_small
from mlbench.models.artmap.scaling import Warp
from mlbench.models.artmap.similarity import (
    Kernel,
    Metric,
    decay,
    principal_directions,
    spread,
    squared_distances,
    with_waves,
)

SAMPLE = 500
MAX_AXES = 24
MANY_FEATURES = 128
MAX_METRIC_STEPS, ROWS_PER_STEP = 4, 400
GAUSSIANS = ((0.35, 0.003), (0.35, 0.03), (0.35, 0.3), (1.0, 0.03), (1.0, 0.5))  # (gamma, ridge)
LAPLACIANS = ((0.5, 0.03), (0.5, 0.3), (2.0, 0.15), (2.0, 1.0))


def _squares(X: np.ndarray) -> np.ndarray:
    squares = squared_distances(X, X)
    np.fill_diagonal(squares, 0)
    return squares


def _loss(gram: np.ndarray, points: Points) -> float:
    return calibrate(solve_small(gram, points)[1], points)[1]


def learn_metric(points: Points, start: Metric, n_rows: int) -> Metric:
    """Stretch the features and directions along which a pilot model's answers change.

    This is a step of a recursive feature machine: the metric is the mean outer product of the gradients. Here
    it is mixed with its own diagonal and with the plain metric, more so where there are few rows in all.
    """
    X, (n, width) = points.X, points.X.shape
    distances = np.sqrt(_squares(start(X)))
    gram = decay(distances.copy(), 5)
    slopes = gram / distances.clip(0.01)
    np.fill_diagonal(slopes, 0)
    weights, scores = solve_small(gram, points)
    scores[np.arange(n), points.labels] = -np.inf
    # The gradient, at each point, of its own class's lead over the best other.
    slopes *= weights.T[points.labels] - weights.T[(scores + points.priors).argmax(axis=1)]
    gradients = slopes @ X - slopes.sum(axis=1)[:, None] * X
    gradients = gradients * start.weights**2 + gradients @ start.axes @ start.axes.T
    if not gradients.any():
        return start
    gradients /= np.abs(gradients).max()
    relevance = np.linalg.norm(gradients, axis=0)
    basis = principal_directions(gradients, MAX_AXES)
    axes = basis @ np.linalg.qr(gradients @ basis).R.T
    full = 0.5 * n_rows / (n_rows + 5 * width)
    own = 0.9 * (relevance / spread(X * relevance)) ** 2 + 0.1 / spread(X) ** 2
    return Metric(np.sqrt((1 - full) * own), axes * (full**0.5 / spread(X @ axes)))


def choose_warp(points: Points, ordered: np.ndarray) -> Warp:
    """A scale for each feature, or one for all if that does better; among many features, about as well."""

    def loss(warp: Warp) -> float:
        Z = warp(points.X)
        return _loss(decay(_squares(Z / spread(Z)), 10), points)

    robust, shared = Warp.robust(ordered), Warp.shared(ordered)
    spans = shared.levels[-1] - shared.levels[0]
    if len(spans) < 16 or np.median(spans) < 0.2:
        return robust
    return shared if loss(shared) < (1.1 if len(spans) > MANY_FEATURES else 0.9) * loss(robust) else robust


def _best(
    distances: np.ndarray, power: int, candidates: Iterable[tuple[float, float]], points: Points
) -> tuple[float, float, float]:
    """The least loss of exp(-gamma ** power · distances) / ridge, with its gamma and ridge."""
    return min(
        (_loss(decay(distances * gamma**power, 1 / ridge), points), gamma, ridge)
        for gamma, ridge in candidates
    )


def choose_kernel(points: Points, warp: Warp, n_points: int, *, exact: bool) -> tuple[Kernel, bool]:
    """A kernel for ``n_points`` points like these (warped and shuffled), and whether their classes overlap.

    Its gains are set for a ridge of 1. Unless the fit is ``exact``, few centres stand for many points, and a
    Laplacian's peaks would fall in the wrong places.
    """
    waved = np.flatnonzero(np.count_nonzero(np.diff(warp.knots, axis=0), axis=0) > 3)
    waved = waved if len(waved) <= MANY_FEATURES else waved[:0]
    last, size = points[-SAMPLE:], min(SAMPLE, len(points))
    X = with_waves(last.X, waved)
    metric = Metric(np.full(X.shape[1], 1 / spread(X), np.float32), np.empty((X.shape[1], 0), np.float32))
    for step in range(min(MAX_METRIC_STEPS, 1 + len(points) // ROWS_PER_STEP)):
        sample = points[(step * size + np.arange(size)) % len(points)]
        metric = learn_metric(sample.at(with_waves(sample.X, waved)), metric, n_points)
    scale = 1 / spread(last.X)
    rough, gamma, rough_ridge = _best(np.sqrt(_squares(metric(X))), 1, LAPLACIANS, last)
    smooth, wide = rough, last.X.shape[1] > MANY_FEATURES
    if exact or wide:  # otherwise the Gaussian's width and ridge are fixed
        smooth, width, smooth_ridge = _best(_squares(last.X * scale), 2, GAUSSIANS, last)
    # Where nearly every answer is right, the sample's choice of ridge and metric is mostly chance.
    noisy = rough_ridge > 0.1 and min(smooth, rough) > 0.2 * entr(points.priors).sum()
    learned = not wide or rough < 0.9 * smooth - 0.02
    if exact:
        gain = 0.5 * (n_points / size) ** 0.5 / rough_ridge
        return Kernel(0.5 / smooth_ridge, scale * width, gain * learned, waved, metric * gamma, 1), noisy
    gain = 10.0 if noisy else 50.0
    return Kernel(gain, scale, gain * learned, waved, metric * 1.3, 2), noisy
