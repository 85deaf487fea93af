"""What Bayes and ARTMAP keep of each class: a mean and a covariance, or the corners of boxes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from mlbench.figures.drawing.images import (
    image_shape,
    montage,
    name_columns,
    name_rows,
    pair,
    pictures,
    signed,
)
from mlbench.figures.drawing.style import Classes, canvas
from mlbench.figures.source import Fitted, Source, on_own_columns

PER_CLASS = 5
THUMBNAIL = 196


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    height, width, *_ = image_shape(data)
    classes = Classes(data).few()
    cases = source.cases("mnist", ["bayes", "artmap"])
    on_own_columns(*cases)
    fits = source.fit_all(cases)
    is_bayes = [hasattr(fit.model, "covariances_") for fit in fits]
    widths = [2 if bayes else PER_CLASS * (1.78 * width / height + 0.125) for bayes in is_bayes]
    labels = fits[0].model.classes_
    caption = " ".join(
        "Covariances are whole matrices, red where positive and blue where negative."
        if bayes
        else f"Of each class, the {PER_CLASS} categories that learned the most rows: on the left the "
        "box's lower corner, on the right its upper corner, complement-coded (1 − value)."
        for bayes in is_bayes
    )
    figure = canvas(
        max(0.7 * sum(widths) + 1, 6), 0.66 * len(labels) + 0.6, f"What the models keep of {name}", caption
    )
    axes = figure.subplots(1, len(fits), width_ratios=widths, squeeze=False)[0]
    for ax, fit, bayes in zip(axes, fits, is_bayes, strict=True):
        (_gaussians if bayes else _categories)(ax, fit)
    name_rows(axes[0], labels, classes)
    return figure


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
    ax.set_title(f"{fit.result.model}: {fit.result.accuracy:.2%}")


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
    ax.set_title(f"{name}: {fit.result.accuracy:.2%}, {model.n_categories_:,} categories")
