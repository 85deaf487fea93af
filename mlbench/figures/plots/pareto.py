"""The metric against time and against size, with the models that no other beats on both."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mlbench.figures.drawing.point_names import name_points
from mlbench.figures.drawing.style import INK, MUTED, canvas, dot, logarithmic, text, wrap
from mlbench.figures.records import QUICK_MODELS, Wanted, by_machine, footnotes, groups
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.report.axes import score_axis
from mlbench.report.comparison import BEYOND
from mlbench.report.palette import PALETTE
from mlbench.report.text import lower
from mlbench.results.cases import group_by
from mlbench.results.metrics import METRICS
from mlbench.results.pareto import front
from mlbench.results.row import Row
from mlbench.schema import Unsupported

MOST_NAMES, MOST_NUMBERS = 20, 60
SHADES = PALETTE[:3] + PALETTE[4:]  # darkened, sand would look like olive
BASELINE: dict[str, Any] = {"color": MUTED, "linewidth": 1.2, "linestyle": ":"}
WITHOUT: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": "--"}
FRONT: dict[str, Any] = {"color": INK, "linewidth": 1.1}


def _seconds(row: Row) -> float | None:
    train, test = row.mean("train_seconds"), row.mean("test_seconds")
    return None if train is None or test is None else train + test


COSTS: dict[str, Callable[[Row], float | None]] = {
    "seconds to train, then label the test rows": _seconds,
    "numbers stored to predict": lambda row: row.mean("parameters"),
}


def draw(source: Source) -> Figure:
    found, left_out = groups(source, Wanted(QUICK_MODELS, compares=True))
    unscored = [row.label for group in found for row in group.rows if row.score is None]
    parts = [(title, [row for row in rows if row.score is not None]) for title, rows in by_machine(found)]
    if not (parts := [(title, rows) for title, rows in parts if rows]):
        raise Unsupported(f"no row has a {found[0].metric}")
    everything = [row for _, rows in parts for row in rows]
    names, key = _names([rows for _, rows in parts])
    caption = "Up and to the left is better. A name has the colour of its mark. "
    caption += f"No score for {text(', '.join(unscored), 200)}. " * bool(unscored)
    caption += footnotes(everything, times=True) + left_out + key
    metrics = {lower(METRICS[row.metric].title) for row in everything}
    title = f"What {metrics.pop() if len(metrics) == 1 else 'a good score'} costs"
    figure = canvas(12.5, 5.4 * len(parts), title, caption)
    pending = []
    for axes, (title, rows) in zip(figure.subplots(len(parts), 2, squeeze=False), parts, strict=True):
        shades = {row: _shade(i) for i, row in enumerate(sorted(rows, key=_merit, reverse=True))}
        for ax, (name, cost) in zip(axes, COSTS.items(), strict=True):
            ax.set_xlabel(name)
            if known := [row for row in rows if cost(row)]:
                pending.append(_chart(ax, known, [cost(row) or 0 for row in known], names, shades))
            if unknown := [row.label for row in rows if not cost(row)]:
                ax.set_xlabel(wrap(f"{name} (not known for {text(', '.join(unknown), 120)})", 85))
            _score_axis(ax, rows)
        axes[0].set_title(title, loc="left")
        axes[1].set_ylabel("")
    _legend(figure, everything)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for name_them in pending:
        name_them()
    return figure


def _merit(row: Row) -> float:
    return METRICS[row.metric].sign * (row.score or 0)


def _shade(i: int) -> np.ndarray:
    """The palette's colour, darkened where text in it would be faint."""
    shade = np.array(to_rgb(SHADES[i % len(SHADES)]))
    return shade * min(1, 0.47 / (shade @ [0.299, 0.587, 0.114]))


def _names(parts: list[list[Row]]) -> tuple[dict[Row, str], str]:
    """Each model's best setting is named first. Other rows get numbers, which the returned key spells out."""
    names: dict[Row, str] = {}
    key: list[str] = []
    for rows in parts:
        ranked = sorted(rows, key=_merit, reverse=True)
        best = [each[0] for each in group_by(ranked, lambda row: (row.model, row.record.features))]
        first = (ranked if len(rows) <= MOST_NAMES else best)[:MOST_NAMES]
        names |= {row: wrap(text(_name(row), 90), 26) for row in first}
        for row in [row for row in ranked if row not in names][:MOST_NUMBERS]:
            names[row] = str(len(key) + 1)
            key.append(f"{names[row]}:\u00a0{text(_name(row), 90)}")
    unnamed = sum(map(len, parts)) - len(names)
    rest = f" The worst {unnamed:,} have no number; model=NAME chooses among them." * bool(unnamed)
    return names, f"\n{'; '.join(key)}.{rest}" if key else ""


