"""Prototypes that vote for their classes, placed by gradient descent on the cross-entropy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlbench.models.artmap.ridge import Points
from mlbench.models.artmap.similarity import left_factor, right_factor, spread, squared_distances

Batch = tuple[np.ndarray, np.ndarray]  # rows (n, n_features), and their class probabilities (n_classes, n)
PULL = 0.15  # towards the mean of its own rows, which keeps a prototype looking like them


@dataclass(frozen=True)
class Prototypes:
    """Each votes for its class with softmax(bias - exp(sharpness) · |(row - position) @ axes|²).

    ``labels`` is sorted, and holds every class.
    """

    positions: np.ndarray
    labels: np.ndarray
    biases: np.ndarray
    sharpness: np.ndarray
    axes: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, kept: np.ndarray) -> "Prototypes":
        return Prototypes(
            self.positions[kept], self.labels[kept], self.biases[kept], self.sharpness[kept], self.axes
        )

    def _right(self) -> np.ndarray:
        """Times a row's left factor, the logits less the biases."""
        return right_factor(left_factor(self.positions @ self.axes)) * -np.exp(self.sharpness)[:, None]

    def _votes(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        logits = right @ left.T
        logits += self.biases[:, None]
        logits -= logits.max(axis=0)
        votes = np.exp(logits.clip(-30, 0, out=logits), out=logits)
        votes *= 1 / votes.sum(axis=0)
        return votes

    def votes(self, Z: np.ndarray) -> np.ndarray:
        """(n_prototypes, n_rows). Each row's votes sum to 1."""
        return self._votes(left_factor(Z @ self.axes), self._right())

    @cached_property
    def _members(self) -> np.ndarray:
        return (np.arange(self.labels[-1] + 1)[:, None] == self.labels).astype(np.float32)

    def by_class(self, votes: np.ndarray) -> np.ndarray:
        if self.labels[-1] < 128:
            return self._members @ votes
        return np.add.reduceat(votes, np.flatnonzero(np.diff(self.labels, prepend=-1)), axis=0)

    def gradients(self, Z: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Of the mean cross-entropy, by positions, biases, sharpness and axes."""
        left, right = left_factor(Z @ self.axes), self._right()
        errors = self._votes(left, right)
        errors *= ((1 - targets / self.by_class(errors)) / len(Z))[self.labels]
        by_right, by_left = errors @ left, errors.T @ right
        by_place = right[:, :-2] * -by_right[:, -1:] - 2 * right[:, -2:-1] * by_right[:, :-2]
        by_row = by_left[:, :-2] + 2 * by_left[:, -2:-1] * left[:, :-2]
        by_sharpness = np.vecdot(by_right, right)
        return [
            by_place @ self.axes.T,
            by_right[:, -1],
            by_sharpness,
            Z.T @ by_row + self.positions.T @ by_place,
        ]

    def owned_means(self, Z: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The mean of the rows that each prototype speaks for within its class."""
        votes = self.votes(Z)
        owned = votes * (targets / self.by_class(votes))[self.labels]
        return (owned @ Z + 0.1 * self.positions) / (owned.sum(axis=1, keepdims=True) + 0.1)

    def worth(self, Z: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How much the mean cross-entropy would rise without each prototype."""
        votes = self.votes(Z)
        votes *= 1 - 1e-6
        within = votes * ((1 - 1e-6) / self.by_class(votes))[self.labels]
        return (np.log(1 - votes).sum(axis=1) - np.vecdot(targets[self.labels], np.log(1 - within))) / len(Z)


def start(points: Points, axes: np.ndarray, total: int) -> Prototypes:
    """At most ``total`` prototypes, from k-means within each class of shuffled points."""
    shares = np.sqrt(points.priors)
    quotas = 1 + np.diff(np.rint((total - len(shares)) * np.cumsum(shares) / shares.sum()), prepend=0).astype(
        int
    )
    positions, sizes = [], []
    for label, quota in enumerate(quotas):
        own = points[np.flatnonzero(points.labels == label)[: 20 * quota + 200]]
        projected = own.X @ axes
        centres = projected[:quota]
        for _ in range(3):
            nearest = squared_distances(projected, centres).argmin(axis=1)
            members = (nearest == np.unique(nearest)[:, None]) * own.counts
            size = members.sum(axis=1)
            members /= size[:, None]
            centres = members @ projected
        positions.append(members @ own.X)
        sizes.append(size / size.sum() * points.priors[label])
    labels = np.repeat(np.arange(len(quotas)), [len(size) for size in sizes])
    biases = np.log(np.concatenate(sizes)).astype(np.float32)
    return Prototypes(np.concatenate(positions), labels, biases, np.zeros_like(biases), axes)


def descend(
    model: Prototypes, batches: Iterator[Batch], rates: np.ndarray, sample: Batch, bounds: np.ndarray
) -> None:
    """A step of Adam, in place, at each rate. Positions stay within ``bounds``: (2, n_features)."""
    values = positions, _, _, axes = model.positions, model.biases, model.sharpness, model.axes
    anchors, width = model.owned_means(*sample), positions.shape[1]
    # How far a step at the rate 1 goes. A metric over many features would overfit at the full rate.
    units = [spread(sample[0]) / (2 * width) ** 0.5, 2.0, 0.3, float(np.sqrt(np.mean(axes**2)))]
    units[3] *= min(1, (30 / width) ** 0.5)
    means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    for step, rate in enumerate(rates.tolist(), 1):
        gradients = model.gradients(*next(batches))
        positions += rate * PULL * (anchors - positions)
        unbiased = rate * (1 - 0.8) / (1 - 0.8**step) * ((1 - 0.95**step) / (1 - 0.95)) ** 0.5
        for value, unit, mean, square, gradient in zip(values, units, means, squares, gradients, strict=True):
            mean *= 0.8
            mean += gradient
            square *= 0.95
            scratch = np.square(gradient)
            square += np.add(scratch, 1e-14, out=scratch)
            np.divide(mean, np.sqrt(square, out=scratch), out=scratch)
            value -= np.multiply(scratch, unbiased * unit, out=scratch)
        np.minimum(np.maximum(positions, bounds[0], out=positions), bounds[1], out=positions)


def pruned(model: Prototypes, batch: Batch, least: float) -> Prototypes:
    """Without some of the prototypes that are worth less than ``least``.

    Two twins are each worth little alone, so only a third go at once, and never a class's best.
    """
    worth = model.worth(*batch)
    by_worth = np.lexsort((-worth, model.labels))
    worth[by_worth[np.diff(model.labels[by_worth], prepend=-1) > 0]] = np.inf
    weakest = np.argsort(worth)[: len(model) // 3]
    return model[np.delete(np.arange(len(model)), weakest[worth[weakest] < least])]
