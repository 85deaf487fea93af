"""The look that all figures share, and the small parts that they are built from."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from rich.cells import cell_len

from mlbench.report.palette import PALETTE, colour
from mlbench.report.text import plain
from mlbench.schema import Dataset, Unsupported

INK, MUTED, RULE = "#1a1a1a", "#5f6368", "#dcdfe3"
MARKERS = "os^DvPX<>p"
MAX_CLASSES = 30  # in a figure that gives each class a place or a key

RC: dict[Any, Any] = {
    "text.parse_math": False,  # a class named $x$ is not a formula
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "figure.dpi": 150,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "pdf.fonttype": 42,
    "svg.hashsalt": "mlbench",
}


def text(value: Any, width: int = 28) -> str:
    """A user's name or label as one printable line of at most ``width`` characters."""
    line = " ".join(plain(str(value)).split())
    width = _fitting(line, width)
    tail = width // 4  # names often differ only at the end
    return line if len(line) <= width else f"{line[: width - tail - 1]}…{line[-tail:]}"


def wrap(words: str, width: int) -> str:
    """Each line of ``words``, broken at ``width`` characters."""
    return "\n".join(textwrap.fill(line, _fitting(line, width)) for line in words.splitlines())


def _fitting(line: str, width: int) -> int:
    """How many of the line's characters take the room of ``width`` Latin ones."""
    return width if line.isascii() else max(4, min(width, width * len(line) // max(cell_len(line), 1)))


def canvas(width: float, height: float, title: str, caption: str = "") -> Figure:
    """An empty figure with room for ``width`` by ``height`` inches of panels under a title, and a caption."""
    title, caption = wrap(plain(title), int(width * 9.8)), wrap(caption, int(width * 15))
    height += 0.22 * len(title.splitlines()) + 0.15 * len(caption.splitlines()) + 0.3
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    figure.suptitle(title, x=0.1 / width, ha="left", fontsize=12, fontweight="bold")
    if caption:
        figure.supxlabel(caption, x=0.1 / width, ha="left", fontsize=8, color=MUTED)
    return figure


def shape(count: int, most_columns: int) -> tuple[int, int]:
    """Rows and columns for ``count`` panels, with the rows as evenly filled as may be."""
    rows = math.ceil(count / most_columns)
    return rows, math.ceil(count / rows)


def panels(figure: Figure, count: int, most_columns: int, **options: Any) -> list[Axes]:
    """``count`` axes on the grid that ``shape`` gives."""
    return [figure.add_subplot(*shape(count, most_columns), i + 1, **options) for i in range(count)]


def tint(shade: Any, strength: float) -> np.ndarray:
    """A colour mixed with white, as RGB."""
    return 1 - strength * (1 - np.array(to_rgb(shade)))


def ink_on(shade: Any) -> str:
    """The text colour that can be read on ``shade``."""
    return INK if np.dot(to_rgb(shade), [0.299, 0.587, 0.114]) > 0.55 else "white"


def chip(shade: Any) -> dict[str, Any]:
    """Text properties that set a class's name on its colour."""
    box = {"boxstyle": "round,pad=0.25", "facecolor": shade, "edgecolor": "none"}
    return {"color": ink_on(shade), "fontweight": "bold", "bbox": box}


def dot(shade: Any, marker: str = "o", **options: Any) -> Line2D:
    """A marker for a key."""
    return Line2D([], [], color=shade, marker=marker, **{"linestyle": "", "markersize": 6, **options})


def dots(ax: Axes, points: np.ndarray, **options: Any) -> None:
    """Scatter rows of (x, y), with no edge unless one is asked for."""
    ax.scatter(points[:, 0], points[:, 1], **{"linewidths": 0, **options})


def series(i: int) -> dict[str, Any]:
    """The colour and marker of the i-th line of a chart. No two of the first hundred have both alike."""
    return {"color": colour(i), "marker": MARKERS[(i + i // len(MARKERS)) % len(MARKERS)], "linewidth": 1.4}


def key(figure: Figure, entries: Iterable[tuple[Artist, str]], title: str | None = None) -> None:
    """A legend to the right of all panels."""
    handles, names = zip(*entries, strict=True)
    names = tuple(f" {name}" for name in names)  # matplotlib hides a name that starts with an underscore
    columns = math.ceil(len(names) / (3.2 * figure.get_figheight()))
    figure.legend(handles, names, loc="outside right center", title=title, ncols=columns, handletextpad=0.2)


def percent(axis: Axis) -> None:
    """Label an axis of fractions in per cent."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.6g}%"))


def short_number(value: float) -> str:
    """A number in few characters, such as 0.02, 300 or 1.5M."""
    size, suffix = next(((s, c) for s, c in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if value >= s), (1, ""))
    return np.format_float_positional(value / size, 3, fractional=False, trim="-") + suffix


def logarithmic(ax: Axes, values: Sequence[float], margin: float = 0.08, ticks: int = 12) -> None:
    """Give the x axis a logarithmic scale that holds ``values``, with ticks in plain numbers."""
    decades = max(math.log10(max(values) / min(values)), 1)
    middle, reach = math.sqrt(min(values) * max(values)), 10 ** (decades * (0.5 + margin))
    ax.set(xscale="log", xlim=(middle / reach, middle * reach))
    ax.xaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if decades * (1 + 2 * margin) < ticks / 4 else (1,), numticks=ticks)
    )
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))
    ax.xaxis.set_minor_formatter(NullFormatter())


class Classes:
    """A data set's classes in sorted order, which gives each its colour in every figure."""

    def __init__(self, data: Dataset) -> None:
        self.labels = np.union1d(data.y_train, data.y_test)

    def index(self, labels: Any) -> np.ndarray:
        return np.searchsorted(self.labels, labels)

    def colour(self, label: Any) -> str:
        return colour(int(self.index(label)))

    def colours(self, labels: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """RGB for each of ``labels``."""
        return np.array([tint(colour(i), strength) for i in range(len(self.labels))])[self.index(labels)]

    def entries(self) -> list[tuple[Artist, str]]:
        """The classes for ``key``."""
        return [
            (dot(colour(i), MARKERS[i // len(PALETTE)]), text(label)) for i, label in enumerate(self.labels)
        ]

    def scatter(self, ax: Any, points: np.ndarray, labels: np.ndarray, **options: Any) -> None:
        """Points in two or three dimensions, marked by class. Where colours repeat, the marker changes."""
        rounds = self.index(labels) // len(PALETTE)
        for n in np.unique(rounds):
            shades = self.colours(labels[rounds == n])
            ax.scatter(*points[rounds == n].T, c=shades, marker=MARKERS[n], linewidths=0, **options)

    def few(self) -> "Classes":
        """These classes, if a figure can show them all."""
        if len(self.labels) > MAX_CLASSES:
            raise Unsupported(f"it shows up to {MAX_CLASSES} classes, and the data has {len(self.labels):,}")
        return self
