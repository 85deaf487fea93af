"""Accuracy and size as a stream goes by, beside the two baselines."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from mlbench.figures.drawing.style import INK, MUTED, canvas, percent, series, short_number, text, wrap
from mlbench.figures.records import Wanted, groups
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.results.row import Row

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
    caption = (
        "Each row is predicted, then learned. A model on a sliding window is refitted on the latest rows. "
    )
    figure = canvas(11, 5.6 * len(found), "Learning from a stream", caption + left_out)
    grid = figure.subplots(2 * len(found), height_ratios=[2, 1] * len(found)).reshape(-1, 2)
    for (accuracy, size), group in zip(grid, found, strict=True):
        rows = sorted(group.rows, key=lambda row: -(row.accuracy or 0))
        for i, row in enumerate(rows):
            for ax, name in ((accuracy, "accuracy"), (size, "bytes")):
                points = row.points(f"stream.{name}_by_window")
                look = series(i) | {"markevery": len(points) // 12 + 1, "zorder": 3 - i / 100}
                ax.plot(list(points), list(points.values()), label=_name(row), **look)
        for name, (about, look) in BASELINES.items():
            points = rows[0].points(f"stream.{name}_by_window")
            label = f" {numbers.percent(rows[0].mean(f'stream.{name}_accuracy'))}  {about}"
            accuracy.plot(list(points), list(points.values()), label=label, linewidth=1, **look)
        legend = accuracy.legend(
            title="Accuracy overall", loc="upper left", bbox_to_anchor=(1, 1), fontsize=8
        )
        legend.set(alignment="left")
        accuracy.set_title(text(group.title, 100), loc="left")
        accuracy.set(ylabel=f"accuracy in windows of {rows[0].mean('stream.window') or 0:,.0f} rows")
        percent(accuracy.yaxis)
        size.sharex(accuracy)
        size.set(
            xlabel="rows seen",
            ylabel="model size in bytes",
            yscale="log" if size.dataLim.y1 > 0 else "linear",
        )
        size.set_ylim(size.get_ylim()[0] / 2, size.get_ylim()[1] * 5)
        size.tick_params(which="minor", labelleft=False)
        for axis in (size.xaxis, size.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))
        accuracy.grid()
        size.grid()
    return figure


def _name(row: Row) -> str:
    refitted = row.record.details["stream"].get("learning") == "sliding window"
    return f" {numbers.percent(row.accuracy)}  " + wrap(
        text(row.label, 60) + " (sliding window)" * refitted, 32
    )
