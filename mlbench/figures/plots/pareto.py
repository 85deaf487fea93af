"""Accuracy against time and against size, with the models that no other beats on both."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mlbench.figures.drawing.point_names import name_points
from mlbench.figures.drawing.style import INK, MUTED, canvas, dot, logarithmic, percent, text, wrap
from mlbench.figures.records import QUICK_MODELS, Wanted, by_machine, footnotes, groups
from mlbench.figures.source import Source
from mlbench.report.comparison import BEYOND
from mlbench.report.palette import colour
from mlbench.results.cases import gather
from mlbench.results.pareto import front
from mlbench.results.row import Row

MANY, MOST_NAMES = 15, 30
STUDY, OURS = colour(0), colour(1)
TICKS = np.array([0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999, 1])


def _seconds(row: Row) -> float | None:
    train, test = row.mean("train_seconds"), row.mean("test_seconds")
    return None if train is None or test is None else train + test


COSTS: dict[str, Callable[[Row], float | None]] = {
    "seconds to train, then label the test rows": _seconds,
    "numbers stored to predict": lambda row: row.mean("parameters"),
}


def draw(source: Source) -> Figure:
    found, left_out = groups(source, Wanted(QUICK_MODELS, compares=True))
    parts = by_machine(found)
    everything = [row for _, rows in parts for row in rows]
    caption = "Up and to the left is better. The accuracy axis is logarithmic in the error. "
    if any(len(rows) > MANY for _, rows in parts):
        caption += "Each model's most accurate setting and the fronts are named; other points are small. "
    figure = canvas(
        12.5, 5.4 * len(parts), "What accuracy costs", caption + footnotes(everything, times=True) + left_out
    )
    pending = []
    for axes, (title, rows) in zip(figure.subplots(len(parts), 2, squeeze=False), parts, strict=True):
        for ax, (name, cost) in zip(axes, COSTS.items(), strict=True):
            ax.set_xlabel(name)
            if known := [row for row in rows if cost(row)]:
                pending.append(_chart(ax, known, [cost(row) or 0 for row in known]))
            if unknown := [row.label for row in rows if not cost(row)]:
                ax.set_xlabel(wrap(f"{name} (not known for {text(', '.join(unknown), 120)})", 85))
            _error_scale(ax, rows)
        axes[0].set_title(title, loc="left")
        axes[0].set_ylabel("accuracy")
    _key(figure, everything)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for name_them in pending:
        name_them()
    return figure


def _chart(ax: Axes, rows: list[Row], costs: list[float]) -> Callable[[], None]:
    """Draw the points and fronts. Returns what names the points, once the layout is settled."""
    points = np.array([(cost, row.accuracy) for cost, row in zip(costs, rows, strict=True)])
    logarithmic(ax, costs, margin=0.2)
    lines, named = [], []

    def staircase(among: list[int], **look: Any) -> None:
        named.extend(best := [among[i] for i in front(*points[among].T.tolist())])
        steps = np.vstack([points[best], [ax.get_xlim()[1], points[best[-1], 1]]])
        lines.append(np.column_stack([steps[:, 0].repeat(2)[1:], steps[:, 1].repeat(2)[:-1]]))
        ax.plot(*lines[-1].T, zorder=1, **look)

    everyone = list(range(len(rows)))
    if 0 < len(studied := [i for i in everyone if not rows[i].beyond_studies]) < len(rows):
        staircase(studied, color=MUTED, linewidth=0.9, linestyle="--")
    staircase(everyone, color=INK, linewidth=1.1)
    ranked = sorted(everyone, key=lambda i: -points[i, 1])
    models = gather(ranked, lambda i: (rows[i].model, rows[i].record.features, rows[i].beyond_studies))
    named = (
        everyone if len(rows) <= MANY else list(dict.fromkeys([m[0] for m in models] + named))[:MOST_NAMES]
    )
    for i, row in enumerate(rows):
        shade, marker = (OURS, "D") if row.beyond_studies else (STUDY, "o")
        fill = shade if row.record.explainable else "white"
        ax.plot(
            *points[i],
            marker,
            color=shade,
            markerfacecolor=fill,
            markersize=7 if i in named else 3.5,
            markeredgewidth=1.3,
            zorder=3,
        )
    names = [wrap(text(_name(rows[i]), 70), 26) for i in named]
    return partial(name_points, ax, points[named], names, np.delete(points, named, axis=0), lines)


def _name(row: Row) -> str:
    """The row's label, without the features where the model's name says them."""
    features = row.record.features
    return row.label.replace(f" features={features}", "") if features and features in row.model else row.label


def _error_scale(ax: Axes, rows: list[Row]) -> None:
    """A y axis on which halving the error is always the same step, and a perfect score has a place."""
    slack = 1 + 1 / min(row.test_rows or 1 for row in rows)

    def stretch(accuracy: Any) -> Any:
        return -np.log(np.maximum(slack - accuracy, 1e-12))

    def shrink(height: Any) -> Any:
        return slack - np.exp(-height)

    heights = stretch(np.array([row.accuracy for row in rows]))
    margin = max(0.1 * np.ptp(heights), 0.1)
    low, high = shrink(heights.min() - margin), shrink(heights.max() + 1.8 * margin)
    ax.set_yscale("function", functions=(stretch, shrink))
    ax.set_ylim(low, high)
    ticks = TICKS[(low <= TICKS) & (high >= TICKS)]
    ax.set_yticks(
        ticks if len(ticks) > 3 else [t for t in ax.get_yticks() if max(low, 0) <= t <= min(high, 1)]
    )
    percent(ax.yaxis)
    ax.grid()


def _key(figure: Figure, rows: list[Row]) -> None:
    entries = {"Pareto front": Line2D([], [], color=INK, linewidth=1.1)}
    if len({row.beyond_studies for row in rows}) > 1:
        entries["front without ◆"] = Line2D([], [], color=MUTED, linewidth=0.9, linestyle="--")
    if any(row.beyond_studies for row in rows):
        entries = {BEYOND.lower(): dot(OURS, "D")} | entries
    entries = {"explainable": dot(STUDY), "not, or unknown": dot(STUDY, markerfacecolor="white")} | entries
    figure.legend(
        entries.values(), entries, loc="upper right", ncols=len(entries), handletextpad=0.4, columnspacing=1.4
    )
