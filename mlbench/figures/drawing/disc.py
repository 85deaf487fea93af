"""Samples laid out in the regions of a disc, as ``constrained_mds`` and ``hypersphere`` draw them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from sklearn.metrics import euclidean_distances

from mlbench.figures.drawing import regions
from mlbench.figures.drawing.samples import comparable, per_class
from mlbench.figures.drawing.style import Classes, chip, ink_on, text, tint
from mlbench.schema import Dataset

PER_CLASS, MOST_POINTS = 100, 1000


class Scene(NamedTuple):
    """Where everything is: each region's border, middle and name tag, and each sample."""

    outlines: np.ndarray
    middles: np.ndarray
    tags: np.ndarray
    points: np.ndarray

    def towards(self, other: "Scene", share: float) -> "Scene":
        return Scene(*(here + share * (there - here) for here, there in zip(self, other, strict=True)))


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

    def scene(self, centre: int, points: np.ndarray) -> Scene:
        sectors = self.view(centre)
        tags = np.where(sectors.inner > 0, 1.1 * np.exp(1j * sectors.angle), 0.72j * regions.CORE)
        return Scene(sectors.outlines(), sectors.middles(), tags, points)

    def paint(self, ax: Axes, scene: Scene, *, samples: bool = True, size: float = 1) -> None:
        """Draw the regions in full colour, or pale beneath the ``samples``. ``size`` scales the marks."""
        ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect=1)
        ax.set_axis_off()
        line = 1.2 * size * (len(self.labels) > 2)  # a lone wedge is a ring, and has no seam
        order = np.argsort(-abs(scene.middles), kind="stable")
        borders = [np.c_[outline.real, outline.imag] for outline in scene.outlines[order]]
        fills = [tint(self.colours[i], 0.14 if samples else 1) for i in order]
        ax.add_collection(PolyCollection(borders, facecolors=fills, edgecolors="white", linewidths=line))
        if samples:
            shades = np.array([tint(shade, 1) for shade in self.colours])[self.members]
            ax.scatter(scene.points.real, scene.points.imag, c=shades, s=10 * size**2, linewidths=0)
        spots = scene.tags if samples else scene.middles
        for name, shade, spot in zip(self.names(), self.colours, spots, strict=True):
            look = chip(shade) if samples else {"color": ink_on(shade), "fontweight": "bold"}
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
