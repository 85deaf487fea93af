"""The centroids of k-means as images, each with the class that its rows voted for."""

import math

import numpy as np
from matplotlib.figure import Figure

from mlbench.figures.drawing.images import image_shape, montage, pictures
from mlbench.figures.drawing.style import Classes, canvas, chip, text, wrap
from mlbench.figures.source import Source, on_own_columns
from mlbench.report.numbers import percent
from mlbench.schema import Unsupported

COLUMNS, MOST_CENTROIDS = 10, 200


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    height, width, *_ = image_shape(data)
    classes = Classes(data)
    cases = source.cases("mnist", ["kmeans n_clusters=10", "kmeans n_clusters=50"])
    on_own_columns(*cases)
    if max(case.model.params["n_clusters"] for case in cases) > MOST_CENTROIDS:
        raise Unsupported(f"it shows up to {MOST_CENTROIDS} centroids")
    fits = source.fit_all(cases)
    rows = [math.ceil(len(fit.model.centroids_) / COLUMNS) for fit in fits]
    caption = "Each centroid takes the commonest class among its training rows, and is marked with it."
    inches = 0.82 * sum(rows) * height / width + 0.45 * len(fits)
    figure = canvas(8.5, inches, f"K-means centroids of {name}", caption)
    for ax, fit in zip(
        figure.subplots(len(fits), height_ratios=rows, squeeze=False)[:, 0], fits, strict=True
    ):
        labels = fit.model.centroid_labels_
        order = np.argsort(labels, kind="stable")
        images = pictures(fit.pipeline["prepare"].to_user_units(fit.model.centroids_[order]), data)
        montage(ax, [list(images[i : i + COLUMNS]) for i in range(0, len(images), COLUMNS)], gap=0.25)
        for i, label in enumerate(labels[order]):
            corner = i % COLUMNS - 0.42, i // COLUMNS - 0.38
            ax.text(*corner, text(label, 10), va="center", fontsize=8, **chip(classes.colour(label)))
        missing = ", ".join(text(label) for label in np.setdiff1d(fit.model.classes_, labels))
        coverage = f"no centroid for {missing}" if missing else "every class has a centroid"
        title = f"K = {fit.model.n_clusters}: {percent(fit.result.accuracy)} right; {text(coverage, 200)}"
        ax.set_title(wrap(title, 105), loc="left")
    return figure
