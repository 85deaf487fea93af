"""The RBF kernel as one matrix product and an exponential."""

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from mlbench.models.common.threads import Workers, blocks, slices

TILE = 2**17
BAND = 256
# From this many features on, a kernel value costs more to compute than to fetch from memory.
WIDE = 48
CACHED_VALUES = 2**27
# Rows are clipped to this many kernel widths from the centre, so that their squares stay finite.
FAR = 1e15


def lift(X: np.ndarray, centre: np.ndarray, gamma: float, dtype: DTypeLike) -> np.ndarray:
    """Rows (z, -|z|²/2, 1) for z = √(2γ)(x - centre), so that -γ|x - x'|² is a product of two of them."""
    lifted = np.empty((len(X), X.shape[1] + 2), dtype)
    origin, size = centre.astype(dtype if X.itemsize == 1 else np.float64), TILE // X.shape[1]
    for block, target in zip(blocks(X, size), blocks(lifted, size), strict=True):
        z = block - origin
        z *= float(np.sqrt(2 * gamma))
        target[:, :-2] = z if X.itemsize == 1 else z.clip(-FAR, FAR, out=z)
        target[:, -2] = np.einsum("nf,nf->n", target[:, :-2], target[:, :-2]) / -2
        target[:, -1] = 1
    return lifted


def mirror(lifted: np.ndarray) -> np.ndarray:
    """Swap the last two columns, in place: the form for the other side of the product."""
    lifted[:, -1], lifted[:, -2] = lifted[:, -2].copy(), 1
    return lifted


def unmirror(mirrored: np.ndarray) -> np.ndarray:
    """A copy in the form that ``lift`` gives."""
    return np.hstack([mirrored[:, :-2], mirrored[:, :-3:-1]])


def top_k(values: np.ndarray, k: int) -> np.ndarray:
    """The places of the ``k`` largest values, in any order."""
    return np.arange(len(values)) if len(values) <= k else np.argpartition(-values, k)[:k]


def kernel(mirrored: np.ndarray, lifted: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Shape (mirrored rows, lifted rows)."""
    exponents = np.matmul(mirrored, lifted.T, out=out)
    return np.exp(exponents, out=exponents)


class Gram:
    """The kernel matrix of some lifted rows, of which only a bounded part is ever held."""

    def __init__(self, lifted: np.ndarray, most_rows: int, workers: Workers) -> None:
        self.lifted, self.workers = lifted, workers
        self.wide = lifted.shape[1] >= WIDE
        capacity = min(len(lifted), CACHED_VALUES // len(lifted))
        self.cached = self.wide and capacity >= min(most_rows, len(lifted))
        self.table = np.empty((capacity if self.cached else 0, len(lifted)), lifted.dtype)
        self.slots = np.full(len(lifted), -1)

    def fill(self) -> None:
        """Hold all of K. Each band of rows is computed up to the diagonal, and reflected."""
        n = len(self.lifted)
        K = self.table = np.empty((n, n), self.lifted.dtype)
        self.cached, self.slots = True, np.arange(n)

        def band(start: int) -> None:
            stop = start + BAND
            values = kernel(mirror(self.lifted[start:stop].copy()), self.lifted[:stop])
            K[start:stop, :stop], K[:start, start:stop] = values, values[:, :start].T

        self.workers.each(band, range(0, n, BAND)[::-1])

    def multiply(self, vector: np.ndarray) -> np.ndarray:
        """``K @ vector``, after ``fill``."""
        vector = vector.astype(self.table.dtype)
        product = np.empty_like(vector)
        self.workers.each(
            lambda rows: np.dot(self.table[rows], vector, out=product[rows]), slices(len(vector), 2 * BAND)
        )
        return product.astype(np.float64)

    def square(self, rows: np.ndarray, out: np.ndarray) -> None:
        """Write K[rows, rows] to ``out``."""
        chosen, slots = self.lifted[rows], self.slots[rows]
        for place in np.flatnonzero(slots >= 0):
            out[place] = self.table[slots[place]].take(rows)

        def compute(places: np.ndarray) -> None:
            out[places] = kernel(mirror(chosen[places]), chosen)

        self.workers.each(compute, blocks(np.flatnonzero(slots < 0), 512 if self.wide else TILE // len(rows)))

    def sums(self, weights: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """``weights @ K[sources, targets]``."""
        weights = weights.astype(self.lifted.dtype)
        if self.cached:
            self._fetch(sources)
            picker = csr_array((weights, self.slots[sources], [0, len(sources)]), shape=(1, len(self.table)))
            return (picker @ self.table)[0, targets]
        mirrored, sums = mirror(self.lifted[sources]), np.zeros(len(targets))
        depth = min(max(1, len(sources)), 2048 if self.wide else 512)

        def total(part: slice) -> None:
            lifted = self.lifted.take(targets[part], axis=0)
            for tile in slices(len(sources), depth):
                sums[part] += weights[tile] @ kernel(mirrored[tile], lifted)

        self.workers.each(total, slices(len(targets), 1024 if self.wide else TILE // depth))
        return sums

    def _fetch(self, rows: np.ndarray) -> None:
        """Put these rows of K in the table: in empty slots first, then in place of rows not asked for."""
        missing = rows[self.slots[rows] < 0]
        used = int(self.slots.max()) + 1
        empty = min(len(missing), len(self.table) - used)
        spare = np.setdiff1d(np.flatnonzero(self.slots >= 0), rows, assume_unique=True)[
            : len(missing) - empty
        ]
        self.slots[missing] = np.concatenate([np.arange(used, used + empty), self.slots[spare]])
        self.slots[spare] = -1

        def compute(some: np.ndarray) -> None:
            mirrored, slots = mirror(self.lifted[some]), self.slots[some]
            if slots[0] >= used and slots[-1] >= used:
                kernel(mirrored, self.lifted, self.table[slots[0] : slots[-1] + 1])
            else:
                self.table[slots] = kernel(mirrored, self.lifted)

        if len(missing):
            self.workers.each(compute, np.array_split(missing, len(missing) // 512 + 1))
