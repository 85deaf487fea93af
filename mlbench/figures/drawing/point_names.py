"""Writes names beside the points of a chart, where ``report.placement`` finds room for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from mlbench.report.placement import place_names

LEADER = {"arrowstyle": "-", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 4}


def name_points(
    ax: Axes,
    points: np.ndarray,
    names: Sequence[tuple[str, Any]],
    others: np.ndarray,
    avoid: Sequence[np.ndarray],
) -> None:
    """Call it once the layout is settled.

    Each of ``names`` comes with its colour. ``others`` are unnamed points, and ``avoid`` has lines' corners.
    """
    per_point = ax.figure.dpi / 72

    def on_page(xy: np.ndarray) -> np.ndarray:
        return ax.transData.transform(xy) @ [1, 1j] / per_point

    texts = [
        ax.annotate(name, point, (0, 0), textcoords="offset points", ha="center", va="center", fontsize=8)
        for point, (name, _) in zip(points, names, strict=True)
    ]
    boxes = [text.get_window_extent() for text in texts]
    sizes = [(box.width / per_point, box.height / per_point) for box in boxes]
    frame = [edge / per_point for edge in ax.bbox.extents]
    places = place_names(on_page(points), sizes, on_page(others), list(map(on_page, avoid)), frame)
    halo = [withStroke(linewidth=2, foreground="white")]
    for point, text, (_, shade), (offset, leader) in zip(points, texts, names, places, strict=True):
        text.set(position=(offset.real, offset.imag), color=shade, path_effects=halo)
        if leader is not None:
            ax.annotate(
                "",
                point,
                (leader.real, leader.imag),
                textcoords="offset points",
                arrowprops=LEADER | {"color": shade},
            )
