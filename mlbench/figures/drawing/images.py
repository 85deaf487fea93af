"""Rows of pixels as pictures, many to a panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from mlbench.figures.drawing.style import MUTED, Classes, chip, text
from mlbench.schema import Dataset, Unsupported


def image_shape(data: Dataset) -> tuple[int, ...]:
    """The shape of the data's images, which it must have."""
    if data.image_shape is None:
        raise Unsupported("it needs images; give dataset.image_shape if the rows are pixels")
    return data.image_shape


def pixel_range(data: Dataset) -> tuple[float, float]:
    """The values that are drawn black and white."""
    if data.bounds:
        return data.bounds
    pixels = np.asarray(data.X_train)
    return float(np.nanmin(pixels)), float(np.nanmax(pixels))


def pictures(rows: Any, data: Dataset) -> np.ndarray:
    """Rows in the data's own units as RGB."""
    return rgb(rows, image_shape(data), pixel_range(data))


def rgb(rows: Any, shape: tuple[int, ...], bounds: tuple[float, float]) -> np.ndarray:
    """Rows of pixels as an array (n, height, width, 3). Channels that are not RGB are averaged."""
    low, high = bounds
    values = np.asarray(rows, float).reshape(-1, *shape[:2], int(np.prod(shape[2:])))
    values = np.nan_to_num(np.clip((values - low) / (high - low or 1), 0, 1))
    return values if values.shape[3] == 3 else values.mean(axis=3, keepdims=True).repeat(3, axis=3)


def signed(values: np.ndarray) -> np.ndarray:
    """RGB for values of either sign: red above zero, blue below, full at the 99.3rd percentile of size."""
    limit = np.quantile(abs(values), 0.993) or abs(values).max() or 1
    return colormaps["RdBu_r"](0.5 + 0.5 * values / limit)[..., :3]


def pair(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Two pictures side by side as one."""
    return np.hstack([left, np.ones((len(left), 1, 3)), right])


def montage(ax: Axes, grid: Sequence[Sequence[np.ndarray]], gap: float = 0.08, framed: bool = False) -> None:
    """Draw rows of equal RGB pictures as one image. Picture j of row i is centred on x = j, y = i."""
    height, width = next(row[0] for row in grid if len(row)).shape[:2]
    pad, columns = max(1, round(gap * height / 2)), max(map(len, grid))
    sheet = np.ones((len(grid), height + 2 * pad, columns, width + 2 * pad, 3))
    for i, row in enumerate(grid):
        for j, picture in enumerate(row):
            sheet[i, pad:-pad, j, pad:-pad] = picture
            if framed:  # a picture with a white ground would have no edge
                half = 0.5 - pad / np.array([width + 2 * pad, height + 2 * pad])
                ax.add_artist(
                    Rectangle((j - half[0], i - half[1]), *2 * half, fill=False, color=MUTED, lw=0.5)
                )
    ax.imshow(
        sheet.reshape(len(grid) * (height + 2 * pad), -1, 3),
        extent=(-0.5, columns - 0.5, len(grid) - 0.5, -0.5),
        aspect=(height + 2 * pad) / (width + 2 * pad),
    )
    ax.set(xticks=[], yticks=[])
    ax.tick_params(length=0, pad=5)
    ax.spines[:].set_visible(False)


def name_rows(ax: Axes, labels: Any, classes: Classes) -> None:
    """Name each row of a montage after its class."""
    ax.set_yticks(range(len(labels)), [text(label, 18) for label in labels])
    for tick, label in zip(ax.get_yticklabels(), labels, strict=True):
        tick.set(fontsize=9, **chip(classes.colour(label)))


def name_columns(ax: Axes, names: Sequence[str], places: Sequence[float] | None = None) -> None:
    """Head the columns of a montage."""
    ax.set_xticks(range(len(names)) if places is None else places, names)
    ax.tick_params(labeltop=True, labelbottom=False, axis="x", pad=2)
