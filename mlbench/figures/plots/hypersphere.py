"""Each class in turn at the centre, bordering all the others: as regions, and as samples."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from mlbench.figures.drawing.disc import Disc
from mlbench.figures.drawing.style import canvas, shape, text
from mlbench.figures.source import Source

FRAMES_PER_TURN = 6
HOLD_MS, TURN_MS = 1400, 90
CAPTION = "Each view is a constrained MDS of its own, in two dimensions; no 4-D coordinates are computed."


def draw(source: Source) -> Figure:
    """All the views on one sheet, each as regions above samples."""
    name, data = source.data("mnist")
    disc = Disc.of(data, source.seed)
    rows, columns = shape(len(disc.labels), 5)
    title = f"{name}: every class borders every other"
    figure = canvas(max(2.3 * columns, 7), 4.8 * rows, title, CAPTION + disc.legend())
    grid = figure.add_gridspec(2 * rows, columns)
    for centre, label in enumerate(disc.labels):
        row, column = divmod(centre, columns)
        above, below = (figure.add_subplot(grid[2 * row + i, column]) for i in range(2))
        scene = disc.scene(centre, disc.steps(centre)[-1])
        disc.paint(above, scene, samples=False, size=0.9)
        disc.paint(below, scene, size=0.5)
        above.set_title(f"{text(label, 14)} at the centre")
    return figure


def animate(source: Source) -> Iterator[tuple[Figure, int]]:
    """The frames with their milliseconds. Between views, everything moves in a straight line."""
    name, data = source.data("mnist")
    disc = Disc.of(data, source.seed)
    scenes = [disc.scene(centre, disc.steps(centre)[-1]) for centre in range(len(disc.labels))]
    figure = canvas(7.6, 3.9, f"{name}: every class borders every other", CAPTION + disc.legend())
    figure.set_dpi(100)
    left, right = figure.subplots(1, 2)
    left.set_title("Regions")
    right.set_title(f"{len(disc.members):,} training rows")
    for scene, following in pairwise([*scenes, scenes[0]]):
        for share in (1 - np.cos(np.linspace(0, np.pi, FRAMES_PER_TURN, endpoint=False))) / 2:
            for ax in (left, right):
                for artist in (*ax.collections, *ax.texts):
                    artist.remove()
                disc.paint(ax, scene.towards(following, share), samples=ax is right, size=0.9)
            yield figure, TURN_MS if share else HOLD_MS
            figure.set_layout_engine("none")  # the first frame's layout serves them all