def _name(row: Row) -> str:
    """The row's label, without the features where the model's name says them."""
    features = row.record.features
    return row.label.replace(f" features={features}", "") if features and features in row.model else row.label


def _chart(
    ax: Axes, rows: list[Row], costs: list[float], names: dict[Row, str], shades: dict[Row, Any]
) -> Callable[[], None]:
    """Draw the points and fronts. Returns what names the points, once the layout is settled."""
    points = np.array([(cost, row.score) for cost, row in zip(costs, rows, strict=True)])
    logarithmic(ax, costs, margin=0.2)
    lines = []

    def staircase(among: list[int], look: dict[str, Any]) -> None:
        best = [among[i] for i in front([costs[i] for i in among], [_merit(rows[i]) for i in among])]
        steps = np.vstack([points[best], [ax.get_xlim()[1], points[best[-1], 1]]])
        lines.append(np.column_stack([steps[:, 0].repeat(2)[1:], steps[:, 1].repeat(2)[:-1]]))
        ax.plot(*lines[-1].T, zorder=1, **look)

    if 0 < len(studied := [i for i, row in enumerate(rows) if not row.beyond_studies]) < len(rows):
        staircase(studied, WITHOUT)
    staircase(list(range(len(rows))), FRONT)
    for point, row in zip(points, rows, strict=True):
        size = 4.5 if names.get(row, "0").isdecimal() else 7
        look = {"color": shades[row], "markerfacecolor": shades[row] if row.record.explainable else "white"}
        ax.plot(*point, "D" if row.beyond_studies else "o", markersize=size, mew=1.3, zorder=3, **look)
    named = np.array([row in names for row in rows])
    labels = [(names[row], shades[row]) for row in rows if row in names]
    return partial(name_points, ax, points[named], labels, points[~named], lines)


def _score_axis(ax: Axes, rows: list[Row]) -> None:
    """The baseline is drawn unless it would squeeze the models into a third of the height."""
    scores, metric, baseline = [row.score or 0 for row in rows], rows[0].metric, rows[0].baseline
    test_rows = min(row.test_rows or 1 for row in rows)
    axis, note = score_axis(scores, metric, test_rows), ""
    if baseline is not None:
        wider = score_axis([*scores, baseline], metric, test_rows)
        note = f"\nbaseline: {numbers.format_of(metric)(baseline)}"
        places = [wider.place(score) for score in scores]
        if min(places) - wider.place(baseline) < 0.55:
            axis = wider
            ax.hlines(baseline, 0, 1, transform=ax.get_yaxis_transform(), **BASELINE)
        else:
            note += ", below the chart"
    sign, inverse = METRICS[metric].sign, axis.inverse
    assert inverse
    # matplotlib needs a scale that rises. For a loss, the limits then turn the axis over.
    ax.set_yscale("function", functions=(lambda v: sign * axis.scale(v), lambda h: inverse(sign * h)))
    ax.set_yticks(*zip(*axis.ticks, strict=True) if axis.ticks else [[]])
    margin = 0.05 * (axis.high - axis.low)  # for names
    ax.set(ylim=(inverse(axis.low), inverse(axis.high + margin)), ylabel=lower(axis.title) + note)
    ax.grid()


def _legend(figure: Figure, rows: list[Row]) -> None:
    entries = {"explainable": dot(INK), "not, or unknown": dot(INK, markerfacecolor="white")}
    if any(row.beyond_studies for row in rows):
        entries[BEYOND.lower()] = dot(INK, "D")
    entries["Pareto front"] = Line2D([], [], **FRONT)
    if len({row.beyond_studies for row in rows}) > 1:
        entries["front without ◆"] = Line2D([], [], **WITHOUT)
    if any(ax.collections for ax in figure.axes):
        entries["baseline"] = Line2D([], [], **BASELINE)
    figure.legend(
        entries.values(), entries, loc="upper right", ncols=len(entries), handletextpad=0.4, columnspacing=1.4
    )
