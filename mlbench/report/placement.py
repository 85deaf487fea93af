"""Where a chart's names go, so that they cover neither each other nor a point.

Positions are complex numbers x + iy, in points or pixels, and a box is (left, bottom, right, top).
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_ANGLES = [0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 250, 290]
_REACHES = np.array([7, 12, 19, 27, 36, 46, 58, 72, 88, 106, 130, 160])
_MARKER = 5  # half the side of the square kept clear around a point


class Placed(NamedTuple):
    """From the point: to the name's middle, and to the end of a leader line if the name needs one."""

    offset: complex
    leader: complex | None


class _Candidates(NamedTuple):
    """Where one name might go, with what each place costs whatever the other names do."""

    offsets: np.ndarray
    boxes: np.ndarray
    leaders: np.ndarray  # small squares along each
    cost: np.ndarray


def place_names(
    spots: np.ndarray,
    sizes: Sequence[tuple[float, float]],
    others: np.ndarray,
    lines: Sequence[np.ndarray],
    frame: Sequence[float],
    orders: int = 30,
) -> list[Placed]:
    """The nearest free place for each spot's name, given as (width, height), in the tidiest of ``orders``.

    ``others`` are points without a name, and ``lines`` holds the corners of lines to keep off if possible.
    """
    markers = _squares(np.r_[spots, others], _MARKER)
    trails = [np.linspace(a, b, int(abs(b - a) / 3) + 2) for line in lines for a, b in pairwise(line)]
    drawn = _squares(np.concatenate([np.empty(0, complex), *trails]), 0.5)
    directions = np.exp(1j * np.radians(_ANGLES))
    reach, direction = (grid.ravel() for grid in np.meshgrid(_REACHES, directions, indexing="ij"))
    tips = reach * direction
    side = np.clip(1.5 * direction.real, -1, 1), 1j * np.clip(1.5 * direction.imag, -1, 1)
    names = []
    for i, (spot, size) in enumerate(zip(spots, sizes, strict=True)):
        half = np.array(size) / 2 + 1
        offsets = tips + side[0] * half[0] + side[1] * half[1]
        boxes = _squares(spot + offsets, half)
        leaders = _squares((spot + np.outer(tips, np.linspace(0.1, 1, 16))).ravel(), 1.0)
        outside = (boxes[:, :2] < frame[:2]).any(axis=1) | (boxes[:, 2:] > frame[2:]).any(axis=1)
        cost = reach + 1000 * (_overlaps(boxes, markers) + outside) + 20 * (_overlaps(boxes, drawn) > 0)
        cost += 150 * _overlaps(leaders, np.delete(markers, i, axis=0)).reshape(len(tips), -1).any(axis=1)
        names.append(_Candidates(offsets, boxes, leaders.reshape(len(tips), -1, 4), cost))
    random = np.random.default_rng(0)
    _, chosen = min(_greedy(names, random.permutation(len(names))) for _ in range(orders))
    return [
        Placed(name.offsets[best], tips[best] if reach[best] > _REACHES[0] else None)
        for name, best in zip(names, chosen, strict=True)
    ]


def _greedy(names: list[_Candidates], order: np.ndarray) -> tuple[float, list[int]]:
    """Give each name in turn its cheapest place. Returns the total cost and the places."""
    boxes = leaders = np.empty((0, 4))
    total, chosen = 0.0, [0] * len(names)
    for i in order:
        own = names[i]
        cost = own.cost + 1000 * _overlaps(own.boxes, boxes) + 300 * (_overlaps(own.boxes, leaders) > 0)
        few = np.argsort(cost, kind="stable")[:24]
        crossing = _overlaps(own.leaders[few].reshape(-1, 4), boxes).reshape(len(few), -1).any(axis=1)
        costs = cost[few] + 300 * crossing
        chosen[i] = best = int(few[costs.argmin()])
        total += costs.min()
        boxes, leaders = np.vstack([boxes, own.boxes[best]]), np.vstack([leaders, own.leaders[best]])
    return total, chosen


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each box, how many of ``others`` it meets."""
    a, b = boxes.T[:, :, None], others.T
    return ((a[0] < b[2]) & (a[1] < b[3]) & (b[0] < a[2]) & (b[1] < a[3])).sum(axis=1)


def _squares(centres: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    middle = np.column_stack([centres.real, centres.imag])
    return np.hstack([middle - half, middle + half])
