"""From the bent line to a decision surface: ReLUs, and a tiny trained network's sum of them."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mlbench.figures.drawing.plane import SURFACE_STEPS, Plane, layers, surfaces
from mlbench.figures.drawing.style import INK, canvas, key, text
from mlbench.figures.source import Source
from mlbench.report.numbers import percent
from mlbench.schema import Unsupported

MODEL = "mlp hidden=4 learning_rate=0.1"
ANGLES = (30, 90, 150, 210)
COLUMNS, MOST_NEURONS = 5, 14
FLAT, SLOPED = np.array([0.85, 0.86, 0.88]), np.array([0.42, 0.46, 0.52])


def draw(source: Source) -> Figure:
    name, data = source.data("circle_in_square")
    plane = Plane(data)
    case = source.case("circle_in_square", MODEL)
    if (neurons := case.model.params["hidden"]) > MOST_NEURONS:
        raise Unsupported(f"it shows up to {MOST_NEURONS} neurons, not {neurons:,}; creases shows any number")
    fit = source.fitted(case)
    hidden, bias, output, output_bias = layers(fit.pipeline)
    labels = fit.model.classes_
    contrast = np.r_[1, np.full(len(labels) - 1, -1 / (len(labels) - 1))]
    planes = np.maximum(plane.grid() @ hidden + bias, 0) * (output @ contrast)

    rival = f"class {text(labels[1])}" if len(labels) == 2 else "the mean of the others"
    caption = (
        "Top: a ReLU of one input is a bent line; of two, a bent plane at any rotation, dark where it "
        "is active. Below: the weighted planes "
        f"of a network trained on {name}, on one scale. With the bias they add up to the output for class "
        f"{text(labels[0])} less that for {rival}, coloured by the class that the network gives."
    )
    rows = 2 + neurons // COLUMNS
    figure = canvas(13.6, 2.9 * rows, "A network's surface is a sum of bent planes", caption)
    _bent_shapes(figure, rows)
    for i in range(neurons):
        ax: Any = figure.add_subplot(rows, COLUMNS, COLUMNS + i + 1, projection="3d")
        plane.surfaces(ax, [planes[..., i]], [_shades(planes[..., i])])
        ax.set(title=f"Neuron {i + 1}", zlim=(planes.min() - 1e-9, planes.max()))
    ax = figure.add_subplot(rows, COLUMNS, COLUMNS + neurons + 1, projection="3d")
    said = fit.model.predict(plane.inputs(fit.pipeline, plane.grid())).reshape(planes.shape[:2])
    plane.surfaces(ax, [planes.sum(axis=2) + output_bias @ contrast], [plane.classes.colours(said)])
    ax.set_title(f"Their sum: {percent(fit.result.accuracy)} right")
    key(figure, plane.classes.entries(), "class")
    return figure


def _shades(bent: np.ndarray) -> np.ndarray:
    return np.where(abs(bent[..., None]) > 1e-12, SLOPED, FLAT)


def _bent_shapes(figure: Figure, rows: int) -> None:
    line = np.linspace(-1, 1, SURFACE_STEPS)
    ax = figure.add_subplot(rows, COLUMNS, 1)
    ax.plot(line, np.maximum(line, 0), color=INK, linewidth=2)
    ax.set(
        title="ReLU(x) = max(0, x)",
        xlabel="x",
        box_aspect=0.85,
        xticks=[-1, 0, 1],
        yticks=[0, 0.5, 1],
    )
    ax.grid()
    grid = np.stack(np.meshgrid(line, line), axis=-1)
    for i, degrees in enumerate(ANGLES):
        ax = figure.add_subplot(rows, COLUMNS, i + 2, projection="3d")
        turn = np.radians(degrees)
        bent = np.maximum(grid @ [np.cos(turn), np.sin(turn)], 0)
        surfaces(ax, grid, [bent], [_shades(bent)], "xy")
        ax.set_title(f"ReLU(x cos {degrees}° + y sin {degrees}°)")
