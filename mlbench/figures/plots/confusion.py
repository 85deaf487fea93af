"""Which classes each model takes for which."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from mlbench.figures.drawing.style import RULE, canvas, ink_on, panels, percent, shape, text, wrap
from mlbench.figures.records import Wanted, groups, spread_out
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.report.palette import colour
from mlbench.results.row import Row

MOST_PANELS = 12
MOST_COUNTED, MOST_NAMED = 12, 40  # classes
SHADES = LinearSegmentedColormap.from_list("share", ["white", colour(4), colour(0)])


def draw(source: Source) -> Figure:
    wanted = Wanted(
        ("artmap", "bayes", "svm"), keep=lambda rows: [row for row in rows if row.record.confusion]
    )
    found, left_out = groups(source, wanted)
    shown, more = spread_out(found, MOST_PANELS)
    side = 3.7 if max(len(row.record.classes or ()) for _, row in shown) <= MOST_COUNTED else 5.4
    side *= 1.4 if len(shown) == 1 else 1
    rows, columns = shape(len(shown), 4)
    caption = "Cells count test rows, over all of a model's seeds and folds. " + more + left_out
    one_group = len({title for title, _ in shown}) == 1
    heading = "Confusion matrices" + f" on {text(shown[0][0], 100)}" * one_group
    figure = canvas(side * columns + 1, (side + 0.4) * rows, heading, caption)
    axes = panels(figure, len(shown), 4)
    for ax, (title, row) in zip(axes, shown, strict=True):
        image = _matrix(ax, row)
        name = f"{text(row.label, 70)}: {numbers.percent(row.accuracy)}"
        ax.set_title(wrap(name if one_group else f"{name}\n{text(title, 70)}", int(11.5 * side)))
    bar = figure.colorbar(
        image, ax=axes, label="share of the true class", shrink=0.7 / rows, aspect=25, pad=0.02
    )
    bar.set_ticks([0, 0.01, 0.05, 0.2, 0.5, 1])
    percent(bar.ax.yaxis)
    return figure


def _matrix(ax: Axes, row: Row) -> AxesImage:
    classes, counts = row.confusion()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, cmap=SHADES, norm=PowerNorm(0.4, 0, 1))
    names = [text(name, 16) for name in classes] if len(classes) <= MOST_NAMED else []
    slanted = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if any(len(n) > 2 for n in names) else {}
    )
    ax.set_xticks(range(len(names)), names, **slanted)  # type: ignore[arg-type]
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=RULE)
    if len(classes) <= MOST_COUNTED:
        size = min(10, 290 / len(classes) / max(4, len(str(counts.max()))))
        for i, j in np.argwhere(counts):
            ink = ink_on(image.cmap(image.norm(shares[i, j])))
            ax.text(
                j, i, str(counts[i, j]), ha="center", va="center", fontsize=size, color=ink, in_layout=False
            )
    return image
