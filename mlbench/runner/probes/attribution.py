"""How good are the training rows that an attribution network retrieves?"""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import Pipeline

from mlbench.schema import Dataset

MOST_ROWS = 10_000  # asked of each side; drawn from the seed where there are more
BLOCK = 512


def probe(pipeline: Pipeline, data: Dataset, seed: int) -> dict[str, Any]:
    """Two shares of images, with how many were asked.

    ``self_retrieval``: training images that retrieve themselves, or an identical image. One that the CNN
    puts in the wrong class is a miss. ``nearest_1_percent``: test images whose retrieved image is among the
    nearest 1% (rounded up) of its class, by Euclidean distance in pixels.
    """
    model, random = pipeline[-1], np.random.default_rng(seed)
    train, test = (np.asarray(pipeline[:-1].transform(rows)) for rows in (data.X_train, data.X_test))
    if not np.array_equal(model.classes_[model.row_classes_], data.y_train):
        return {}  # the protocol showed other rows, or another order, so the model's row numbers are not ours
    own = train[random.permutation(len(train))[:MOST_ROWS]]
    queries = test[random.permutation(len(test))[:MOST_ROWS]]
    found = model.attribute(own)
    return {
        "self_retrieval": float(((found >= 0) & (train[found] == own).all(axis=1)).mean()),
        "self_retrieval_rows": len(own),
        "nearest_1_percent": share_among_nearest(
            train, model.row_classes_, queries, model.attribute(queries)
        ),
        "nearest_1_percent_rows": len(queries),
    }


def share_among_nearest(
    train: np.ndarray, classes: np.ndarray, queries: np.ndarray, found: np.ndarray
) -> float:
    """The share of queries for which under 1% of the found row's class is strictly nearer than that row."""
    hits = 0
    for place in np.unique(classes):
        members = np.flatnonzero(classes == place)
        images = train[members].astype(np.float64)
        asking = np.flatnonzero(np.isin(found, members))
        for start in range(0, len(asking), BLOCK):
            block = asking[start : start + BLOCK]
            distances = euclidean_distances(queries[block].astype(np.float64), images, squared=True)
            retrieved = distances[np.arange(len(block)), np.searchsorted(members, found[block])]
            hits += int(((distances < retrieved[:, None]).sum(axis=1) * 100 < len(members)).sum())
    return hits / len(queries)
