"""Two trees grown on the same rows, with the paths of a point that they label differently."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mlbench.figures.drawing.style import INK, MUTED, Classes, canvas, ink_on, text, wrap
from mlbench.figures.source import Source, on_own_columns
from mlbench.models.common.nodes import LEAF
from mlbench.runner.probes.disagreement import MAX_FEATURES, STEPS, all_rows, twins
from mlbench.schema import Unsupported

MOST_LEAVES = 24


def draw(source: Source) -> Figure:
    name, data = source.data("iris")
    too_wide = Unsupported(f"its grid takes up to {MAX_FEATURES} features; dataset.drop trims a file")
    if data.X_train.shape[1] > MAX_FEATURES:
        raise too_wide
    on_own_columns(case := source.case("iris", "tree"))
    fit = source.fitted(case)
    X, y = all_rows(fit.pipeline, data)
    if X.shape[1] > MAX_FEATURES:  # once text columns are encoded
        raise too_wide
    pair, prepare = twins(fit.model, X, y, source.seed), fit.pipeline["prepare"]
    places = [layout(tree) for tree in (pair.first, pair.second)]
    leaves = max(int((tree.left_ == LEAF).sum()) for tree in (pair.first, pair.second))
    if leaves > MOST_LEAVES:
        raise Unsupported(
            f"it shows up to {MOST_LEAVES} leaves, not {leaves:,}; model.max_depth=4 keeps to that"
        )

    names = [text(column) for column in prepare.get_feature_names_out()]
    caption = f"Both are grown on all {len(y):,} rows, with other seeds and row orders. Yes goes left."
    if pair.point is not None:
        values = zip(names, prepare.to_user_units(pair.point), strict=True)
        caption += (
            f"\nThe heavy paths are those of the point {', '.join(f'{n} = {v:.4g}' for n, v in values)}."
        )
    title = (
        f"Two trees on {name} disagree on {pair.disagreement:.1%} of a {STEPS}{'¹²³⁴'[X.shape[1] - 1]} grid"
    )
    levels = [max(depth for _, depth in each.values()) + 1 for each in places]
    figure = canvas(max(1.0 * leaves, 8.5), 0.56 * sum(levels) + 0.8, title, caption)
    axes = figure.subplots(2, height_ratios=levels)
    for ax, letter, tree, place in zip(axes, "AB", (pair.first, pair.second), places, strict=True):
        _tree(ax, tree, place, pair.point, names, prepare, Classes(data))
        verdict = "" if pair.point is None else f"; calls the point {text(tree.predict(pair.point[None])[0])}"
        ax.set_title(f"Tree {letter}: {tree.score(X, y):.1%} of its rows right{verdict}", loc="left")
    return figure


def layout(tree: Any) -> dict[int, tuple[float, int]]:
    """Each node's x and depth: leaves one apart from left to right, and a fork midway above its children."""
    order, depths, waiting = [], {0: 0}, [0]
    while waiting:
        order.append(node := waiting.pop())
        if tree.left_[node] != LEAF:
            waiting += [int(tree.right_[node]), int(tree.left_[node])]
            depths |= dict.fromkeys(waiting[-2:], depths[node] + 1)
    x = {node: float(i) for i, node in enumerate(node for node in order if tree.left_[node] == LEAF)}
    for node in reversed(order):
        if node not in x:
            x[node] = (x[tree.left_[node]] + x[tree.right_[node]]) / 2
    return {node: (x[node], depths[node]) for node in order}


def _tree(
    ax: Axes,
    tree: Any,
    places: dict[int, tuple[float, int]],
    point: np.ndarray | None,
    names: list[str],
    prepare: Any,
    classes: Classes,
) -> None:
    path = [] if point is None else [0]
    for split in () if point is None else tree.explain(point[None])[0].path:
        path.append(int((tree.left_ if split.below else tree.right_)[path[-1]]))
    for node, place in places.items():
        box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": MUTED, "linewidth": 0.6}
        if tree.left_[node] == LEAF:
            label, count = tree.node_labels_[node], tree.node_rows_[node]
            words = f"{text(label, 14)}\n{count:,} row{'s' * int(count != 1)}"
            box |= {"facecolor": classes.colour(label), "edgecolor": "none"}
        else:
            feature = tree.feature_[node]
            threshold = prepare.to_user_units(np.full(len(names), tree.threshold_[node]))[feature]
            words = wrap(f"{names[feature]} ≤\u00a0{threshold:.4g}", 17)
            for child in (tree.left_[node], tree.right_[node]):
                line = (
                    {"color": INK, "linewidth": 2.6} if child in path else {"color": MUTED, "linewidth": 0.6}
                )
                ax.plot(*zip(place, places[child], strict=True), **line)  # type: ignore[arg-type]
        if node in path:
            box |= {"edgecolor": INK, "linewidth": 2}
        ax.text(
            *place, words, ha="center", va="center", fontsize=7.5, color=ink_on(box["facecolor"]), bbox=box
        )
    right, bottom = np.max(list(places.values()), axis=0)
    ax.set(xlim=(-0.6, right + 0.6), ylim=(bottom + 0.5, -0.5))
    ax.set_axis_off()
