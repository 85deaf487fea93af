"""The models of ``classic`` and ``neural`` on generated data, from tiny to large and from narrow to wide."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import torch
from sklearn.cluster import MiniBatchKMeans
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from benchmarks.classic import PlainLoop, intelex_svc
from benchmarks.timing import Ratio, best_time
from mlbench.models.bayes import GaussianBayes
from mlbench.models.cnn import CNN
from mlbench.models.cnn_fast import FastCNN
from mlbench.models.forest import RandomForest
from mlbench.models.kmeans import KMeansClassifier
from mlbench.models.mlp import MLP
from mlbench.models.sigmoid import SigmoidNetwork
from mlbench.models.svm import KernelSVM
from mlbench.models.tree import DecisionTree

# Rows, features, classes, and the share of labels drawn at random.
Shape = tuple[int, int, int, float]
TINY, TALL, NOISY, NOISY_WIDE, WIDEST, MANY = SHAPES = [
    (100, 16, 2, 0.0),
    (600_000, 2, 2, 0.0),
    (10_000, 16, 2, 0.6),
    (3_000, 784, 2, 0.6),
    (500, 5_000, 2, 0.0),
    (5_000, 16, 1_000, 0.0),
]
# Where the peer would take minutes, a smaller case of the same kind.
SMALLER = {("bayes", WIDEST): (500, 2_000, 2, 0.0), ("svm", TALL): (200_000, 2, 2, 0.0)}
PATIENCE = 0.5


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


def learn_one(model: Any, X: np.ndarray, y: np.ndarray) -> None:
    """Learn a row and be ready to predict. QDA can do that only by fitting again."""
    if not hasattr(model, "partial_fit"):
        model.fit(X, y)
    elif hasattr(model.partial_fit(X[:1], y[:1]), "catch_up"):
        model.catch_up()


def race(title: str, work: Callable[[Any], Any], ours: Any, peer_name: str, peer: Any) -> Ratio:
    with warnings.catch_warnings(action="ignore"):
        mine, theirs = (best_time(partial(work, model), 20, PATIENCE)[0] for model in (ours, peer))
    return Ratio(title, mine, peer_name, theirs, None)


def measure(name: str, shape: Shape) -> Iterator[Ratio]:
    X, y = generate(*shape)
    contest = rivals(name, shape)
    test = X[: 1_000 if shape[2] > 100 else 100_000]
    tasks: dict[str, Callable[[Any], Any]] = {
        "fit": lambda model: model.fit(X, y),
        "predict": lambda model: model.predict(test),
        "predict one row": lambda model: model.predict(X[:1]),
    }
    if hasattr(contest[0], "partial_fit"):
        tasks["learn one row"] = lambda model: learn_one(model, X, y)
    title = f"{name}, {shape[0]:,} × {shape[1]:,}, {shape[2]:,} classes{', noisy' if shape[3] else ''}"
    for task, work in tasks.items():
        yield race(f"{title}, {task}", work, *contest)


class PlainCNN:
    """The layers of ``cnn`` or ``cnn_fast`` as torch.nn modules, untrained, to time their predictions."""

    def __init__(self, name: str) -> None:
        if name == "cnn":
            layers = [nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)]
            layers += [nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Linear(128, 10)]
        else:
            layers = [nn.Conv2d(1, 32, 5, 2, bias=False), nn.BatchNorm2d(32), nn.ReLU()]
            layers += [nn.Conv2d(32, 32, 3, bias=False), nn.MaxPool2d(2), nn.BatchNorm2d(32), nn.ReLU()]
            layers += [nn.Conv2d(32, 128, 3, bias=False), nn.BatchNorm2d(128), nn.ReLU()]
            layers += [nn.Flatten(), nn.Linear(1152, 10)]
        self.layers = nn.Sequential(*layers).eval()

    def predict(self, X: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            images = (torch.from_numpy(X).view(-1, 1, 28, 28) - 0.5) / 0.25
            return torch.cat([self.layers(batch).argmax(1) for batch in images.split(128)]).numpy()


def convolutions() -> Iterator[Ratio]:
    X, y = generate(1_000, 784, 10, 0)
    for name, network in (("cnn", CNN), ("cnn_fast", FastCNN)):
        ours = network((28, 28), epochs=1, min_steps=0, random_state=0).fit(X[:100], y[:100])
        for task, rows in (("predict", X), ("predict one row", X[:1])):
            title = f"{name}, 1,000 × 784, 10 classes, {task}"
            yield race(title, methodcaller("predict", rows), ours, "torch.nn", PlainCNN(name))


def run() -> Iterator[Ratio]:
    for name in ("bayes", "svm", "sigmoid", "kmeans", "tree", "forest"):
        for shape in SHAPES:
            yield from measure(name, SMALLER.get((name, shape), shape))
    yield from measure("svm", (6_000, 100, 2, 0.6))  # noisy, and too many rows to solve whole
    for shape in (TINY, NOISY, NOISY_WIDE, MANY):
        yield from measure("mlp", shape)
    yield from convolutions()
