"""A report's table, drawn on axes."""

from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from mlbench.figures.drawing.style import INK, MUTED, RULE, text, tint
from mlbench.report.document import Table
from mlbench.report.palette import colour

LINE, GAP = 0.27, 0.24  # inches


def widths(table: Table) -> list[float]:
    """Each column's width in inches, in type of 9 points."""
    font = FontProperties(size=9, weight="bold")

    def inches(words: str) -> float:
        return text_to_path.get_text_width_height_descent(words, font, ismath=False)[0] / 72

    columns = zip([column.title for column in table.columns], *table.rows, strict=True)
    return [max(map(inches, set(cells))) + GAP for cells in columns]


def paint(ax: Axes, table: Table, size: float = 9) -> None:
    """Fill the axes with the table, in type of ``size`` points."""
    edges = [0, *accumulate(widths(table))]

    def write(cells: list[str], y: float, weight: str) -> None:
        for i, (cell, column) in enumerate(zip(cells, table.columns, strict=True)):
            x, side = (edges[i + 1] - GAP / 2, "right") if column.numeric else (edges[i] + GAP / 2, "left")
            ax.text(x, y + 0.53, cell, ha=side, va="center", fontweight=weight, fontsize=size)
            if cell == "yes":
                ax.fill_between(edges[i : i + 2], y, y + 1, color=tint(colour(6), 0.3), linewidth=0)

    write([text(column.title, 60) for column in table.columns], 0, "bold")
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
