"""What ``roc``, ``precision_recall`` and ``calibration`` share: a curve from each row's probabilities."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mlbench.figures.drawing.style import MUTED, canvas, panels, percent, series, shape, text, wrap
from mlbench.figures.records import Wanted, groups
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.results.encoding import Coded, encode
from mlbench.results.metrics import METRICS
from mlbench.results.row import Row
from mlbench.schema import Unsupported
from mlbench.schema.record import DENSE_CLASSES

MODELS = ("artmap", "bayes", "svm")
MOST_CURVES = 20
GRID = np.linspace(0, 1, 1001)  # on which several curves are averaged
AVERAGED = "Folds, seeds and, of more than two classes, each class against the rest are averaged. "
Curve = tuple[np.ndarray, np.ndarray]


def draw_curves(
    source: Source,
    metric: str,
    words: tuple[str, str, str, str],
    curve: Callable[[list[Coded]], Curve],
    guide: tuple[str, Callable[[Coded], list[float]]],
) -> Figure:
    """``words`` are the title, caption and axis names. ``guide`` is a line's name and its two heights."""
    title, caption, x_name, y_name = words
    wanted = Wanted(MODELS, keep=lambda rows: [row for row in rows if row.mean(metric) is not None])
    found, left_out = groups(source, wanted)
    rows, columns = shape(len(found), 2)
    if any(len(group.rows) > MOST_CURVES for group in found):
        caption += f"The best {MOST_CURVES} are drawn. "
    figure = canvas(8.6 * columns, 5.3 * rows, title, caption + left_out)
    for ax, group in zip(panels(figure, len(found), 2), found, strict=True):
        ranked = sorted(group.rows, key=lambda row: -METRICS[metric].sign * (row.mean(metric) or 0))
        for i, row in enumerate(ranked[:MOST_CURVES]):
            x, y = curve(runs := _runs(row))
            name = f" {numbers.format_of(metric)(row.mean(metric))}  {wrap(text(row.label, 64), 32)}"
            marks = (0.03 * (i % 7), 0.21) if len(x) > 20 else None  # staggered, so that none hides another
            ax.plot(x, y, label=name, markevery=marks, zorder=3 - i / 100, **series(group.rows.index(row)))
        ax.plot([0, 1], guide[1](runs[0]), color=MUTED, linestyle=":", label=f" {guide[0]}")
        positive = group.record.positive
        about = f"; positive class: {text(positive)}" if positive else ""
        ax.set_title(wrap(text(group.title, 100) + about, 62), loc="left")
        ax.legend(
            title=METRICS[metric].title, loc="upper left", bbox_to_anchor=(1, 1), alignment="left", fontsize=8
        )
        _frame(ax, x_name, y_name)
    return figure


def _frame(ax: Axes, x_name: str, y_name: str) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x_name, ylabel=y_name)
    ax.grid()
    percent(ax.xaxis)
    percent(ax.yaxis)


def _runs(row: Row) -> list[Coded]:
    if len(row.classes()) > DENSE_CLASSES:
        raise Unsupported(f"records keep every probability only up to {DENSE_CLASSES} classes")
    stored = [(row.store and row.store.predictions(record.id), record.positive) for record in row.records]
    runs = [encode(said, positive) for said, positive in stored if said and said.probabilities is not None]
    if not runs:
        raise Unsupported(f"the probabilities of {row.label} are no longer stored")
    return runs


def positive_share(run: Coded) -> float:
    return float(np.mean([members.mean() for _, members in run.one_vs_rest()] or [np.nan]))
