"""Accuracy from few training rows per class."""

import numpy as np
from matplotlib.figure import Figure

from mlbench.figures.drawing.style import canvas, key, logarithmic, panels, percent, shape, text, wrap
from mlbench.figures.records import Wanted, footnotes, groups, looks
from mlbench.figures.source import Source

MODELS = ("artmap", "nn_euclidean", "bayes", "svm")


def draw(source: Source) -> Figure:
    wanted = Wanted(
        MODELS,
        protocol="few_shot",
        keep=lambda rows: [row for row in rows if row.points("accuracy_by_shots")],
    )
    found, left_out = groups(source, wanted)
    rows, columns = shape(len(found), 2)
    caption = (
        "Means over draws of training rows, the same for every model; bands are one standard deviation. "
    )
    everything = [row for group in found for row in group.rows]
    caption += footnotes(everything, dashes=True)
    figure = canvas(6 * columns + 2, 4.4 * rows, "Learning from few rows", caption + left_out)
    look, lines = looks(everything), {}
    for ax, group in zip(panels(figure, len(found), 2), found, strict=True):
        for row in group.rows:
            means, spreads = row.points("accuracy_by_shots"), row.points("spread_by_shots")
            shots, mean, spread = np.array([(n, means[n], spreads.get(n, 0)) for n in means]).T
            [lines[row.label]] = ax.plot(shots, mean, **look[row.label])
            band = np.clip([mean - spread, mean + spread], 0, 1)
            ax.fill_between(shots, *band, color=look[row.label]["color"], alpha=0.13, linewidth=0)
        counts = sorted({count for row in group.rows for count in row.points("accuracy_by_shots")})
        logarithmic(ax, counts, margin=0.04)
        ax.set(xlabel="training rows per class", ylabel="accuracy", xticks=counts)
        ax.set_title(wrap(text(group.title, 140), 70), loc="left")
        ax.grid()
        percent(ax.yaxis)
    key(figure, [(line, wrap(text(name, 60), 30)) for name, line in lines.items()])
    return figure
