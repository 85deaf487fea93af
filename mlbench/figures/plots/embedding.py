"""The training rows in two and three dimensions, by scikit-learn's t-SNE."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from mlbench.figures.drawing.samples import comparable
from mlbench.figures.drawing.style import RULE, Classes, canvas, chip, key, text
from mlbench.figures.source import Source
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

    with ThreadPoolExecutor() as pool:
        points, cloud = pool.map(lambda dimensions: _embed(X, dimensions, source.seed), (2, 3))
    flat = figure.add_subplot(1, 2, 1)
    classes.scatter(flat, points, y, s=9)
    flat.set(title="Two dimensions", xticks=[], yticks=[], box_aspect=1)
    flat.spines[:].set(visible=True, color=RULE)
    names = [text(label) for label in classes.labels]
    if len(names) <= 10 and max(map(len, names)) <= 2:
        for label in np.unique(y):
            x, height = np.median(points[y == label], axis=0)
            mark = flat.text(x, height, text(label), ha="center", va="center", **chip(classes.colour(label)))
            mark.get_bbox_patch().set(edgecolor="white", linewidth=1.2)  # type: ignore[union-attr]

    solid = figure.add_subplot(1, 2, 2, projection="3d")
    classes.scatter(solid, cloud, y, s=7, depthshade=False)
    solid.set(title="Three dimensions", xticks=[], yticks=[], zticks=[])
    solid.set(**dict(zip(("xlim", "ylim", "zlim"), np.quantile(cloud, [0.01, 0.99], axis=0).T, strict=True)))
    key(figure, classes.entries(), "class")
    return figure


def _embed(X: np.ndarray, dimensions: int, seed: int) -> np.ndarray:
    start = "pca" if X.shape[1] >= dimensions else "random"
    perplexity = min(30, (len(X) - 1) / 3)
    tsne = TSNE(dimensions, perplexity=perplexity, init=start, max_iter=500, angle=0.7, random_state=seed)
    with threadpool_limits(1, "openmp"):  # its many short loops stall on a busy machine
        return tsne.fit_transform(X)
