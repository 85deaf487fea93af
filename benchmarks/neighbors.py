"""Nearest neighbour beside faiss and scikit-learn-intelex."""

from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np
from sklearnex.neighbors import KNeighborsClassifier

from benchmarks.artmap import BYTES, PEER_TEST_ROWS, RHO, fit_and_predict
from benchmarks.timing import Ratio, best_time, data
from mlbench import FuzzyARTMAP, NearestNeighbor


class Faiss:
    """An exact flat index as a one-neighbour classifier."""

    def __init__(self, metric: str) -> None:
        self.metric = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1}[metric]

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Faiss":
        self.index = faiss.IndexFlat(X.shape[1], self.metric)
        self.labels = np.empty(len(y) + 100, y.dtype)  # with room for the rows that a benchmark adds
        return self.partial_fit(X, y)

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> "Faiss":
        self.labels[self.index.ntotal :][: len(y)] = y
        self.index.add(X)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.labels[self.index.search(X, 1)[1][:, 0]]


def run() -> Iterator[Ratio]:
    for name, title, share in (("mnist", "MNIST", 1), ("fashion_mnist", "Fashion-MNIST", 0.5)):
        rows = data(name)
        floats, test = rows.X_train.astype(np.float32), rows.X_test.astype(np.float32)  # the peers' fastest
        peers: list[tuple[str, str, Any, float]] = [
            ("manhattan", "faiss", Faiss("manhattan"), 50),
            ("euclidean", "scikit-learn-intelex", KNeighborsClassifier(1, algorithm="brute", n_jobs=-1), 4),
            ("euclidean", "faiss", Faiss("euclidean"), 4),
        ]
        for metric, peer_name, peer, target in peers:
            fit, predict = fit_and_predict(NearestNeighbor(metric), rows.X_train, rows.y_train, rows.X_test)
            some = test[:PEER_TEST_ROWS] if metric == "manhattan" else test
            peer_fit, peer_predict = fit_and_predict(peer, floats, rows.y_train, some)
            theirs = peer_fit + peer_predict * len(test) / len(some)
            note = f"faiss timed on {len(some):,} of {len(test):,} rows" if len(some) < len(test) else ""
            yield Ratio(
                f"nn_{metric}, {title}, fit and predict",
                fit + predict,
                peer_name,
                theirs,
                target * share,
                note,
            )
        centres = FuzzyARTMAP(RHO, metric="euclidean", bounds=BYTES).fit(rows.X_train, rows.y_train)
        seconds, _ = best_time(lambda: centres.predict(rows.X_test), 5)  # noqa: B023
        yield Ratio(f"artmap_euclidean, {title}, predict", seconds, "nn_euclidean", predict, 1)
