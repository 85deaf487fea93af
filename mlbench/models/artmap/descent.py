"""Places prototypes and shapes their metric by gradient descent on the cross-entropy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlbench.models.artmap.ridge import Points, squared_distances

Batches = Callable[[], tuple[np.ndarray, np.ndarray]]  # gives rows, and their class probabilities (k, n)


@dataclass
class Prototypes:
    """Each votes for its class with softmax(bias - |(row - position) @ axes|²). ``labels`` is sorted."""

    positions: np.ndarray
    labels: np.ndarray
    biases: np.ndarray
    axes: np.ndarray

    def votes(self, projected: np.ndarray) -> np.ndarray:
        """(n_prototypes, n_rows), for rows times ``axes``. Each column sums to 1."""
        places = self.positions @ self.axes
        logits = (2 * places) @ projected.T
        logits += (self.biases - np.einsum("ij,ij->i", places, places))[:, None]
        logits -= logits.max(axis=0)
        votes = np.exp(np.maximum(logits, -40, out=logits), out=logits)
        votes /= votes.sum(axis=0)
        return votes

    def by_class(self, votes: np.ndarray) -> np.ndarray:
        return np.add.reduceat(votes, np.flatnonzero(np.diff(self.labels, prepend=-1)), axis=0)

    def gradients(self, Z: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the mean cross-entropy, by positions, biases and axes."""
        projected, places = Z @ self.axes, self.positions @ self.axes
        errors = self.votes(projected)
        errors *= ((targets.sum(axis=0) - targets / self.by_class(errors)) / len(Z))[self.labels]
        totals = errors.sum(axis=1)
        by_place = 2 * (errors @ projected - totals[:, None] * places)
        return by_place @ self.axes.T, totals, Z.T @ (errors.T @ (2 * places)) + self.positions.T @ by_place

    def __getitem__(self, kept: np.ndarray) -> "Prototypes":
        return Prototypes(self.positions[kept], self.labels[kept], self.biases[kept], self.axes)


def start(points: Points, axes: np.ndarray, total: int) -> Prototypes:
    """About ``total`` prototypes, from k-means within each class of shuffled points."""
    shares = np.sqrt(points.priors)
    quotas = 1 + ((total - len(shares)) * shares / shares.sum() + 1e-9).astype(int)
    positions, sizes = [], []
    for label, quota in enumerate(quotas):
        own = points[np.flatnonzero(points.labels == label)[: 30 * quota + 200]]
        projected = own.X @ axes
        centres = projected[:quota]
        for _ in range(4):
            nearest = squared_distances(projected, centres).argmin(axis=1)
            members = (nearest == np.unique(nearest)[:, None]) * own.counts
            size = members.sum(axis=1)
            members /= size[:, None]
            centres = members @ projected
        positions.append(members @ own.X)
        sizes.append(size / size.sum() * points.priors[label])
    labels = np.repeat(np.arange(len(quotas)), [len(size) for size in sizes])
    return Prototypes(
        np.concatenate(positions), labels, np.log(np.concatenate(sizes), dtype=np.float32), axes
    )


def descend(
    model: Prototypes, batches: Batches, steps: int, rate: float, low: np.ndarray, high: np.ndarray
) -> None:
    """Adam, with a rate that falls to 0. Positions stay between ``low`` and ``high``."""
    values = (model.positions, model.biases, model.axes)
    sizes = (float(model.positions.std(axis=0).mean()), 2.0, float(np.sqrt(np.mean(model.axes**2))))
    means, squares = [np.zeros_like(value) for value in values], [0.0] * 3
    for step in range(1, steps + 1):
        speed = rate * (1 - (step - 1) / steps) * (1 - 0.95**step) ** 0.5 / (1 - 0.8**step)
        for i, gradient in enumerate(model.gradients(*batches())):
            means[i] += 0.2 * (gradient - means[i])
            squares[i] += 0.05 * (gradient**2 - squares[i])
            np.subtract(values[i], speed * sizes[i] * means[i] / np.sqrt(squares[i] + 1e-14), out=values[i])
        model.positions.clip(low, high, out=model.positions)
