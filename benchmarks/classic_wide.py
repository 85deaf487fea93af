"""The models of ``classic`` and ``neural`` on generated data, tall, wide, noisy and with many classes."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.classic import PlainLoop, intelex_svc
from benchmarks.timing import Ratio, best_time
from mlbench.models.bayes import GaussianBayes
from mlbench.models.forest import RandomForest
from mlbench.models.kmeans import KMeansClassifier
from mlbench.models.mlp import MLP
from mlbench.models.sigmoid import SigmoidNetwork
from mlbench.models.svm import KernelSVM
from mlbench.models.tree import DecisionTree

# Rows, features, classes, and the share of labels drawn at random.
Shape = tuple[int, int, int, float]
TALL, NOISY, NOISY_WIDE, WIDEST, MANY = SHAPES = [
    (600_000, 2, 2, 0.0),
    (10_000, 16, 2, 0.6),
    (3_000, 784, 2, 0.6),
    (500, 5_000, 2, 0.0),
    (5_000, 16, 1_000, 0.0),
]
# Where the peer would take minutes, a smaller case of the same kind.
SMALLER = {("bayes", WIDEST): (500, 2_000, 2, 0.0), ("svm", TALL): (200_000, 2, 2, 0.0)}
PATIENCE = 0.5
SHORTEST = 1e-3  # seconds; quicker calls are not reported


def generate(rows: int, features: int, classes: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian cloud for each class, about six deviations from the next."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(classes, features))
    centres *= 6 / np.linalg.norm(centres[0] - centres[1])
    y = random.permutation(rows) % classes
    X = centres[y] + random.normal(size=(rows, features))
    y = np.where(random.random(rows) < noise, random.integers(classes, size=rows), y)
    return ((X - X.min()) / np.ptp(X)).astype(np.float32), y


def rivals(name: str, shape: Shape) -> tuple[Any, str, Any]:
    """Our model, and the name and model of the fastest peer that takes this shape."""
    rows, features, classes, _ = shape
    if name == "bayes":
        few = {"solver": "eigen", "shrinkage": 0.5} if rows // classes <= features else {"reg_param": 0.01}
        return GaussianBayes(), "scikit-learn QDA", QuadraticDiscriminantAnalysis(**few)
    if name == "svm":
        # intelex pays a fixed cost for each pair of classes, which libsvm does not.
        small = rows // classes <= 100
        return KernelSVM(), *(
            ("scikit-learn", SVC(C=10)) if small else ("scikit-learn-intelex", intelex_svc())
        )
    if name == "sigmoid":
        return SigmoidNetwork(epochs=1, bounds=(0, 1)), "per-sample loop", PlainLoop(epochs=1)
    if name == "mlp":  # one pass on both sides, in the same batches
        peer = MLPClassifier((1024,), batch_size=min(rows, 256), max_iter=1, random_state=0)
        return MLP(epochs=1, min_steps=0, random_state=0), "MLPClassifier", peer
    ours, peer = {
        "kmeans": (KMeansClassifier(), MiniBatchKMeans(50, batch_size=4096, n_init=5, random_state=0)),
        "tree": (DecisionTree(), DecisionTreeClassifier(random_state=0)),
        "forest": (RandomForest(10), RandomForestClassifier(10, random_state=0, n_jobs=-1)),
    }[name]
    return ours, "scikit-learn", peer


def race(title: str, work: Callable[[Any], Any], ours: Any, peer_name: str, peer: Any) -> Ratio:
    with warnings.catch_warnings(action="ignore"):
        mine, theirs = (best_time(partial(work, model), 20, PATIENCE)[0] for model in (ours, peer))
    return Ratio(title, mine, peer_name, theirs, None)


def measure(name: str, shape: Shape) -> Iterator[Ratio]:
    X, y = generate(*shape)
    contest = rivals(name, shape)
    test = X[: 1_000 if shape[2] > 100 else 100_000]
    title = f"{name}, {shape[0]:,} × {shape[1]:,}, {shape[2]:,} classes{', noisy' if shape[3] else ''}"
    for ratio in (
        race(f"{title}, fit", lambda model: model.fit(X, y), *contest),
        race(f"{title}, predict", lambda model: model.predict(test), *contest),
    ):
        if max(ratio.ours, ratio.peer) >= SHORTEST:
            yield ratio


def run() -> Iterator[Ratio]:
    for name in ("bayes", "svm", "sigmoid", "kmeans", "tree", "forest"):
        for shape in SHAPES:
            if not (name == "svm" and shape in (NOISY, NOISY_WIDE)):  # svm_noisy has those
                yield from measure(name, SMALLER.get((name, shape), shape))
    for shape in (NOISY, NOISY_WIDE, MANY):
        yield from measure("mlp", shape)
