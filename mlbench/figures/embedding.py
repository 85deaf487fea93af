"""The training rows in two and three dimensions, by scikit-learn's t-SNE."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from mlbench.figures.samples import comparable
from mlbench.figures.source import Source
from mlbench.figures.style import RULE, Classes, canvas, chip, key, text
from mlbench.schema import Unsupported

MOST_ROWS = 2000
COMPONENTS = 50


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    classes = Classes(data).few()
    rows = np.random.default_rng(source.seed).permutation(len(data.y_train))[:MOST_ROWS]
    X, y = comparable(data, rows), data.y_train[rows]
    if len(np.unique(X, axis=0)) < 5:
        raise Unsupported("t-SNE needs at least five different rows")
    caption = f"{len(X):,} of {len(data.y_train):,} training rows, {X.shape[1]:,} dimensions"
    if min(X.shape) > COMPONENTS:
        X = PCA(COMPONENTS, random_state=source.seed).fit_transform(X)
        caption += f", reduced to {COMPONENTS} principal components first"
    caption += (
        ". Near points are near in the data; the sizes of clusters and the gaps between them mean little."
    )
    figure = canvas(10.5, 4.8, f"t-SNE of {name}", caption)

    flat, points = figure.add_subplot(1, 2, 1), _embed(X, 2, source.seed)
    flat.scatter(*points.T, c=classes.colours(y), s=9, linewidths=0)
    flat.set(title="Two dimensions", xticks=[], yticks=[], box_aspect=1)
    flat.spines[:].set(visible=True, color=RULE)
    names = [text(label) for label in classes.labels]
    if len(names) <= 10 and max(map(len, names)) <= 2:
        for label in np.unique(y):
            x, height = np.median(points[y == label], axis=0)
            flat.text(x, height, text(label), ha="center", va="center", **chip(classes.colour(label)))

    solid = figure.add_subplot(1, 2, 2, projection="3d")
    solid.scatter(*_embed(X, 3, source.seed).T, c=classes.colours(y), s=7, linewidths=0, depthshade=False)
    solid.set(title="Three dimensions", xticks=[], yticks=[], zticks=[])
    key(figure, classes.entries(), "class")
    return figure


def _embed(X: np.ndarray, dimensions: int, seed: int) -> np.ndarray:
    start = "pca" if X.shape[1] >= dimensions else "random"
    perplexity = min(30, (len(X) - 1) / 3)
    tsne = TSNE(dimensions, perplexity=perplexity, init=start, max_iter=500, angle=0.7, random_state=seed)
    return tsne.fit_transform(X)
