"""Names for the points of a chart, placed so that they cover neither each other nor a point."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from mlbench.figures.style import INK, MUTED

DIRECTIONS = np.exp(
    1j * np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 250, 290])
)
REACHES = np.array([7, 12, 19, 27, 36, 46, 58, 72, 88, 106, 130, 160])  # in points
MARKER = 5  # half the side of the square kept clear around a point, in points


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each box (left, bottom, right, top), how many of ``others`` it meets."""
    a, b = boxes[:, None], others[None]
    return ((a[..., :2] < b[..., 2:]) & (b[..., :2] < a[..., 2:])).all(axis=2).sum(axis=1)


def _squares(centres: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    middle = np.column_stack([centres.real, centres.imag])
    return np.hstack([middle - half, middle + half])


def name_points(
    ax: Axes, points: np.ndarray, names: Sequence[str], others: np.ndarray, avoid: Sequence[np.ndarray]
) -> None:
    """Write each name at the nearest free place to its point, with a leader where that is not next to it.

    Call it once the figure's layout is settled. ``others`` are points without a name, and ``avoid`` holds the
    corners of lines. Names keep off those if they can.
    """
    per_point = ax.figure.dpi / 72

    def on_page(xy: np.ndarray) -> np.ndarray:
        return ax.transData.transform(xy) @ [1, 1j] / per_point

    def trail(start: complex, end: complex) -> np.ndarray:
        return _squares(np.linspace(start, end, int(abs(end - start) / 3) + 2), 0.5)

    spots = on_page(points)
    frame = np.array(ax.bbox.extents) / per_point
    taken = _squares(np.r_[spots, on_page(others)], MARKER)
    lines = np.vstack([trail(*ends) for corners in avoid for ends in pairwise(on_page(corners))])
    reach, direction = (grid.ravel() for grid in np.meshgrid(REACHES, DIRECTIONS, indexing="ij"))
    crowding = (1 / (1 + abs(spots[:, None] - spots) / 20)).sum(axis=1)
    for i in np.argsort(-crowding, kind="stable"):
        text = ax.annotate(names[i], points[i], (0, 0), textcoords="offset points", ha="center", va="center")
        text.set(fontsize=8, color=INK, path_effects=[withStroke(linewidth=2, foreground="white")])
        half = np.array(text.get_window_extent().size) / per_point / 2 + 1
        tips = spots[i] + reach * direction
        side = (
            np.clip(1.5 * direction.real, -1, 1) * half[0]
            + 1j * np.clip(1.5 * direction.imag, -1, 1) * half[1]
        )
        boxes = _squares(tips + side, half)
        outside = (boxes[:, :2] < frame[:2]).any(axis=1) | (boxes[:, 2:] > frame[2:]).any(axis=1)
        obstacles = np.delete(taken, i, axis=0)
        crossed = np.array([_overlaps(trail(spots[i], tip)[2:], obstacles).any() for tip in tips])
        cost = (
            reach
            + 1000 * (_overlaps(boxes, taken) + outside)
            + 150 * crossed
            + 20 * (_overlaps(boxes, lines) > 0)
        )
        best = int(np.argmin(cost))
        offset = tips[best] + side[best] - spots[i]
        text.set_position((offset.real, offset.imag))
        taken = np.vstack([taken, boxes[best]])
        if reach[best] > REACHES[0]:
            tip = tips[best] - spots[i]
            leader = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 4}
            ax.annotate("", points[i], (tip.real, tip.imag), textcoords="offset points", arrowprops=leader)
            lines = np.vstack([lines, trail(spots[i], tips[best])])
