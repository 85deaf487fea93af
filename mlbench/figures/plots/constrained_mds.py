"""One view of the samples, placed by springs within their classes' regions."""

import numpy as np
from matplotlib.figure import Figure

from mlbench.figures.drawing import regions
from mlbench.figures.drawing.disc import Disc
from mlbench.figures.drawing.style import INK, MUTED, canvas, text
from mlbench.figures.source import Source
from mlbench.schema import UserError


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    disc = Disc.of(data, source.seed)
    labels = [str(label) for label in disc.labels]
    if source.centre not in (None, *labels):
        raise UserError(f"--centre must be one of the classes {', '.join(labels)}, not {source.centre!r}")
    centre = 0 if source.centre is None else labels.index(source.centre)
    sectors, steps = disc.view(centre), disc.steps(centre)
    stresses = [regions.stress(points, disc.lengths) for points in steps]
    scattered = regions.scatter(sectors[disc.members], np.random.default_rng(source.seed))
    chance = regions.stress(scattered, disc.lengths)

    caption = (
        f"{len(disc.members):,} training rows. Springs join every pair and pull it towards its distance in "
        f"{disc.dimensions:,} dimensions, scaled to the disc; each point stays in its class's region. "
        "Stress is the sum of squared errors of length over the sum of squared target lengths."
    )
    title = f"Constrained MDS of {name}, with class {text(labels[centre])} at the centre"
    figure = canvas(9.5, 6.2, title, caption + disc.legend())
    axes = figure.subplot_mosaic([["end", "start"], ["end", "stress"]], width_ratios=[2.1, 1])
    disc.paint(axes["end"], disc.scene(centre, steps[-1]), size=1.15)
    disc.paint(axes["start"], disc.scene(centre, steps[0]), size=0.8)
    axes["start"].set_title("At the start: one spot per class")

    ax = axes["stress"]
    ax.plot(stresses, color=INK, label=f"springs: {stresses[-1]:.3f}")
    ax.axhline(chance, color=MUTED, linestyle="--", label=f"random, same regions: {chance:.3f}")
    ax.set(xlabel="step", ylabel="stress", ylim=(0, 1.1 * max(chance, *stresses)))
    ax.legend(loc="lower left", fontsize=8)
    return figure
