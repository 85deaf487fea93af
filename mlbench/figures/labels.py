"""Names for the points of a chart, placed so that they cover neither each other nor a point."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from mlbench.figures.style import INK, MUTED

DIRECTIONS = np.exp(
    1j * np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 250, 290])
)
REACHES = np.array([7, 12, 19, 27, 36, 46, 58, 72, 88, 106, 130, 160])  # in points
MARKER = 5  # half the side of the square kept clear around a point, in points
ORDERS = 30  # in which names are placed; the tidiest outcome is kept


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each box (left, bottom, right, top), how many of ``others`` it meets."""
    a, b = boxes.T[:, :, None], others.T
    return ((a[0] < b[2]) & (a[1] < b[3]) & (b[0] < a[2]) & (b[1] < a[3])).sum(axis=1)


def _squares(centres: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    middle = np.column_stack([centres.real, centres.imag])
    return np.hstack([middle - half, middle + half])


def _trail(start: complex, end: complex) -> np.ndarray:
    return _squares(np.linspace(start, end, int(abs(end - start) / 3) + 2), 0.5)


class Places(NamedTuple):
    """Where one name might go, with what each place costs whatever the other names do."""

    tips: np.ndarray  # of the leader, from the point
    offsets: np.ndarray  # of the name's middle
    boxes: np.ndarray
    leaders: np.ndarray  # small squares along each
    cost: np.ndarray


def _place(places: list[Places], order: np.ndarray) -> tuple[float, list[int]]:
    """Give each name in turn its cheapest place. Returns the total cost and the places."""
    boxes = leaders = np.empty((0, 4))
    total, chosen = 0.0, [0] * len(places)
    for i in order:
        own = places[i]
        cost = own.cost + 1000 * _overlaps(own.boxes, boxes) + 300 * (_overlaps(own.boxes, leaders) > 0)
        few = np.argsort(cost, kind="stable")[:24]
        crossing = _overlaps(own.leaders[few].reshape(-1, 4), boxes).reshape(len(few), -1).any(axis=1)
        costs = cost[few] + 300 * crossing
        chosen[i] = best = int(few[costs.argmin()])
        total += costs.min()
        boxes, leaders = np.vstack([boxes, own.boxes[best]]), np.vstack([leaders, own.leaders[best]])
    return total, chosen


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

    spots = on_page(points)
    frame = np.array(ax.bbox.extents) / per_point
    markers = _squares(np.r_[spots, on_page(others)], MARKER)
    lines = np.vstack([_trail(*ends) for corners in avoid for ends in pairwise(on_page(corners))])
    reach, direction = (grid.ravel() for grid in np.meshgrid(REACHES, DIRECTIONS, indexing="ij"))
    side = np.clip(1.5 * direction.real, -1, 1), 1j * np.clip(1.5 * direction.imag, -1, 1)
    texts, places = [], []
    for i, (spot, name) in enumerate(zip(spots, names, strict=True)):
        text = ax.annotate(name, points[i], (0, 0), textcoords="offset points", ha="center", va="center")
        text.set(fontsize=8, color=INK, path_effects=[withStroke(linewidth=2, foreground="white")])
        half = np.array(text.get_window_extent().size) / per_point / 2 + 1
        tips = reach * direction
        offsets = tips + side[0] * half[0] + side[1] * half[1]
        boxes = _squares(spot + offsets, half)
        leaders = _squares((spot + np.outer(tips, np.linspace(0.1, 1, 16))).ravel(), 1.0)
        outside = (boxes[:, :2] < frame[:2]).any(axis=1) | (boxes[:, 2:] > frame[2:]).any(axis=1)
        cost = reach + 1000 * (_overlaps(boxes, markers) + outside) + 20 * (_overlaps(boxes, lines) > 0)
        cost += 150 * _overlaps(leaders, np.delete(markers, i, axis=0)).reshape(len(tips), -1).any(axis=1)
        texts.append(text)
        places.append(Places(tips, offsets, boxes, leaders.reshape(len(tips), -1, 4), cost))

    random = np.random.default_rng(0)
    _, chosen = min(_place(places, random.permutation(len(places))) for _ in range(ORDERS))
    for point, text, place, best in zip(points, texts, places, chosen, strict=True):
        text.set_position((place.offsets[best].real, place.offsets[best].imag))
        if reach[best] > REACHES[0]:
            tip = place.tips[best]
            leader = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 4}
            ax.annotate("", point, (tip.real, tip.imag), textcoords="offset points", arrowprops=leader)
