"""The training data itself: images by class, or rows as points."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.feature_selection import f_classif

from mlbench.datasets.splits import take
from mlbench.figures.drawing.images import montage, name_rows, pictures
from mlbench.figures.drawing.samples import column_names, per_class
from mlbench.figures.drawing.style import Classes, canvas, text
from mlbench.figures.source import Source
from mlbench.schema import Dataset, Unsupported

IMAGES_PER_CLASS = 8
MOST_POINTS = 5000


def draw(source: Source) -> Figure:
    named = dict(source.data(name) for name in source.datasets("circle_in_square", "mnist"))
    most = max(len(Classes(data).few().labels) if data.image_shape else 0 for data in named.values())
    figure = canvas(max(5.2 * len(named), 7), max(4.8, 0.36 * most), "Training data")
    for ax, (name, data) in zip(figure.subplots(1, len(named), squeeze=False)[0], named.items(), strict=True):
        (_images if data.image_shape else _points)(ax, data, source.seed)
        (rows, columns), n_classes = data.X_train.shape, len(np.unique(data.y_train))
        part = f"{MOST_POINTS:,} of " if rows > MOST_POINTS and not data.image_shape else ""
        ax.set_title(f"{text(name, 50)}\n{part}{rows:,} rows, {columns:,} features, {n_classes} classes")
    return figure


def _images(ax: Axes, data: Dataset, seed: int) -> None:
    chosen = per_class(data.y_train, IMAGES_PER_CLASS, seed)
    montage(ax, [list(pictures(take(data.X_train, rows), data)) for rows in chosen])
    name_rows(ax, np.unique(data.y_train), Classes(data))


def _points(ax: Axes, data: Dataset, seed: int) -> None:
    """The rows on two numeric columns: of more, the two whose class means differ most."""
    rows = np.random.default_rng(seed).permutation(len(data.y_train))[:MOST_POINTS]
    table = pd.DataFrame(np.asarray(take(data.X_train, rows)), columns=column_names(data)).infer_objects()
    table, y = table.select_dtypes("number").astype(float), data.y_train[rows]
    table = table.loc[:, table.std() > 0]
    if table.shape[1] < 2:
        raise Unsupported("it needs images, or two numeric columns that vary")
    if table.shape[1] > 2:
        with np.errstate(all="ignore"):
            telling = np.nan_to_num(f_classif(table.fillna(table.mean()), y)[0])
        table = table.iloc[:, np.sort(np.argsort(-telling)[:2])]
    classes = Classes(data).few()
    classes.scatter(ax, table.to_numpy(), y, s=12)
    ax.set(xlabel=text(table.columns[0], 50), ylabel=text(table.columns[1], 50), box_aspect=1)
    handles, names = zip(*classes.entries(), strict=True)
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + len(names) // 16}
    ax.legend(handles, [f" {name}" for name in names], title="class", handletextpad=0.2, **beside)
