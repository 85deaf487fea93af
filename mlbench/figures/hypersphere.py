"""Each class in turn at the centre, bordering all the others: as regions, and as samples."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from mlbench.figures.disc import Disc
from mlbench.figures.source import Source
from mlbench.figures.style import canvas, shape, text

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
        disc.paint(above, disc.view(centre), size=0.9)
        disc.paint(below, disc.view(centre), disc.steps(centre)[-1], size=0.5)
        above.set_title(f"{text(label, 14)} at the centre")
    return figure


def animate(source: Source) -> Iterator[tuple[Figure, int]]:
    """The frames with their milliseconds. Between views, each sample keeps to its moving region."""
    name, data = source.data("mnist")
    disc = Disc.of(data, source.seed)
    views = [disc.view(centre) for centre in range(len(disc.labels))]
    places = [view[disc.members].locate(disc.steps(centre)[-1]) for centre, view in enumerate(views)]
    figure = canvas(7.6, 3.9, f"{name}: every class borders every other", CAPTION + disc.legend())
    figure.set_dpi(100)
    left, right = figure.subplots(1, 2)
    for centre in range(len(views)):
        following = (centre + 1) % len(views)
        for share in (1 - np.cos(np.linspace(0, np.pi, FRAMES_PER_TURN, endpoint=False))) / 2:
            sectors = views[centre].towards(views[following], share)
            depth, turn = places[centre] + share * (places[following] - places[centre])
            for ax, title, points in (
                (left, "Regions", None),
                (right, f"{len(disc.members):,} training rows", sectors[disc.members].point(depth, turn)),
            ):
                for artist in (*ax.patches, *ax.collections, *ax.texts):
                    artist.remove()
                disc.paint(ax, sectors, points, size=0.9)
                ax.set_title(title)
            yield figure, TURN_MS if share else HOLD_MS
            figure.set_layout_engine("none")  # the first frame's layout serves them all
