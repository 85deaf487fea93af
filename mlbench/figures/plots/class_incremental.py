"""Accuracy as classes arrive one after another, how much is forgotten, and the time to learn a row."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mlbench.figures.drawing.style import canvas, key, logarithmic, percent, text, wrap
from mlbench.figures.records import Wanted, by_machine, footnotes, groups, looks
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.results.row import Row

MODELS = ("artmap", "nn_euclidean", "bayes", "mlp")


def draw(source: Source) -> Figure:
    found, left_out = groups(source, Wanted(MODELS, protocol="class_incremental"))
    parts = by_machine(found)
    everything = [row for _, rows in parts for row in rows]
    caption = "A class's rows are gone before the next arrives. Accuracy is over the classes so far. "
    height = max(3.8, 0.4 * max(len(rows) for _, rows in parts))
    figure = canvas(
        13,
        height * len(parts),
        "Learning one class after another",
        caption + footnotes(everything, times=True, dashes=True) + left_out,
    )
    look, lines = looks(everything), {}
    grid = figure.subplots(len(parts), 3, width_ratios=[2, 1, 1], squeeze=False)
    for (curves, forgetting, speed), (title, rows) in zip(grid, parts, strict=True):
        for row in rows:
            steps = row.points("accuracy_by_step")
            [lines[row.label]] = curves.plot(list(steps), list(steps.values()), **look[row.label])
        curves.set(xlabel="classes learned", ylabel="accuracy")
        curves.set_title(title, loc="left")
        curves.xaxis.set_major_locator(MaxNLocator(integer=True))
        curves.grid()
        percent(curves.yaxis)
        _dots(forgetting, rows, "forgetting", look)
        forgetting.set_yticklabels([wrap(text(row.label, 48), 24) for row in rows])
        forgetting.set(
            xlabel="forgetting", xticks=[0, 0.5, 1], xlim=(min(0, forgetting.dataLim.x0) - 0.05, 1.35)
        )
        percent(forgetting.xaxis)
        _dots(speed, rows, "learn_one_ms", look)
        speed.set(xlabel="milliseconds to learn one more row", yticks=[])
        if times := [time for row in rows if (time := row.mean("learn_one_ms"))]:
            logarithmic(speed, times, margin=0.4, ticks=5)
    key(figure, [(line, wrap(text(name, 60), 30)) for name, line in lines.items()])
    return figure


def _dots(ax: Axes, rows: list[Row], quantity: str, look: dict[str, dict]) -> None:
    for y, row in enumerate(rows):
        if (value := row.mean(quantity)) is not None:
            ax.plot(value, y, markersize=7, **look[row.label])
            label = numbers.format_of(quantity)(value)
            ax.annotate(label, (value, y), (7, 0), textcoords="offset points", va="center", fontsize=8)
    ax.set(yticks=range(len(rows)), ylim=(len(rows) - 0.5, -0.5))
    ax.grid(axis="x")
