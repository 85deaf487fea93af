"""A disc shared out among classes, and the constrained scaling that places samples in it.

Points of the plane are complex numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

CORE = 0.4  # radius of the centre class's disc; the whole disc has radius 1
MEAN_SPAN = 128 / (45 * np.pi)  # mean distance between two random points of the unit disc
STEPS = 100
TETHER = 0.15  # the share of the way back to its starting spot that a point is drawn at each step
CLEARANCE = 0.04  # the outermost share of a region, which no point enters


@dataclass(frozen=True)
class Sectors:
    """Parts of a ring: radii ``inner`` to ``outer``, within ``half`` radians of ``angle``. One entry each."""

    inner: np.ndarray
    outer: np.ndarray
    angle: np.ndarray
    half: np.ndarray

    def __getitem__(self, index: np.ndarray) -> "Sectors":
        return Sectors(self.inner[index], self.outer[index], self.angle[index], self.half[index])

    def point(self, depth: np.ndarray | float, turn: np.ndarray | float) -> np.ndarray:
        """The point at ``depth`` (0 inner, 1 outer) and ``turn`` (-1 to 1) of each sector."""
        return (self.inner + depth * (self.outer - self.inner)) * np.exp(1j * (self.angle + turn * self.half))

    def middles(self) -> np.ndarray:
        """Where each sector's samples start."""
        return self.point(np.where(self.inner > 0, 0.5, 0.0), 0.0)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The nearest point of each sector, clear of its borders."""
        trim = CLEARANCE * (self.outer - self.inner) / 2
        half = np.where(self.half < np.pi, (1 - CLEARANCE) * self.half, np.pi)
        offset = np.angle(points * np.exp(-1j * self.angle))
        allowed = np.clip(offset, -half, half)
        radius = abs(points) * np.cos(offset - allowed)
        radius = np.clip(radius, np.where(self.inner > 0, self.inner + trim, 0), self.outer - trim)
        return radius * np.exp(1j * (self.angle + allowed))

    def outlines(self, steps: int = 60) -> np.ndarray:
        """A row for each sector's border. A disc's runs as a wedge's does, so one can become the other."""
        along, ones = np.linspace(0, 1, steps, endpoint=False), np.ones(steps)
        depth = np.r_[ones, 1 - along, 0 * ones, along][:, None]
        turn = np.r_[2 * along - 1, ones, 1 - 2 * along, -ones][:, None]
        around = self.angle + np.linspace(-0.25, 1.75, 4 * steps, endpoint=False)[:, None] * np.pi
        return np.where(self.inner > 0, self.point(depth, turn), self.outer * np.exp(1j * around)).T


def view(n_classes: int, centre: int) -> Sectors:
    """Class ``centre`` as a disc, bordered by a wedge for each other class, clockwise from the top."""
    place = (np.arange(n_classes) - centre - 1) % n_classes
    central, half = place == n_classes - 1, np.pi / (n_classes - 1)
    return Sectors(
        inner=np.where(central, 0.0, CORE),
        outer=np.where(central, CORE, 1.0),
        angle=np.pi / 2 - 2 * half * place,
        half=np.where(central, np.pi, half),
    )


def rest_lengths(distances: np.ndarray) -> np.ndarray:
    """Distances in the data, all scaled by one factor so that on average they fit the disc."""
    return (distances * MEAN_SPAN / (distances.mean() or 1)).astype(np.float32)


def _spans(points: np.ndarray) -> np.ndarray:
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    return np.sqrt(np.square(x[:, None] - x) + np.square(y[:, None] - y))


def stress(points: np.ndarray, lengths: np.ndarray) -> float:
    """The springs' energy: squared errors of length, as a share of the squared rest lengths."""
    return float(np.square(_spans(points) - lengths).sum() / (np.square(lengths).sum() or 1))


def scatter(homes: Sectors, rng: np.random.Generator) -> np.ndarray:
    """A uniformly random point of each sector."""
    radius = np.sqrt(rng.uniform(homes.inner**2, homes.outer**2))
    return radius * np.exp(1j * (homes.angle + rng.uniform(-homes.half, homes.half)))


def relax(homes: Sectors, lengths: np.ndarray) -> Iterator[np.ndarray]:
    """The points at the start and after each step, as springs of rest ``lengths`` join every pair.

    A step is the Guttman transform, which moves each point by the mean pull of its springs, and then
    a tether, without which points pile up on the borders. A point that has left its region is put back.
    """
    points = homes.middles()
    yield points
    for _ in range(STEPS):
        spans = _spans(points)
        ratio = np.divide(lengths, spans, out=np.zeros_like(spans), where=spans > 1e-6)
        terms = np.array([points.real, points.imag, np.ones(len(points))], np.float32)
        x, y, total = np.einsum("kj,ij->ki", terms, ratio)  # too small a product for BLAS's threads to pay
        points = points.mean() + (total * points - (x + 1j * y)) / len(points)
        points = homes.nearest(points + TETHER * (homes.middles() - points))
        yield points
