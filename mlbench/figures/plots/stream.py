"""The score and the size as a stream goes by. Accuracy is drawn beside its two baselines."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from mlbench.figures.drawing.style import INK, MUTED, canvas, percent, series, short_number, text, wrap
from mlbench.figures.records import Wanted, groups
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.report.protocols import stream_order
from mlbench.report.text import lower
from mlbench.results.metrics import METRICS, Metric
from mlbench.results.row import Row
from mlbench.results.rows import Group

MODELS = ("artmap_stream", "artmap", "bayes")
BASELINES: dict[str, tuple[str, dict[str, Any]]] = {
    "no_change": ("repeat the last label", {"color": INK, "linestyle": "--"}),
    "majority": ("commonest class so far", {"color": MUTED, "linestyle": ":"}),
}


def draw(source: Source) -> Figure:
    wanted = Wanted(
        MODELS,
        dataset="circle_in_square",
        protocol="stream",
        keep=lambda rows: [row for row in rows if row.points("stream.accuracy_by_window")],
    )
    found, left_out = groups(source, wanted)
    slides = any(row.sliding_window for group in found for row in group.rows)
    caption = "A model on a sliding window is refitted on the latest rows. " * slides
    figure = canvas(11, 5.8 * len(found), "Learning from a stream", caption + left_out)
    grid = figure.subplots(2 * len(found), height_ratios=[2, 1] * len(found)).reshape(-1, 2)
    for (scores, size), group in zip(grid, found, strict=True):
        metric = _windowed_metric(group)
        rows = sorted(group.rows, key=lambda row: -metric.sign * (row.mean(metric.name) or 0))
        curve = "accuracy" if metric.name == "accuracy" else "metric"
        for i, row in enumerate(rows):
            label = f" {numbers.format_of(metric.name)(row.mean(metric.name))}  {_name(row)}"
            for ax, name in ((scores, curve), (size, "bytes")):
                points = row.points(f"stream.{name}_by_window")
                look = series(i) | {"markevery": len(points) // 12 + 1, "zorder": 3 - i / 100}
                ax.plot(list(points), list(points.values()), label=label, **look)
        if metric.name == "accuracy":
            _baselines(scores, rows[0])
        if metric.percent:
            percent(scores.yaxis)
        title = f"{metric.title} overall"
        scores.legend(title=title, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, alignment="left")
        scores.set_title(
            f"{text(group.title, 100)}\nRows {text(stream_order(group.record), 110)}", loc="left"
        )
        scores.set_ylabel(
            f"{lower(metric.title)} in windows of {rows[0].mean('stream.window') or 0:,.0f} rows"
        )
        scores.grid()
        size.sharex(scores)
        _size_axes(size)
    return figure


def _windowed_metric(group: Group) -> Metric:
    """A run keeps accuracy and its own metric for each window, and no other."""
    is_kept = all(run.metric == group.metric for row in group.rows for run in row.records)
    return METRICS[group.metric if is_kept else "accuracy"]


def _name(row: Row) -> str:
    return wrap(text(row.label, 60) + " (sliding window)" * row.sliding_window, 32)


def _baselines(ax: Axes, row: Row) -> None:
    for name, (about, look) in BASELINES.items():
        points = row.points(f"stream.{name}_by_window")
        label = f" {numbers.percent(row.mean(f'stream.{name}_accuracy'))}  {about}"
        ax.plot(list(points), list(points.values()), label=label, linewidth=1, **look)


def _size_axes(ax: Axes) -> None:
    ax.set(xlabel="rows seen", ylabel="model size in bytes", yscale="log" if ax.dataLim.y1 > 0 else "linear")
    ax.set_ylim(ax.get_ylim()[0] / 2, ax.get_ylim()[1] * 5)
    ax.tick_params(which="minor", labelleft=False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))
    ax.grid()
