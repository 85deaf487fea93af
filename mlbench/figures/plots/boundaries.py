"""Each model's decision regions on two features, with whatever it stores drawn over them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from mlbench.figures.drawing.plane import Plane
from mlbench.figures.drawing.style import INK, canvas, dots, key, shape, text
from mlbench.figures.source import Fitted, Source, on_own_columns
from mlbench.report.numbers import percent

MODELS = ("artmap rho=0.95", "artmap rho=1.0", "nn_euclidean", "svm", "bayes", "mlp")
MOST_POINTS = 3000


def draw(source: Source) -> Figure:
    name, data = source.data("circle_in_square")
    plane = Plane(data)
    cases = source.cases("circle_in_square", MODELS, any_model=True)
    on_own_columns(*cases)
    fits = source.fit_all(cases)
    surfaces = [_heights(plane, fit) for fit in fits]
    rows, columns = shape(len(fits) + sum(surface is not None for surface in surfaces), 4)
    some = f" (the first {MOST_POINTS:,})" if len(data.y_train) > MOST_POINTS else ""
    caption = (
        f"Dots are training rows{some}. Accuracy is on {len(data.y_test):,} {fits[0].result.evaluate} rows."
    )
    side = 3.1 if columns > 2 else 4.6
    figure = canvas(side * columns + 0.8, (side + 0.25) * rows, f"Decision regions on {name}", caption)
    cells = iter(figure.add_gridspec(rows, columns))
    for fit, surface in zip(fits, surfaces, strict=True):
        ax = figure.add_subplot(next(cells))
        plane.regions(ax, fit.pipeline)
        plane.classes.scatter(ax, plane.points[:MOST_POINTS], data.y_train[:MOST_POINTS], s=side * 1.3)
        ax.set_title(f"{_name(fit)}: {percent(fit.result.accuracy)}\n{_overlay(ax, plane, fit)}")
        if surface:
            ax = figure.add_subplot(next(cells), projection="3d")
            plane.class_surfaces(ax, surface[1], fit.model.classes_)
            ax.set_title(f"{text(fit.result.model)}\n{surface[0]}")
    key(figure, plane.classes.entries(), "class")
    return figure


def _name(fit: Fitted) -> str:
    rho = fit.result.params.get("rho")
    return text(fit.result.model) + ("" if rho is None else f", ρ = {rho:g}")


def _heights(plane: Plane, fit: Fitted) -> tuple[str, np.ndarray] | None:
    """What the model compares between classes, where that is a surface for each."""
    rows = plane.inputs(fit.pipeline, plane.grid())
    if hasattr(fit.model, "predict_joint_log_proba"):
        return "each class's density × prior", np.exp(fit.model.predict_joint_log_proba(rows))
    if hasattr(fit.model, "outputs"):
        return "each class's output", fit.model.outputs(rows)
    return None


def _overlay(ax: Axes, plane: Plane, fit: Fitted) -> str:
    """Draw what the model stores, and say what that is."""
    model, units = fit.model, fit.pipeline["prepare"].to_user_units
    marks: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.6, "zorder": 3}
    if hasattr(model, "prototypes_"):
        shades = plane.classes.colours(model.prototype_labels_)
        dots(ax, units(model.prototypes_), c=shades, s=150, marker="*", **marks)
        return f"{len(shades):,} prototypes, as stars"
    if hasattr(model, "category_ages_"):
        shades = plane.classes.colours(model.category_labels_)
        dots(
            ax, units(model.centres_), s=12, facecolors="none", marker="s", edgecolors=shades, linewidths=0.5
        )
        return f"{len(model.centres_):,} categories, as squares"
    if hasattr(model, "lower_"):
        low, high = units(model.lower_), units(model.upper_)
        shades = plane.classes.colours(model.category_labels_)
        corners = np.stack([low, np.c_[high[:, 0], low[:, 1]], high, np.c_[low[:, 0], high[:, 1]]], axis=1)
        ax.add_collection(PolyCollection(list(corners), facecolors="none", edgecolors=shades, linewidths=0.6))
        is_point = (low == high).all(axis=1)
        dots(ax, low[is_point][:MOST_POINTS], c=shades[is_point][:MOST_POINTS], s=5, marker="s")
        return f"{len(low):,} boxes" + (", each a point" if is_point.all() else "")
    if hasattr(model, "support_vectors_"):
        dots(ax, units(model.support_vectors_), s=22, facecolors="none", **marks)
        return f"{len(model.support_vectors_):,} support vectors, ringed"
    if hasattr(model, "means_"):
        shades = plane.classes.colours(model.classes_)
        halo = [withStroke(linewidth=3, foreground="white")]
        for i, (mean, shade) in enumerate(zip(units(model.means_), shades, strict=True)):
            ax.plot(*mean, "+x"[i % 2], color=shade, markersize=22 - 13 * (i % 2), mew=1.8, path_effects=halo)
        return "class means, as crosses"
    if hasattr(model, "centroids_"):
        dots(ax, units(model.centroids_), c="white", s=18, marker="D", **marks)
        return f"{len(model.centroids_):,} centroids, as diamonds"
    return "" if fit.result.parameters is None else f"{fit.result.parameters:,} stored numbers"
