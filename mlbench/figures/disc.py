"""Samples laid out in the regions of a disc, as ``constrained_mds`` and ``hypersphere`` draw them."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Wedge
from sklearn.metrics import euclidean_distances

from mlbench.figures import regions
from mlbench.figures.samples import comparable, per_class
from mlbench.figures.style import Classes, chip, ink_on, text, tint
from mlbench.schema import Dataset

PER_CLASS, MOST_POINTS = 100, 1000


@dataclass(frozen=True)
class Disc:
    """Some samples of each class, and the springs between them. ``members`` indexes ``labels``."""

    labels: np.ndarray
    colours: list[str]
    members: np.ndarray
    lengths: np.ndarray
    dimensions: int

    @classmethod
    def of(cls, data: Dataset, seed: int) -> "Disc":
        classes, labels = Classes(data).few(), np.unique(data.y_train)
        rows = np.concatenate(per_class(data.y_train, min(PER_CLASS, MOST_POINTS // len(labels)), seed))
        X = comparable(data, rows)
        lengths = regions.rest_lengths(euclidean_distances(X))
        members = np.searchsorted(labels, data.y_train[rows])
        return cls(labels, [classes.colour(label) for label in labels], members, lengths, X.shape[1])

    def view(self, centre: int) -> regions.Sectors:
        return regions.view(len(self.labels), centre)

    def steps(self, centre: int) -> list[np.ndarray]:
        """Where the samples are at the start and after each step, with class ``centre`` in the middle."""
        return list(regions.relax(self.view(centre)[self.members], self.lengths))

    def paint(
        self, ax: Axes, sectors: regions.Sectors, points: np.ndarray | None = None, size: float = 1
    ) -> None:
        """Draw the regions in full colour, or pale beneath the samples' ``points``. ``size`` scales the marks."""
        ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect=1)
        ax.set_axis_off()
        for i in np.argsort(-sectors.outer, kind="stable"):
            span = np.degrees(sectors.angle[i] + sectors.half[i] * np.array([-1, 1]))
            fill = self.colours[i] if points is None else tuple(tint(self.colours[i], 0.14))
            width = sectors.outer[i] - sectors.inner[i] if sectors.inner[i] else None
            wedge = Wedge((0, 0), sectors.outer[i], *span, width=width)
            wedge.set(facecolor=fill, edgecolor="white", linewidth=1.2 * size)
            ax.add_artist(wedge)
        if points is None:
            spots = sectors.middles()
        else:
            shades = np.array([tint(shade, 1) for shade in self.colours])[self.members]
            ax.scatter(points.real, points.imag, c=shades, s=10 * size**2, linewidths=0, zorder=2)
            spots = sectors.middles() * (1.1 / ((1 + regions.CORE) / 2))
        for name, shade, spot in zip(self.names(), self.colours, spots, strict=True):
            look = {"color": ink_on(shade), "fontweight": "bold"} if points is None else chip(shade)
            mark = ax.text(spot.real, spot.imag, name, ha="center", va="center", **look)
            mark.set(fontsize=max(7, 10 * size), in_layout=False)

    def names(self) -> list[str]:
        """What marks each region: the class itself if all are short, and otherwise its number in the key."""
        names = [text(label) for label in self.labels]
        return names if max(map(len, names)) <= 2 else [str(i + 1) for i in range(len(names))]

    def legend(self) -> str:
        """A sentence that spells out numbered regions, or nothing."""
        pairs = [(name, text(label)) for name, label in zip(self.names(), self.labels, strict=True)]
        return "" if all(a == b for a, b in pairs) else "\n" + "; ".join(f"{a} = {b}" for a, b in pairs) + "."
