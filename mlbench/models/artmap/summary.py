"""The first step of PrototypeARTMAP and KernelARTMAP: a bounded summary of the rows, made in one pass."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mlbench import _core
from mlbench.models.artmap.scaling import REACH, centres_and_scales, squash, two_valued, unsquash
from mlbench.models.common.state import check_array
from mlbench.models.common.threads import parallel_map, slices

SAMPLE = 1024  # values kept of each column, for its quantiles
PROBES = 256  # categories whose nearest neighbours set the vigilance
BYTES_PER_UNIT = 127.9 / REACH


@dataclass(frozen=True)
class Summary:
    """Fuzzy ARTMAP categories, each with the mean, number and class of its rows, and one row's position.

    A row enters as a category of its own, as at vigilance 1. ``coarsened`` lowers the vigilance and
    presents the categories again, so that they merge. The boxes ``lower`` and ``upper`` of those that have
    been through this come first. They are bytes, on the scale that ``columns`` gives: a sample of each
    feature's values, sorted on its own.
    """

    means: np.ndarray
    counts: np.ndarray
    labels: np.ndarray
    examples: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    columns: np.ndarray

    @classmethod
    def empty(cls, width: int) -> "Summary":
        values, corners = np.empty((0, width), np.float32), np.empty((0, width), np.uint8)
        numbers = np.empty(0, np.int64)
        return cls(values, numbers, numbers, numbers, corners, corners, values)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def priors(self) -> np.ndarray:
        """Each class's share of the rows."""
        return np.bincount(self.labels, self.counts) / self.n_rows

    @property
    def repeats(self) -> np.ndarray:
        """The count of each category whose box is a point, and so holds equal rows; 1 for the others."""
        repeats = self.counts.copy()
        repeats[np.flatnonzero((self.lower != self.upper).any(axis=1))] = 1
        return repeats

    def with_rows(self, X: np.ndarray, labels: np.ndarray) -> "Summary":
        return replace(
            self,
            means=np.concatenate([self.means, X]),  # float32, unless X needs more
            counts=np.concatenate([self.counts, np.ones(len(X), np.int64)]),
            labels=np.concatenate([self.labels, labels]),
            examples=np.concatenate([self.examples, self.n_rows + np.arange(len(X))]),
        )

    @cached_property
    def ordered(self) -> np.ndarray:
        """``columns``, brought up to date with the newest rows by reservoir sampling. The extremes stay."""
        old, new, total = self.columns, self.means[len(self.lower) :], self.n_rows
        if len(old) + len(new) <= SAMPLE:
            return np.sort(np.concatenate([old, new]), axis=0)
        if not len(new):
            return old
        random = np.random.default_rng(total)
        n_new = random.hypergeometric(len(new), min(total - len(new), 10**9 - 1), SAMPLE)
        parts = [random.choice(old, SAMPLE - n_new, replace=False), random.choice(new, n_new, replace=False)]
        ordered = np.sort(np.concatenate(parts), axis=0)
        ordered[0] = np.vstack([old[:1], new.min(axis=0)]).min(axis=0)
        ordered[-1] = np.vstack([old[-1:], new.max(axis=0)]).max(axis=0)
        return ordered

    def coarsened(self, most: int, threads: int, aim: float = 1.0) -> "Summary":
        """The summary with at most ``most`` categories, or one for each class if that is more.

        Once any rows have merged, the newest are always presented too. Otherwise the latest class alone
        would have unmerged rows, and be recognised by that. An ``aim`` below 1, as a share of ``most``, takes
        fewer rounds.
        """
        most, boxed = max(most, len(np.unique(self.labels))), len(self.lower)
        if len(self) <= most and boxed in (0, len(self)):
            return self
        lower, upper = self._boxes(threads)
        labels, places = self.labels, np.arange(len(self))
        limit = _next_limit((upper - lower)[:boxed].sum(axis=1), most) if boxed else None
        while limit is not None or len(labels) > most:
            if limit is None:
                limit = _size_limit(lower, upper, labels, 1 - aim * most / len(labels), threads)
            founders, lower, upper = _core.summarise(lower, upper, labels, limit, threads)
            kept, merged = np.unique(founders, return_inverse=True)
            lower, upper, labels, places = lower[kept], upper[kept], labels[kept], merged[places]
            limit = None
        counts = np.bincount(places, self.counts).astype(np.int64)
        shares = (self.counts / counts[places]).astype(self.means.dtype)
        means = csr_array((shares, (places, np.arange(len(self))))) @ self.means
        founders = np.unique(places, return_index=True)[1]
        return Summary(means, counts, labels, self.examples[founders], lower, upper, self.ordered)

    def without(self, categories: np.ndarray) -> "Summary":
        kept = np.delete(np.arange(len(self)), categories)
        boxed = kept[kept < len(self.lower)]
        parts = self.means[kept], self.counts[kept], self.labels[kept], self.examples[kept]
        return Summary(*parts, self.lower[boxed], self.upper[boxed], self.columns)

    def draw(self, size: int, random: np.random.Generator, least: int = 0) -> np.ndarray:
        """The categories of a shuffled sample of about ``size`` rows, ``least`` a class if it has them."""
        totals, by_class = (
            np.bincount(self.labels, self.counts).astype(np.int64),
            np.argsort(self.labels, kind="stable"),
        )
        quotas = np.minimum(totals, np.ceil(size * self.priors).astype(int).clip(least))
        rows = [
            end - 1 - random.choice(total, quota, replace=False)
            for end, total, quota in zip(np.cumsum(totals), totals, quotas, strict=True)
        ]
        return by_class[
            np.cumsum(self.counts[by_class]).searchsorted(random.permutation(np.concatenate(rows)), "right")
        ]

    def rows_like(self, categories: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A made-up row for each of these categories, about as far from its mean as its real rows were.

        Means are tidier than rows, so a model that was judged on them would be too sure of itself.
        """
        rows = self.means[categories]
        if len(merged := np.flatnonzero(self.counts[categories] > 1)):
            boxes, values = categories[merged], self._byte_values.astype(rows.dtype, "F")
            means = rows[merged]
            below = (means - _look_up(values, self.lower[boxes])).clip(0)
            above = (_look_up(values, self.upper[boxes]) - means).clip(0)
            # Each feature steps towards one side of the box, with the odds that keep its mean.
            steps = np.where(random.random(means.shape, np.float32) * (below + above) < below, above, -below)
            # n normal values span about 1.4 + 0.8 ln n deviations. Two-valued features go all the way.
            lengths = 2 / (1.4 + 0.8 * np.log(self.counts[boxes, None], dtype=np.float32))
            rows[merged] += steps * np.where(two_valued(self.columns), 1, lengths)
        return rows

    def check(self, n_classes: int, width: int) -> None:
        """Refuse stored arrays that do not fit together."""
        count = len(check_array(self, "means", "f", (None, width)))
        check_array(self, "counts", "i", (count,), 1, 2**40)
        check_array(self, "labels", "i", (count,), 0, n_classes - 1)
        check_array(self, "examples", "i", (count,), 0)
        boxed = len(check_array(self, "lower", "u", (None, width), 0, 255))
        check_array(self, "upper", "u", (boxed, width), 0, 255)
        sampled = len(check_array(self, "columns", "f", (None, width)))
        expected = min(SAMPLE, self.counts[:boxed].sum())
        if not count or boxed > count or sampled != expected or (self.lower > self.upper).any():
            raise ValueError("the summary's categories, boxes and columns do not fit together")

    @cached_property
    def _byte_values(self) -> np.ndarray:
        """What each byte stands for in each feature: (256, n_features)."""
        squashed = (np.arange(256)[:, None] - 127.5) / BYTES_PER_UNIT
        return unsquash(squashed, *centres_and_scales(self.columns)).clip(self.columns[0], self.columns[-1])

    def _boxes(self, threads: int) -> tuple[np.ndarray, np.ndarray]:
        """Every category's corners, as bytes on the scale of ``ordered``."""
        scale, (count, width), boxed = centres_and_scales(self.ordered), self.means.shape, len(self.lower)
        lower, upper = np.empty((2, count, width), np.uint8)

        def to_bytes(X: np.ndarray) -> np.ndarray:
            return (squash(X, *scale) * BYTES_PER_UNIT + 128).astype(np.uint8)

        def fill(rows: slice) -> None:
            if rows.start < boxed:
                lower[rows], upper[rows] = (_look_up(table, old[rows]) for old in (self.lower, self.upper))
            else:
                lower[rows] = upper[rows] = to_bytes(self.means[rows])

        if boxed:
            table = to_bytes(self._byte_values).copy("F")
        size = max(1, 2**17 // width)  # pieces that stay in the cache
        pieces = slices(boxed, size) + slices(count, size, start=boxed)
        list(parallel_map(fill, pieces, threads if len(pieces) > 8 else 1))
        return lower, upper


def _look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """table[codes[i, j], j]. A table in Fortran order is not copied."""
    return table.T.ravel().take(codes + np.arange(0, table.size, 256), mode="wrap")


def _next_limit(sizes: np.ndarray, most: int) -> int:
    """The size limit so far, which the largest boxes show; up to 12% more as their number nears ``most``."""
    return int(np.quantile(sizes, 0.98) * (1 + np.clip(len(sizes) / most - 0.8, 0, 0.12)))


def _size_limit(lower: np.ndarray, upper: np.ndarray, labels: np.ndarray, excess: float, threads: int) -> int:
    """A largest box size (that is, a vigilance) at which about the share ``excess`` of the boxes merge."""
    sizes = _core.smallest_unions(lower, upper, labels, 1 + len(labels) // PROBES, threads)
    if sizes.max() < 0:  # only boxes that are alone in their class were probed
        sizes = _core.smallest_unions(lower, upper, labels, 1, threads)
    return int(np.quantile(sizes[sizes >= 0], min(1.8 * excess + 0.03, 0.95), method="higher"))
