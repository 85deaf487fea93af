"""ARTMAP's accuracy, categories and time against its vigilance."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from mlbench.figures.drawing.style import canvas, key, percent, series, short_number, text
from mlbench.figures.records import Wanted, by_machine, footnotes, groups
from mlbench.figures.source import Source
from mlbench.results.cases import group_by
from mlbench.results.naming import describe
from mlbench.results.row import Row

SWEEP = tuple(f"artmap rho={rho}" for rho in (0.5, 0.75, 0.85, 0.905, 0.95, 1.0))
PANELS = {
    "accuracy": "accuracy",
    "categories": "categories",
    "train_seconds": "seconds to train",
    "test_seconds": "seconds to test",
}


def draw(source: Source) -> Figure:
    found, left_out = groups(source, Wanted(SWEEP, any_model=False, keep=_swept, experiment="vigilance"))
    parts = by_machine(found)
    caption = footnotes([row for _, rows in parts for row in rows], times=True) + left_out
    figure = canvas(13, 3.3 * len(parts), "What vigilance buys", caption)
    lines = {}
    names = list(dict.fromkeys(_family(row) for _, rows in parts for row in rows))
    for axes, (title, rows) in zip(
        figure.subplots(len(parts), len(PANELS), squeeze=False), parts, strict=True
    ):
        for ax, (quantity, label) in zip(axes, PANELS.items(), strict=True):
            for family in group_by(sorted(rows, key=lambda row: row.record.params["rho"]), _family):
                name, rhos = _family(family[0]), [row.record.params["rho"] for row in family]
                [lines[name]] = ax.plot(
                    rhos, [row.mean(quantity) for row in family], **series(names.index(name))
                )
            ax.set(xlabel="vigilance ρ", ylabel=label)
            ax.grid()
            if quantity == "accuracy":
                percent(ax.yaxis)
            else:
                ax.set_ylim(0, 1.08 * ax.dataLim.y1 if ax.dataLim.y1 > 0 else 1)
                ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))
        axes[0].set_title(title, loc="left")
    key(figure, [(line, text(name, 40)) for name, line in lines.items()])
    return figure


def _family(row: Row) -> str:
    """The row's name without its vigilance."""
    return f"{row.model} {describe({k: v for k, v in row.settings.items() if k != 'rho'})}".strip()


def _swept(rows: list[Row]) -> list[Row]:
    """The rows that have a neighbour from which only their vigilance differs."""
    families = group_by((row for row in rows if "rho" in row.settings), _family)
    return [row for family in families if len(family) > 1 for row in family]
