"""An explanation's picture is a stack of strips. These are the plain ones: words and bars."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure, SubFigure

from mlbench.figures.drawing.style import INK, canvas, percent, text, wrap
from mlbench.figures.explain.subject import Subject
from mlbench.report.palette import colour

WIDTH, LINE = 8.4, 118  # inches, and the characters that fit in them
FOR, AGAINST = colour(1), colour(0)
Strip = tuple[float, Callable[[SubFigure], None]]  # a height in inches, and what fills it


def sheet(title: str, strips: list[Strip], notes: list[str]) -> Figure:
    heights = [height for height, _ in strips]
    figure = canvas(WIDTH, sum(heights), text(title, 220), text(" ".join(notes), 1000))
    parts = figure.subfigures(len(strips), height_ratios=heights, squeeze=False)
    for part, (_, fill) in zip(parts.flat, strips, strict=True):
        fill(part)
    return figure


def heading(part: SubFigure, title: str) -> None:
    if title:
        part.suptitle(wrap(text(title, 300), LINE), x=0.1 / WIDTH, ha="left", fontsize=9)


def class_colour(subject: Subject, label: Any) -> str:
    return colour(int(np.searchsorted(getattr(subject.pipeline, "classes_", []), label)))


def text_strip(paragraphs: list[str]) -> Strip:
    words = wrap("\n".join(text(each, 400) for each in paragraphs), LINE)

    def fill(part: SubFigure) -> None:
        ax = part.subplots()
        ax.text(0, 1, words, va="top", linespacing=1.5, in_layout=False)
        ax.set_axis_off()

    return 0.2 * len(words.splitlines()) + 0.15, fill


def bar_strip(
    title: str, bars: list[tuple[str, float, str]], shades: Any = None, fractions: bool = False
) -> Strip:
    """A bar for each (name, value, note)."""

    def fill(part: SubFigure) -> None:
        ax, (names, values, notes) = part.subplots(), zip(*bars, strict=True)
        ax.barh(range(len(bars)), values, 0.7, color=shades or [FOR if v > 0 else AGAINST for v in values])
        for i, (value, note) in enumerate(zip(values, notes, strict=True)):
            ax.annotate(note, (max(value, 0), i), (4, 0), textcoords="offset points", va="center", fontsize=8)
        low, high = min(0, *values), max(0, *values)
        ax.axvline(0, color=INK, linewidth=0.7)
        ax.set(xlim=(1.05 * low, high + 0.4 * (high - low or 1)), ylim=(len(bars) - 0.5, -0.5))
        ax.set_yticks(range(len(bars)), names, color=INK)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        if fractions:
            ax.set_xticks(
                [tick for tick in ax.get_xticks() if 1.05 * low <= tick <= min(1, ax.get_xlim()[1])]
            )
            percent(ax.xaxis)
        heading(part, title)

    return 0.24 * len(bars) + 0.8, fill
