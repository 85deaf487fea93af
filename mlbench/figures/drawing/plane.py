"""Data of two features as a plane, with regions on it and surfaces above it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from sklearn.pipeline import Pipeline

from mlbench.figures.drawing.samples import column_names
from mlbench.figures.drawing.style import INK, MUTED, RULE, Classes, text
from mlbench.schema import Dataset, Unsupported

REGION_STEPS, SURFACE_STEPS = 240, 73
LIGHT = np.array([-0.35, -0.5, 0.8])


class Plane:
    """The rectangle that holds a data set, in the user's units."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.classes = data, Classes(data).few()
        if (width := data.X_train.shape[1]) != 2:
            raise Unsupported(f"it needs two features, and the data has {width:,}; dataset.drop trims a file")
        if isinstance(data.X_train, pd.DataFrame) and any(
            kind.kind not in "fiub" for kind in data.X_train.dtypes
        ):
            raise Unsupported("it needs two numeric features, and the data has a text column")
        self.points = np.asarray(data.X_train, float)
        low, high = np.nanmin(self.points, axis=0), np.nanmax(self.points, axis=0)
        margin = np.where(high > low, 0.05 * (high - low), 0.5)
        self.low, self.high = np.outer(data.bounds, [1, 1]) if data.bounds else (low - margin, high + margin)

    def grid(self, steps: int = SURFACE_STEPS) -> np.ndarray:
        """Evenly spaced points, (steps, steps, 2), with x along each row."""
        return np.stack(np.meshgrid(*np.linspace(self.low, self.high, steps).T), axis=-1)

    def inputs(self, pipeline: Pipeline, points: np.ndarray) -> np.ndarray:
        """Points of the plane as the rows that the pipeline's model receives."""
        return pipeline[:-1].transform(points.reshape(-1, 2))

    def frame(self, ax: Axes) -> None:
        """Show the whole plane on flat axes."""
        x, y = (text(name) for name in column_names(self.data))
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]), xlabel=x, ylabel=y)
        ax.set_box_aspect(1)
        ax.locator_params(nbins=4)
        ax.spines[:].set_visible(True)

    def regions(self, ax: Axes, pipeline: Pipeline) -> None:
        """Tint the plane by the class that the model gives, and draw the borders."""
        grid = self.grid(REGION_STEPS)
        said = pipeline[-1].predict(self.inputs(pipeline, grid)).reshape(grid.shape[:2])
        extent = (self.low[0], self.high[0], self.low[1], self.high[1])
        ax.imshow(self.classes.colours(said, 0.22), extent=extent, origin="lower", aspect="auto")
        for label in np.unique(said)[1:]:
            ax.contour(grid[..., 0], grid[..., 1], (said == label) * 1.0, [0.5], colors=INK, linewidths=0.7)
        self.frame(ax)

    def surfaces(
        self, ax: Any, heights: Sequence[np.ndarray], shades: Sequence[Any], alpha: float = 1
    ) -> None:
        """``surfaces`` over this plane's grid."""
        surfaces(
            ax, self.grid(), heights, shades, [text(name, 18) for name in column_names(self.data)], alpha
        )

    def class_surfaces(self, ax: Any, heights: np.ndarray, labels: np.ndarray) -> None:
        """One see-through surface for each class, from ``heights`` of shape (grid points, classes)."""
        shades = [self.classes.colour(label) for label in labels]
        self.surfaces(ax, list(heights.T.reshape(-1, SURFACE_STEPS, SURFACE_STEPS)), shades, alpha=0.6)


def surfaces(
    ax: Any,
    grid: np.ndarray,
    heights: Sequence[np.ndarray],
    shades: Sequence[Any],
    names: Sequence[str],
    alpha: float = 1,
) -> None:
    """Lit surfaces on 3-D axes. A shade is one colour, or RGB for each grid point.

    All facets are one collection, because matplotlib sorts by depth only within one, and surfaces cross.
    """
    low = np.array([*grid[0, 0], np.min(heights)])
    high = np.array([*grid[-1, -1], max(np.max(heights), low[2] + 1e-12)])
    facets, colours = [], []
    for height, shade in zip(heights, shades, strict=True):
        p = np.dstack([grid, height])
        corners = np.stack([p[:-1, :-1], p[:-1, 1:], p[1:, 1:], p[1:, :-1]], axis=2).reshape(-1, 4, 3)
        unit = corners / (high - low) * [1, 1, 0.75]
        normals = np.cross(unit[:, 2] - unit[:, 0], unit[:, 3] - unit[:, 1])
        lit = (normals @ LIGHT / np.linalg.norm(normals, axis=1))[:, None].clip(0, 1)
        base = np.array(to_rgb(shade)) if isinstance(shade, str) else shade[:-1, :-1].reshape(-1, 3)
        facets.append(corners)
        colours.append(base * (0.6 + 0.4 * lit) + (1 - base) * 0.4 * lit**2)
    faces = np.vstack(colours)
    mesh = Poly3DCollection(np.vstack(facets), facecolors=faces, alpha=alpha, rasterized=True)
    mesh.set(edgecolor=faces, linewidth=0.3 if alpha == 1 else 0)
    ax.add_collection3d(mesh)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    ax.set_box_aspect((1, 1, 0.75), zoom=0.92)
    ax.view_init(24, -58)
    ax.locator_params(nbins=3)
    start = low[1] + 0.2 * (high[1] - low[1])  # lower ticks would run into those of x
    ax.set_yticks([y for y in ax.get_yticks() if start < y <= high[1]])
    ax.tick_params(labelsize=7, pad=-2)
    ax.tick_params(axis="z", pad=1)
    ax.set_xlabel(names[0], labelpad=-5)
    ax.set_ylabel(names[1], labelpad=-1)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.pane.set(facecolor="white", edgecolor=RULE)
        axis.line.set_color(MUTED)


def layers(pipeline: Pipeline) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A two-layer network's hidden weights and biases, for the user's units, then its output's."""
    (hidden, output), (bias, output_bias) = pipeline[-1].coefs_, pipeline[-1].intercepts_
    origin, ones = pipeline["prepare"].to_user_units([[0, 0], [1, 1]])
    hidden = hidden / (ones - origin)[:, None]
    return hidden, bias - origin @ hidden, output, output_bias
