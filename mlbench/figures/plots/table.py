"""The report's comparison table as a picture."""

from matplotlib.figure import Figure

from mlbench.figures.drawing.style import canvas, text
from mlbench.figures.drawing.tables import LINE, paint, widths
from mlbench.figures.records import QUICK_MODELS, Wanted, groups
from mlbench.figures.source import Source
from mlbench.report import numbers
from mlbench.report.comparison import TITLES
from mlbench.report.document import Column, Table
from mlbench.report.sections import section
from mlbench.results.rows import Group
from mlbench.schema import Unsupported

MOST_ROWS = 60


def draw(source: Source) -> Figure:
    found, left_out = groups(source, Wanted(QUICK_MODELS, experiment="figure6"))
    if (longest := max(len(group.rows) for group in found)) > MOST_ROWS:
        raise Unsupported(
            f"it shows up to {MOST_ROWS} rows, not {longest:,}; narrow them, or use mlbench report"
        )
    parts = [_table(group) for group in found]
    heights = [LINE * (len(table.rows) + len(table.headings) + 1) for _, table in parts]
    width = max(7.5, *(sum(widths(table)) for _, table in parts)) + 0.2
    notes = "\n".join(dict.fromkeys(text(note, 300) for _, table in parts for note in table.notes))
    figure = canvas(
        width, sum(heights) + 0.55 * len(parts), "What each model costs", f"{notes}\n{left_out}".strip()
    )
    axes = figure.subplots(len(parts), height_ratios=heights, squeeze=False)[:, 0]
    for ax, (title, table) in zip(axes, parts, strict=True):
        paint(ax, table)
        ax.set_title(title, loc="left", fontsize=9)
    return figure


def _table(group: Group) -> tuple[str, Table]:
    """The report's table, with the published accuracy beside ours and the cases that have no result named."""
    report = section(group)
    table = report.tables[0]
    if group.metric == "accuracy" and any("accuracy" in row.published for row in group.rows):
        place = [column.title for column in table.columns].index(TITLES[group.metric]) + 1
        table.columns.insert(place, Column("Published"))
        for cells, row in zip(table.rows, group.rows, strict=True):
            cells.insert(place, numbers.percent(row.published.get("accuracy")))
    if group.failures:
        table.notes.append(
            "No result: " + ", ".join(f"{r.label} ({r.record.status})" for r in group.failures)
        )
    table.rows = [[text(cell, 60) for cell in cells] for cells in table.rows]
    return f"{text(report.title, 100)}\n{text(report.about, 140)}", table
