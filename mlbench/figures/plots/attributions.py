"""Test images beside the training images that a model names as its reason."""

import numpy as np
from matplotlib.figure import Figure

from mlbench.datasets.splits import take
from mlbench.figures.drawing.images import image_shape, montage, name_columns, name_rows, pair, pictures
from mlbench.figures.drawing.samples import per_class
from mlbench.figures.drawing.style import INK, MUTED, Classes, canvas, text
from mlbench.figures.explain.account import check_explains, source_rows
from mlbench.figures.source import Source
from mlbench.schema import Unsupported

PER_CLASS = 6


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    height, width, *_ = image_shape(data)
    classes = Classes(data).few()
    case = source.case("mnist", "cnn_dan", any_model=True)
    check_explains(case, source.explainers)
    fit = source.fitted(case)
    chosen = per_class(data.y_test, PER_CLASS, source.seed)
    asked = np.concatenate(chosen)
    explanations = fit.model.explain(fit.pipeline[:-1].transform(take(data.X_test, asked)))
    if not all(each.winner and each.winner.rows for each in explanations):
        raise Unsupported(
            f"{case.model.name} names no training rows; cnn_dan, nearest neighbour and ARTMAP do"
        )
    found = np.array([each.winner.rows[0] for each in explanations])
    pairs = map(pair, pictures(take(data.X_test, asked), data), pictures(take(data.X_train, found), data))

    caption = (
        "Test images drawn at random, by true class. Beneath each pair: its --index for mlbench explain → "
        "the training row. A wrong answer is marked with the class that was given."
    )
    if any(len(each.winner.rows) > 1 for each in explanations):
        caption += " Where several rows built a category, the first is shown."
    title = f"What {text(case.model.name)} retrieves on {name} ({fit.result.accuracy:.2%} right)"
    figure = canvas(max(1.3 * PER_CLASS * width / height + 0.6, 6), 0.78 * len(chosen) + 0.3, title, caption)
    ax = figure.subplots()
    montage(ax, [[next(pairs) for _ in rows] for rows in chosen], gap=0.42)
    name_rows(ax, np.unique(data.y_test), classes)
    name_columns(ax, ["test | training"] * max(map(len, chosen)))
    cells = [(j, i) for i, rows in enumerate(chosen) for j in range(len(rows))]
    for (x, y), row, retrieved, why in zip(cells, asked, source_rows(data, found), explanations, strict=True):
        wrong = why.label != data.y_test[row]
        words = f"{row} → {retrieved}" + f" ✗ {text(why.label, 10)}" * bool(wrong)
        mark = ax.text(x, y + 0.38, words, ha="center", va="top", fontsize=7, color=INK if wrong else MUTED)
        mark.set_fontweight("bold" if wrong else "normal")
    return figure
