"""A disc shared out among classes, and the constrained scaling that places samples in it.

Points of the plane are complex numbers.
"""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np

CORE = 0.4  # radius of the centre class's disc; the whole disc has radius 1
MEAN_SPAN = 128 / (45 * np.pi)  # mean distance between two random points of the unit disc
STEPS = 60
CUSHION, STIFFNESS = 0.45, 0.8  # the outer share of a region that pushes points inwards, and how hard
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

    def locate(self, points: np.ndarray) -> np.ndarray:
        """The inverse of ``point``, as rows of depths and of turns."""
        depth = (abs(points) - self.inner) / (self.outer - self.inner)
        return np.array([depth, np.angle(points * np.exp(-1j * self.angle)) / self.half])

    def middles(self) -> np.ndarray:
        """Where each sector's samples start."""
        return self.point(np.where(self.inner > 0, 0.5, 0.0), 0.0)

    def nearest(self, points: np.ndarray, margin: float) -> np.ndarray:
        """The nearest point of each sector, less the share ``margin`` of it that lies along its borders."""
        trim = margin * (self.outer - self.inner) / 2
        half = np.where(self.half < np.pi, (1 - margin) * self.half, np.pi)
        offset = np.angle(points * np.exp(-1j * self.angle))
        allowed = np.clip(offset, -half, half)
        radius = abs(points) * np.cos(offset - allowed)
        radius = np.clip(radius, np.where(self.inner > 0, self.inner + trim, 0), self.outer - trim)
        return radius * np.exp(1j * (self.angle + allowed))

    def towards(self, other: "Sectors", share: float) -> "Sectors":
        """The sectors ``share`` of the way to ``other``, turning the short way round."""
        here, there = np.array(astuple(self)), np.array(astuple(other))
        there[2] = self.angle + np.angle(np.exp(1j * (other.angle - self.angle)))
        return Sectors(*(here + share * (there - here)))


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

    A step is the Guttman transform, which moves each point by the mean pull of its springs, followed by the
    push of its region's borders: soft within ``CUSHION`` of them, so that points do not pile up, then hard.
    """
    points = homes.middles()
    yield points
    for _ in range(STEPS):
        spans = _spans(points)
        ratio = np.divide(lengths, spans, out=np.zeros_like(spans), where=spans > 1e-6)
        x, y, total = np.array([points.real, points.imag, np.ones(len(points))], np.float32) @ ratio
        points = points.mean() + (total * points - (x + 1j * y)) / len(points)
        points += STIFFNESS * (homes.nearest(points, CUSHION) - points)
        points = homes.nearest(points, CLEARANCE)
        yield points
