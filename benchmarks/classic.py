"""Bayes, the SVM, the sigmoid network, k-means, the tree and the forest, each beside its peer."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.timing import Ratio, best_time, data
from mlbench.models.bayes import GaussianBayes
from mlbench.models.forest import RandomForest
from mlbench.models.kmeans import KMeansClassifier
from mlbench.models.sigmoid import SigmoidNetwork
from mlbench.models.svm import KernelSVM
from mlbench.models.tree import DecisionTree
from mlbench.schema import Dataset


class PlainLoop:
    """The sigmoid network's equations, one sample at a time."""

    def __init__(self, epochs: int) -> None:
        self.epochs = epochs

    def fit(self, X: np.ndarray, y: np.ndarray) -> "PlainLoop":
        self.random = np.random.default_rng(0)
        self.targets = np.eye(int(y.max()) + 1, dtype=np.float32)
        self.weights = self.random.normal(0, 0.01, (len(self.targets), 1 + X.shape[1])).astype(np.float32)
        inputs = self._inputs(X)
        for _ in range(self.epochs):
            self._descend(inputs, y, self.random.permutation(len(X)))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self._inputs(X) @ self.weights.T).argmax(axis=1)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([np.ones((len(X), 1), np.float32), X], dtype=np.float32)

    def _descend(self, inputs: np.ndarray, y: np.ndarray, order: np.ndarray) -> None:
        for i in order:
            out = 1 / (1 + np.exp(-(self.weights @ inputs[i]).clip(-80, 80)))
            self.weights -= np.outer(0.1 * (out - self.targets[y[i]]) * out * (1 - out), inputs[i])


def intelex_svc(C: float = 10) -> Any:
    from sklearnex.svm import SVC

    return SVC(C=C)


def beside(
    name: str, ours: Any, peer_name: str, peer: Any, rows: Dataset, targets: tuple[float | None, float | None]
) -> Iterator[Ratio]:
    """Fit and predict on bytes. A peer that is faster on float32 gets that, made off the clock."""
    train, test = rows.X_train, rows.X_test
    if not isinstance(peer, DecisionTreeClassifier | RandomForestClassifier):
        train, test = (np.asarray(X, np.float32) / np.float32(255) for X in (train, test))
    our_fit, _ = best_time(lambda: ours.fit(rows.X_train, rows.y_train))
    our_predict, predicted = best_time(lambda: ours.predict(rows.X_test), 20, 1)
    with warnings.catch_warnings(action="ignore"):
        peer_fit, _ = best_time(lambda: peer.fit(train, rows.y_train))
        peer_predict, theirs = best_time(lambda: peer.predict(test), 20, 1)
    note = f"accuracy {np.mean(predicted == rows.y_test):.2%}"
    if not isinstance(peer, MiniBatchKMeans):
        note += f", the peer's {np.mean(theirs == rows.y_test):.2%}"
        note += f"; they agree on {np.mean(predicted == theirs):.2%}"
    yield Ratio(f"{name}, fit", our_fit, peer_name, peer_fit, targets[0], note)
    yield Ratio(f"{name}, predict", our_predict, peer_name, peer_predict, targets[1])


def run() -> Iterator[Ratio]:
    for name, title, share in (("mnist", "MNIST", 1), ("fashion_mnist", "Fashion-MNIST", 0.5)):
        rows = data(name)
        qda = QuadraticDiscriminantAnalysis(reg_param=0.05)
        yield from beside(
            f"bayes, {title}", GaussianBayes(), "scikit-learn QDA", qda, rows, (10 * share, share)
        )
        svc = intelex_svc()
        yield from beside(
            f"svm, {title}", KernelSVM(), "scikit-learn-intelex", svc, rows, (4 * share, 2 * share)
        )
        if share == 1:
            network = SigmoidNetwork(epochs=5, bounds=rows.bounds)
            yield from beside(
                f"sigmoid, 5 epochs, {title}", network, "per-sample loop", PlainLoop(5), rows, (2, None)
            )
            for label, ours, peer in [
                (
                    "kmeans",
                    KMeansClassifier(),
                    MiniBatchKMeans(50, batch_size=4096, n_init=5, random_state=0),
                ),
                ("tree", DecisionTree(), DecisionTreeClassifier(random_state=0)),
                ("forest of 30", RandomForest(30), RandomForestClassifier(30, random_state=0, n_jobs=-1)),
            ]:  # scikit-learn fits these for us too, so there is no target
                yield from beside(f"{label}, {title}", ours, "scikit-learn", peer, rows, (None, None))
