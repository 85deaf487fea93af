"""Where each hidden neuron bends a two-layer network's surfaces, and the surfaces themselves."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mlbench.figures.drawing.plane import Plane, layers
from mlbench.figures.drawing.style import canvas, key, shape, text
from mlbench.figures.source import Source
from mlbench.report.numbers import percent


def draw(source: Source) -> Figure:
    name, data = source.data("circle_in_square")
    plane = Plane(data)
    fit = source.fitted(source.case("circle_in_square", "mlp"))
    hidden, bias, output, _ = layers(fit.pipeline)
    labels = fit.model.classes_
    lines, steepness = crease_lines(hidden, bias, plane.low, plane.high)
    corners = plane.grid(2).reshape(-1, 2) @ hidden + bias
    crossing = int(((corners.min(axis=0) < 0) & (corners.max(axis=0) > 0)).sum())

    caption = (
        f"All {len(bias):,} crease lines are drawn for each class; {crossing:,} cross the view. "
        "A dark line bends the class's surface down, a light one up; the sharper the bend, the stronger "
        f"the line. The highest surface gives the class, and is {percent(fit.result.accuracy)} right."
    )
    rows, columns = shape(len(labels) + 1, 4)
    figure = canvas(
        4 * columns + 0.7, 4 * rows, f"The creases of {len(bias):,} hidden neurons on {name}", caption
    )
    bends = output * steepness[:, None]
    strengths = np.clip(abs(bends) / (np.quantile(abs(bends), 0.99) or 1), 0.1, 1)
    for k, label in enumerate(labels):
        ax = figure.add_subplot(rows, columns, k + 1, facecolor="#858585")
        order = np.argsort(strengths[:, k])
        shades = np.column_stack([*[bends[:, k] > 0] * 3, 0.8 * strengths[:, k]])
        ax.add_collection(LineCollection(list(lines[order]), colors=shades[order], linewidths=0.45))
        plane.frame(ax)
        ax.spines[:].set(color=plane.classes.colour(label), linewidth=3)
        ax.set_title(f"Class {text(label)}")
    ax = figure.add_subplot(rows, columns, len(labels) + 1, projection="3d")
    plane.class_surfaces(ax, fit.model.outputs(plane.inputs(fit.pipeline, plane.grid())), labels)
    ax.set_title("The surfaces that they add up to")
    key(figure, plane.classes.entries(), "class")
    return figure


def crease_lines(
    weights: np.ndarray, bias: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of each neuron's crease, beyond the rectangle, and its slope per side of the rectangle."""
    middle, span = (low + high) / 2, high - low
    normals = (weights[0] * span[0]) + 1j * (weights[1] * span[1])
    slopes = abs(normals)
    across = normals / np.maximum(slopes, 1e-12)
    distances = -(middle @ weights + bias) / np.maximum(slopes, 1e-12)
    ends = across[:, None] * (distances[:, None] + [-1j, 1j])
    return middle + span * np.stack([ends.real, ends.imag], axis=-1), slopes
