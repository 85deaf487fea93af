"""Fuzzy ARTMAP and nearest neighbour on generated data, from narrow to wide."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import neighbors

from benchmarks.artmap import Artlib, complement_coded
from benchmarks.neighbors import Faiss, KNeighborsClassifier
from benchmarks.timing import Ratio, best_time
from mlbench import FuzzyARTMAP, NearestNeighbor

# Rows, features, classes, dtype, and whether it is uniform noise. artlib bounds the sizes that ARTMAP gets.
Shape = tuple[int, int, int, str, bool]
ARTMAP_SHAPES: list[tuple[Shape, tuple[float, ...]]] = [
    ((200_000, 2, 2, "float64", False), (0.5,)),
    ((6_000, 16, 1_000, "float32", False), (0.5,)),
    ((1_500, 784, 2, "uint8", False), (0.5, 1)),
    ((600, 5_000, 2, "float32", False), (0.5,)),
    ((1_500, 784, 2, "uint8", True), (0.9,)),
    ((8_000, 16, 2, "float64", True), (0.9,)),
]
NEIGHBOR_SHAPES: list[Shape] = [
    (600_000, 2, 2, "float64", False),
    (200_000, 16, 100, "float32", False),
    (50_000, 64, 2, "float32", True),
    (10_000, 784, 2, "uint8", True),
    (3_000, 5_000, 2, "float32", False),
]
TEST_ROWS = 1_000


def generate(rows: int, features: int, classes: int, dtype: str, noise: bool) -> tuple[np.ndarray, ...]:
    """Training rows, labels and test rows: noise, or eight hidden factors whose direction is the class."""
    rng = np.random.default_rng(0)
    total = rows + min(rows, TEST_ROWS)
    X, y = rng.random((total, features), np.float32), rng.integers(classes, size=total)
    if not noise:
        factors = min(features, 8)
        hidden, anchors = rng.normal(size=(total, factors)), rng.normal(size=(classes, factors))
        y = np.concatenate([(part @ anchors.T).argmax(axis=1) for part in np.array_split(hidden, 50)])
        X = hidden @ rng.normal(size=(factors, features)) + (X if features > factors else 0)
        X = (X - X.min()) / np.ptp(X)
    X = (X * 255 if dtype == "uint8" else X).astype(dtype)
    return X[:rows], y[:rows], X[rows:]


def describe(shape: Shape) -> str:
    rows, features, classes, dtype, noise = shape
    return f"{rows:,} × {features:,} {dtype}, {'noise' if noise else f'{classes:,} classes'}"


def timings(model: Any, X: np.ndarray, y: np.ndarray, test: np.ndarray) -> dict[str, float]:
    tasks: dict[str, Callable[[], Any]] = {
        # A flat index does no work until it predicts.
        "fit and predict": lambda: model.fit(X, y).predict(test),
        "predict one row": partial(model.predict, test[:1]),
        # A peer without partial_fit learns a row by fitting again.
        "learn one row": partial(model.partial_fit, test[:1], y[:1])
        if hasattr(model, "partial_fit")
        else partial(model.fit, X, y),
    }
    return {task: best_time(work, patience=0.3)[0] for task, work in tasks.items()}


def artmap(shape: Shape, rho: float) -> Iterator[Ratio]:
    X, y, test = generate(*shape)
    top, noise = 255 if shape[3] == "uint8" else 1, shape[4]
    model, title = FuzzyARTMAP(rho, bounds=(0, top)), f"artmap ρ={rho}, {describe(shape)}"
    ours = timings(model, X, y, test)
    coded, coded_test = (complement_coded(rows.astype(float), top) for rows in (X, test))
    theirs = timings(Artlib(float(rho), 1e-3, 1.0), coded, y, coded_test)
    for task, seconds in ours.items():
        yield Ratio(
            f"{title}, {task}", seconds, "artlib", theirs[task], 20 if noise and "one" not in task else 1
        )


def nearest(shape: Shape, metric: str) -> Iterator[Ratio]:
    X, y, test = generate(*shape)
    peers: dict[str, Any] = {"faiss": Faiss(metric)}
    if metric == "euclidean":
        peers["scikit-learn-intelex"] = KNeighborsClassifier(1, n_jobs=-1)
    if shape[1] <= 16 and not shape[4]:
        peers["scikit-learn k-d tree"] = neighbors.KNeighborsClassifier(1, algorithm="kd_tree", metric=metric)
    ours = timings(NearestNeighbor(metric), X, y, test)
    theirs = {
        name: timings(peer, X.astype(np.float32), y, test.astype(np.float32)) for name, peer in peers.items()
    }
    for task, seconds in ours.items():
        fastest = min(theirs, key=lambda name: theirs[name][task])
        yield Ratio(f"nn_{metric}, {describe(shape)}, {task}", seconds, fastest, theirs[fastest][task], 1)


def run() -> Iterator[Ratio]:
    for shape, rhos in ARTMAP_SHAPES:
        for rho in rhos:
            yield from artmap(shape, rho)
    for shape in NEIGHBOR_SHAPES:
        for metric in ("euclidean", "manhattan"):
            yield from nearest(shape, metric)
