"""The report's comparison table as a picture."""

from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from mlbench.figures.drawing.style import INK, MUTED, RULE, canvas, text, tint
from mlbench.figures.records import QUICK_MODELS, Wanted, groups
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.report.document import Column, Table
from mlbench.report.palette import colour
from mlbench.report.sections import section
from mlbench.results.rows import Group
from mlbench.schema import Unsupported

LINE, GAP = 0.27, 0.24  # inches
MOST_ROWS = 60


def draw(source: Source) -> Figure:
    found, left_out = groups(source, Wanted(QUICK_MODELS, experiment="figure6"))
    if (longest := max(len(group.rows) for group in found)) > MOST_ROWS:
        raise Unsupported(
            f"it shows up to {MOST_ROWS} rows, not {longest:,}; narrow them, or use mlbench report"
        )
    parts = [_table(group) for group in found]
    heights = [LINE * (len(table.rows) + len(table.headings) + 1) for _, table in parts]
    width = max(7.5, *(sum(_widths(table)) for _, table in parts)) + 0.2
    notes = "\n".join(dict.fromkeys(text(note, 300) for _, table in parts for note in table.notes))
    figure = canvas(
        width, sum(heights) + 0.55 * len(parts), "What each model costs", f"{notes}\n{left_out}".strip()
    )
    axes = figure.subplots(len(parts), height_ratios=heights, squeeze=False)[:, 0]
    for ax, (title, table) in zip(axes, parts, strict=True):
        _paint(ax, table)
        ax.set_title(title, loc="left", fontsize=9)
    return figure


def _table(group: Group) -> tuple[str, Table]:
    """The report's table, with the published accuracy beside ours and the cases that have no result named."""
    report = section(group)
    table = report.tables[0]
    if any("accuracy" in row.published for row in group.rows):
        place = [column.title for column in table.columns].index("Accuracy") + 1
        table.columns.insert(place, Column("Published"))
        for cells, row in zip(table.rows, group.rows, strict=True):
            cells.insert(place, numbers.percent(row.published.get("accuracy")))
    if group.failures:
        table.notes.append(
            "No result: " + ", ".join(f"{r.label} ({r.record.status})" for r in group.failures)
        )
    table.rows = [[text(cell, 60) for cell in cells] for cells in table.rows]
    return f"{text(report.title, 100)}\n{text(report.about, 140)}", table


def _widths(table: Table) -> list[float]:
    """Each column's width in inches."""
    font = FontProperties(size=9, weight="bold")

    def inches(words: str) -> float:
        return text_to_path.get_text_width_height_descent(words, font, ismath=False)[0] / 72

    columns = zip([column.title for column in table.columns], *table.rows, strict=True)
    return [max(map(inches, set(cells))) + GAP for cells in columns]


def _paint(ax: Axes, table: Table) -> None:
    edges = [0, *accumulate(_widths(table))]

    def write(cells: list[str], y: float, weight: str) -> None:
        for i, (cell, column) in enumerate(zip(cells, table.columns, strict=True)):
            x, side = (edges[i + 1] - GAP / 2, "right") if column.numeric else (edges[i] + GAP / 2, "left")
            ax.text(x, y + 0.53, cell, ha=side, va="center", fontweight=weight)
            if cell == "yes":
                ax.fill_between(edges[i : i + 2], y, y + 1, color=tint(colour(6), 0.3), linewidth=0)

    write([column.title for column in table.columns], 0, "bold")
    y = 1
    for i, cells in enumerate(table.rows):
        ax.axhline(y, color=INK if i == 0 or i in table.headings else RULE, linewidth=0.6)
        if i in table.headings:
            ax.text(GAP / 2, y + 0.55, text(table.headings[i], 100), va="center", color=MUTED, style="italic")
            y += 1
        write(cells, y, "normal")
        y += 1
    ax.hlines([0, y], 0, edges[-1], color=INK, linewidth=1.1, clip_on=False)
    ax.set(xlim=(0, edges[-1]), ylim=(y, 0))
    ax.set_axis_off()
