"""Loss and accuracy after each epoch, for the models that keep them."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mlbench.figures.drawing.style import canvas, percent, series, text, wrap
from mlbench.figures.records import Wanted, groups, limit_rows
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.results.row import Row

MOST_MODELS = 5


def draw(source: Source) -> Figure:
    found, left_out = groups(source, Wanted(("sigmoid",), keep=lambda rows: list(filter(_curves, rows))))
    shown, more = limit_rows(found, MOST_MODELS)
    caption = (
        "Each model has a loss of its own. Of several seeds or folds, the last is shown. " + more + left_out
    )
    if len(shown) == 1:
        figure = canvas(9, 3.7, "Learning curves", caption)
        grid = figure.subplots(1, 2, squeeze=False)
    else:
        figure = canvas(3.4 * len(shown), 6, "Learning curves", caption)
        grid = figure.subplots(2, len(shown)).T
    for (loss, accuracy), (title, row) in zip(grid, shown, strict=True):
        for name, values in _curves(row).items():
            ax = accuracy if name.endswith("accuracy") else loss
            look = series(len(ax.lines)) | ({"marker": ""} if len(values) > 40 else {})
            label = text(name.replace("test", row.record.evaluate).replace("_", " "))
            ax.plot(range(1, len(values) + 1), values, label=label, **look)
        for ax, name in ((loss, "loss"), (accuracy, "accuracy")):
            ax.set(xlabel="epoch", ylabel=name, visible=bool(ax.lines))
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
            ax.grid()
        loss.set_ylim(bottom=0)
        percent(accuracy.yaxis)
        if accuracy.lines:
            accuracy.legend()
        heading = f"{text(row.label, 70)}: {numbers.percent(row.record.accuracy)}\n{text(title, 70)}"
        loss.set_title(wrap(heading, 34), loc="left")
    return figure


def _curves(row: Row) -> dict[str, list[float]]:
    curves = row.record.details.get("learning_curve")
    return {k: v for k, v in curves.items() if v and isinstance(v, list)} if isinstance(curves, dict) else {}
