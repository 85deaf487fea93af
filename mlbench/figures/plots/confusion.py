"""Which classes each model takes for which."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from mlbench.figures.drawing.style import RULE, canvas, ink_on, panels, percent, shape, text, wrap
from mlbench.figures.records import Wanted, groups, limit_rows
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.report.matrices import matrix
from mlbench.report.palette import colour
from mlbench.results.row import Row

MOST_PANELS = 12
MOST_COUNTED, MOST_NAMED, OF_MANY = 12, 40, 30  # classes
SHADES = LinearSegmentedColormap.from_list("share", ["white", colour(4), colour(0)])


def draw(source: Source) -> Figure:
    wanted = Wanted(
        ("artmap", "bayes", "svm"), keep=lambda rows: [row for row in rows if row.record.confusion]
    )
    found, left_out = groups(source, wanted)
    shown, more = limit_rows(found, MOST_PANELS)
    side = 3.7 if max(len(row.record.classes or ()) for _, row in shown) <= MOST_COUNTED else 5.4
    side *= 1.4 if len(shown) == 1 else 1
    rows, columns = shape(len(shown), 4)
    caption = "Cells count test rows, over all of a model's seeds and folds. " + more + left_out
    one_group = len({title for title, _ in shown}) == 1
    heading = "Confusion matrices" + f" on {text(shown[0][0], 100)}" * one_group
    figure = canvas(side * columns + 1, (side + 0.7) * rows, heading, caption)
    axes = panels(figure, len(shown), 4)
    for ax, (title, row) in zip(axes, shown, strict=True):
        image = _matrix(ax, row, side)
        name = f"{text(row.label, 70)}: {numbers.percent(row.accuracy)}"
        ax.set_title(wrap(name if one_group else f"{name}\n{text(title, 70)}", int(11.5 * side)))
    bar = figure.colorbar(
        image, ax=axes, label="share of the true class", shrink=0.7 / rows, aspect=25, pad=0.02
    )
    bar.set_ticks([0, 0.01, 0.05, 0.2, 0.5, 1])
    percent(bar.ax.yaxis)
    return figure


def _counts(row: Row) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The classes to show, their matrix, and each one's test rows. Of many, those in the worst confusions."""
    classes, cells = row.classes(), row.confusion_cells()
    totals: Counter[str] = Counter()
    for (truth, _), count in cells.items():
        totals[truth] += count
    if len(classes) > MOST_NAMED:
        worst = [name for pair, _ in cells.most_common() if pair[0] != pair[1] for name in pair]
        classes = list(dict.fromkeys(worst + classes))[:OF_MANY]
    counts = np.array([[cells[truth, said] for said in classes] for truth in classes], float)
    return classes, counts, np.array([totals[name] for name in classes], float)


def _matrix(ax: Axes, row: Row, side: float) -> AxesImage:
    classes, counts, totals = _counts(row)
    shares = counts / np.maximum(totals[:, None], 1)
    image = ax.imshow(shares, cmap=SHADES, norm=PowerNorm(0.4, 0, 1))
    names = [text(name, 16) for name in classes]
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 2 else {}
    ax.set_xticks(range(len(names)), names, **slanted)  # type: ignore[arg-type]
    ax.set_yticks(range(len(names)), names)
    total = len(row.classes())
    some = f" (the {len(classes)} of {total:,} classes in the worst confusions)" * (len(classes) < total)
    below = f"predicted class{some}\n{text(matrix(row).worst, 140)}"
    ax.set(xlabel=wrap(below, int(12 * side)), ylabel="true class")
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=RULE)
    if len(classes) <= MOST_COUNTED:
        size = min(10, 290 / len(classes) / max(4, len(f"{counts.max():.0f}")))
        for i, j in np.argwhere(counts):
            count = ax.text(j, i, f"{counts[i, j]:.0f}", ha="center", va="center", fontsize=size)
            count.set(color=ink_on(image.cmap(image.norm(shares[i, j]))), in_layout=False)
    return image
