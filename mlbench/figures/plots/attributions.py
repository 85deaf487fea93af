"""Test images beside the training images that a model names as its reason."""

import numpy as np
from matplotlib.figure import Figure

from mlbench.datasets.splits import take
from mlbench.figures.drawing.images import image_shape, montage, name_columns, name_rows, pair, pictures
from mlbench.figures.drawing.samples import per_class
from mlbench.figures.drawing.style import INK, MUTED, Classes, canvas, text
from mlbench.figures.explain.subject import source_rows
from mlbench.figures.source import Fitted, Source
from mlbench.report.numbers import percent
from mlbench.runner.build import MissingExtra, class_of
from mlbench.schema import Unsupported

PER_CLASS = 6
NEEDS = "it needs protocol=batch and a model that names training rows: cnn_dan, nearest neighbour or ARTMAP"


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    height, width, *_ = image_shape(data)
    classes = Classes(data).few()
    case = source.case("mnist", "cnn_dan", any_model=True)
    try:
        explains = hasattr(class_of(case.model), "explain")
    except MissingExtra as error:
        raise Unsupported(f"model={case.model.name}: {error}") from error
    if not explains or case.protocol.name != "batch":
        raise Unsupported(NEEDS)
    fit = source.fitted(case)
    chosen = per_class(data.y_test, PER_CLASS, source.seed)
    asked = np.concatenate(chosen)
    inputs = fit.pipeline[:-1].transform(take(fit.data.X_test, asked))
    explanations = fit.model.explain(inputs)
    if not all(each.winner and each.winner.rows for each in explanations):
        raise Unsupported(NEEDS)
    found = np.array([each.winner.rows[0] for each in explanations])
    pairs = map(pair, pictures(take(data.X_test, asked), data), pictures(take(data.X_train, found), data))

    caption = (
        "Test images drawn at random, by true class. Beneath each pair: its --index for mlbench explain → "
        "the training row. A wrong answer is marked with the class that was given."
    )
    if any(len(each.winner.rows) > 1 for each in explanations):
        caption += " Where several rows built a category, the first is shown."
    implied = [why.label for why in explanations]
    if hasattr(fit.model, "implied_labels"):
        implied = fit.model.implied_labels(inputs)
        caption += _cost(fit)
    title = f"What {text(case.model.name)} retrieves on {name} ({percent(fit.result.accuracy)} right)"
    figure = canvas(max(1.3 * PER_CLASS * width / height + 0.6, 6), 0.78 * len(chosen) + 0.3, title, caption)
    ax = figure.subplots()
    montage(ax, [[next(pairs) for _ in rows] for rows in chosen], gap=0.42)
    name_rows(ax, np.unique(data.y_test), classes)
    name_columns(ax, ["test | training"] * max(map(len, chosen)))
    cells = [(j, i) for i, rows in enumerate(chosen) for j in range(len(rows))]
    retrieved = source_rows(data, found)
    for (x, y), row, train, why, alone in zip(cells, asked, retrieved, explanations, implied, strict=True):
        wrong, differs = why.label != data.y_test[row], alone != why.label
        words = f"{row} → {train}" + f" ✗ {text(why.label, 10)}" * bool(wrong)
        words += f" ≠ {text(alone, 10)}" * bool(differs)
        mark = ax.text(x, y + 0.38, words, ha="center", va="top", fontsize=7, color=MUTED)
        if wrong or differs:
            mark.set(fontweight="bold", color=INK)
    return figure


def _cost(fit: Fitted) -> str:
    """What is lost if the retrieved image has to decide the answer, over all test rows."""
    inputs = fit.pipeline[:-1].transform(fit.data.X_test)
    alone, said = fit.model.implied_labels(inputs), fit.model.predict(inputs)
    return (
        "\nThe retrieval does not decide the answer: the network answers first, and an image of that class "
        f"is retrieved. Retrieval from all classes would be {percent(np.mean(alone == fit.data.y_test))} "
        f"right, not {percent(np.mean(said == fit.data.y_test))}, and would change {np.sum(alone != said):,} "
        f"of {len(said):,} answers; ≠ marks those shown, with the class that it would give."
    )
