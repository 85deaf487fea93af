"""The kernel of KernelARTMAP: a Gaussian on the plain metric plus a Laplacian on a learned one."""

from dataclasses import dataclass
from math import log

import numpy as np

FREQUENCIES = np.array([2.4, 4.8], np.float32)
AMPLITUDES = 1.3 / FREQUENCIES
WAVES = 2 * len(FREQUENCIES)  # for each feature


def with_waves(Z: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Z, then sines and cosines of some columns.

    They make a squared difference grow about linearly, as in the Manhattan metric, so that a kernel can
    follow a threshold in one feature as trees do.
    """
    waves = [
        wave(Z[:, columns] * frequency) * amplitude
        for frequency, amplitude in zip(FREQUENCIES, AMPLITUDES, strict=True)
        for wave in (np.sin, np.cos)
    ]
    return np.hstack([Z, *waves])


@dataclass(frozen=True)
class Metric:
    """Squared distance: the sum of squares of a difference times ``weights``, and along each of ``axes``."""

    weights: np.ndarray
    axes: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X * self.weights, X @ self.axes])

    def __mul__(self, factor: float) -> "Metric":
        return Metric(self.weights * factor, self.axes * factor)


def left_factor(X: np.ndarray) -> np.ndarray:
    """left_factor(A) @ right_factor(left_factor(B)).T is the squared distances between their rows."""
    left = np.ones((len(X), X.shape[1] + 2), X.dtype)
    left[:, :-2], left[:, -2] = X, np.vecdot(X, X)
    return left


def right_factor(left: np.ndarray) -> np.ndarray:
    right = -2 * left
    right[:, -2], right[:, -1] = 1, left[:, -2]
    return right


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.abs(left_factor(A) @ right_factor(left_factor(B)).T)


def spread(X: np.ndarray) -> float:
    """The root mean square distance between two rows."""
    return float(np.sqrt(2 * X.var(axis=0).sum())) or 1.0


def principal_directions(X: np.ndarray, most: int) -> np.ndarray:
    """Orthonormal columns that about span the leading right singular vectors, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((X.shape[1], min(most, *X.shape)), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(X.T @ (X @ basis))[0]
    return basis


def decay(values: np.ndarray, gain: float) -> np.ndarray:
    """gain · exp(-values), in place. A floor avoids subnormal products, which are slow."""
    np.subtract(log(gain), values.clip(0, 25, out=values), out=values)
    return np.exp(values, out=values)


@dataclass(frozen=True)
class Kernel:
    """plain · exp(-|scale · (a - b)|²) + learned · exp(-|m(a) - m(b)| ** power)

    m is ``metric``, applied to a row with the waves of the columns ``waved``.
    """

    plain: float
    scale: float
    learned: float
    waved: np.ndarray
    metric: Metric
    power: int

    def rows(self, Z: np.ndarray) -> list[np.ndarray]:
        """The left factor for each term that is in use."""
        factors = [left_factor(Z * self.scale)]
        if self.learned:
            factors.append(left_factor(self.metric(with_waves(Z, self.waved))))
        return factors

    def columns(self, centres: np.ndarray) -> list[np.ndarray]:
        return [right_factor(left) for left in self.rows(centres)]

    def values(self, rows: list[np.ndarray], columns: list[np.ndarray]) -> np.ndarray:
        """The kernel between rows and centres, given by their factors."""
        values = decay(rows[0] @ columns[0].T, self.plain)
        if self.learned:
            distances = rows[1] @ columns[1].T
            if self.power == 1:
                np.sqrt(np.abs(distances, out=distances), out=distances)
            values += decay(distances, self.learned)
        return values

    def between(self, Z: np.ndarray, columns: list[np.ndarray]) -> np.ndarray:
        return self.values(self.rows(Z), columns)
