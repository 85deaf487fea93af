"""What Bayes and ARTMAP keep of each class: a mean and a covariance, the corners of boxes, or prototypes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from mlbench.datasets.splits import take
from mlbench.figures.drawing.images import (
    image_shape,
    montage,
    name_columns,
    name_rows,
    pair,
    pictures,
    signed,
)
from mlbench.figures.drawing.style import Classes, canvas, text
from mlbench.figures.source import Fitted, Source, on_own_columns
from mlbench.report.numbers import percent
from mlbench.runner.build import class_of
from mlbench.schema import Unsupported

PER_CLASS = 5
THUMBNAIL = 196


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    height, width, *_ = image_shape(data)
    classes = Classes(data).few()
    cases = source.cases("mnist", ["bayes", "artmap"], any_model=True)
    on_own_columns(*(case for case in cases if not hasattr(class_of(case.model), "overview")))
    fits = [fit._replace(data=data) for fit in source.fit_all(cases)]  # pixels, even after an encoder
    kinds = [_kind(fit, width / height) for fit in fits]
    widths, labels = [width for _, width, _ in kinds], fits[0].model.classes_
    caption = " ".join(dict.fromkeys(about for *_, about in kinds))
    figure = canvas(
        max(0.7 * sum(widths) + 1, 6), 0.66 * len(labels) + 0.6, f"What the models keep of {name}", caption
    )
    axes = figure.subplots(1, len(fits), width_ratios=widths, squeeze=False)[0]
    for ax, fit, (paint, _, _) in zip(axes, fits, kinds, strict=True):
        paint(ax, fit)
    name_rows(axes[0], labels, classes)
    return figure


def _kind(fit: Fitted, aspect: float) -> tuple[Callable[[Axes, Fitted], None], float, str]:
    """What draws the model, the width that it needs in pictures' heights, and its caption."""
    if hasattr(fit.model, "covariances_"):
        return _gaussians, 2, "Covariances are whole matrices, red where positive and blue where negative."
    if hasattr(fit.model, "row_categories_"):
        about = (
            f"Of each class, the {PER_CLASS} categories that learned the most rows: on the left the "
            "box's lower corner, on the right its upper corner, complement-coded (1 − value)."
        )
        return _categories, PER_CLASS * (1.78 * aspect + 0.125), about
    if hasattr(fit.model, "overview"):
        about = f"Of each class, up to {PER_CLASS} prototypes, those that stand for the most rows first."
        about += " Each is shown by its nearest training picture." * bool(fit.result.features)
        return _prototypes, PER_CLASS * aspect, about
    if hasattr(fit.model, "category_ages_"):
        return _recent, PER_CLASS * aspect, f"Of each class, the {PER_CLASS} categories that learned last."
    raise Unsupported(f"it shows bayes, artmap, artmap_prototypes or artmap_stream, not {fit.result.model}")


def _prototypes(ax: Axes, fit: Fitted) -> None:
    ranked = sorted(fit.model.overview(), key=lambda each: -each.weight)
    if fit.result.features:
        ranked = [each for each in ranked if each.rows]
        rows = take(fit.data.X_train, np.array([each.rows[0] for each in ranked]))
    else:
        rows = fit.pipeline["prepare"].to_user_units([each.lower for each in ranked])
    _points(ax, fit, rows, np.array([each.label for each in ranked]), "prototypes")


def _recent(ax: Axes, fit: Fitted) -> None:
    order = np.argsort(fit.model.category_ages_, kind="stable")
    rows = fit.pipeline["prepare"].to_user_units(fit.model.centres_[order])
    _points(ax, fit, rows, fit.model.category_labels_[order], "categories")


def _points(ax: Axes, fit: Fitted, rows: Any, labels: np.ndarray, noun: str) -> None:
    images = pictures(rows, fit.data)
    montage(ax, [list(images[labels == label][:PER_CLASS]) for label in fit.model.classes_], gap=0.14)
    ax.set_title(f"{text(fit.result.model)}: {percent(fit.result.accuracy)}\n{len(labels):,} {noun}")


def _gaussians(ax: Axes, fit: Fitted) -> None:
    def enlarged(picture: np.ndarray, resample: Image.Resampling) -> np.ndarray:
        image = Image.fromarray(np.uint8(255 * picture))
        return np.asarray(image.resize((THUMBNAIL, THUMBNAIL), resample)) / 255

    means = pictures(fit.pipeline["prepare"].to_user_units(fit.model.means_), fit.data)
    grid = [
        [enlarged(mean, Image.Resampling.NEAREST), enlarged(signed(covariance), Image.Resampling.BOX)]
        for mean, covariance in zip(means, fit.model.covariances_, strict=True)
    ]
    montage(ax, grid, gap=0.14)
    name_columns(ax, ["mean", "covariance"])
    ax.set_title(f"{fit.result.model}: {percent(fit.result.accuracy)}")


def _categories(ax: Axes, fit: Fitted) -> None:
    model, units = fit.model, fit.pipeline["prepare"].to_user_units
    ranked = np.argsort(-np.bincount(model.row_categories_, minlength=model.n_categories_), kind="stable")
    owners, lower, upper = model.category_labels_[ranked], model.lower_, model.upper_
    grid = []
    for label in model.classes_:
        chosen = ranked[owners == label][:PER_CLASS]
        lows, highs = (pictures(units(corner[chosen]), fit.data) for corner in (lower, upper))
        grid.append(list(map(pair, lows, 1 - highs)))
    montage(ax, grid, gap=0.14, framed=True)
    name_columns(ax, ["lower | 1 − upper"] * max(map(len, grid)))
    name = f"{fit.result.model}, ρ = {model.rho:g}"
    ax.set_title(f"{name}: {percent(fit.result.accuracy)}, {model.n_categories_:,} categories")
