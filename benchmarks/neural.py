"""The MLP beside scikit-learn's, the quick image models beside the CNN, and both on a busy machine."""

import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.timing import Ratio, Score, best_time, data
from mlbench.config.compose import compose_case
from mlbench.models.cnn_dan import AttributionCNN
from mlbench.runner.build import build
from mlbench.schema import Dataset

MLP_GOAL = 0.98
MOST_PEER_EPOCHS = 20


def configured(name: str, dataset: str, *overrides: str) -> Any:
    """The model that ``mlbench run model=NAME dataset=DATASET OVERRIDES`` would fit, with its features."""
    case, _ = compose_case([f"model={name}", f"dataset={dataset}", *overrides])
    rows = data(dataset)
    offered = {"random_state": 0, "bounds": rows.bounds, "image_shape": rows.image_shape}
    model = build(case.model, **offered)
    return make_pipeline(build(case.features, **offered), model) if case.features else model


def fitted(model: Any, rows: Dataset) -> tuple[float, float]:
    """Seconds to fit, and test accuracy."""
    seconds, _ = best_time(lambda: model.fit(rows.X_train, rows.y_train))
    return seconds, model.score(rows.X_test, rows.y_test)


def peer_time_to(goal: float, rows: Dataset) -> tuple[float, float, int]:
    """MLPClassifier's seconds, accuracy and epochs when it first reaches ``goal``, or else at its best.

    It gets float32 rows, its fastest, and is stopped with hindsight. Scaling and scoring are not timed.
    """
    train, test = (np.asarray(X, np.float32) / 255 for X in (rows.X_train, rows.X_test))
    peer = MLPClassifier((1024,), random_state=np.random.RandomState(0))
    classes, seconds, history = np.unique(rows.y_train), 0.0, []
    for epoch in range(1, MOST_PEER_EPOCHS + 1):
        start = time.perf_counter()
        peer.partial_fit(train, rows.y_train, classes=classes)
        seconds += time.perf_counter() - start
        history.append((seconds, peer.score(test, rows.y_test), epoch))
        if history[-1][1] >= goal:
            break
    return max(history, key=lambda point: point[1])


def mlp(dataset: str) -> Ratio:
    rows, model = data(dataset), configured("mlp", dataset)
    ours, accuracy = fitted(model, rows)
    peer, peer_accuracy, epochs = peer_time_to(min(accuracy, MLP_GOAL), rows)
    note = f"{accuracy:.2%} in {model.details_['precision']}; the peer {peer_accuracy:.2%} at epoch {epochs}"
    return Ratio(f"mlp fit, {dataset}", ours, "MLPClassifier", peer, 2, note)


def against_cnn() -> Iterator[Ratio]:
    """Every epoch of the CNN is the same work, so one real epoch is timed, as an attribution network's."""
    rows, epochs = data("mnist"), configured("cnn", "mnist").epochs
    brief: AttributionCNN = configured("cnn_dan", "mnist", "model.epochs=1").fit(rows.X_train, rows.y_train)
    cnn, peer = brief.details_["cnn_seconds"] * epochs, f"cnn (1 epoch × {epochs})"
    yield Ratio("cnn_dan attribution part, mnist", brief.details_["attribution_seconds"], peer, cnn, 1)
    for name, overrides, target in [
        ("cnn_fast", [], 40),
        ("cnn_fast", ["model.precision=float32"], None),
        ("artmap_gradient", [], 200),
        ("artmap_gradient_voting", [], None),
    ]:
        model = configured(name, "mnist", *overrides)
        seconds, accuracy = fitted(model, rows)
        precision = f" in {model.details_['precision']}" if name == "cnn_fast" else ""
        yield Ratio(f"{name} fit{precision}, mnist", seconds, peer, cnn, target, f"{accuracy:.2%}")
    parts = configured("cnn_dan", "mnist", "model.backbone=cnn_fast").fit(rows.X_train, rows.y_train).details_
    name = "cnn_dan attribution part on cnn_fast, mnist"
    yield Ratio(name, parts["attribution_seconds"], "its backbone", parts["cnn_seconds"], 1)


def beside_a_busy_process(name: str) -> Score:
    rows, model = data("mnist"), configured(name, "mnist")
    idle, _ = fitted(model, rows)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            busy, _ = fitted(model, rows)
        finally:
            other.kill()
    title = f"{name} fit beside one busy process, as a multiple of its idle time"
    return Score(title, busy / idle, 2, at_most=True, note=f"{busy:.2f} s against {idle:.2f} s")


def run() -> Iterator[Ratio | Score]:
    configured("mlp", "mnist", "model.min_steps=0").fit([[0], [1]], [0, 1])  # torch.optim's late imports
    yield mlp("mnist")
    yield mlp("fashion_mnist")
    yield from against_cnn()
    yield from map(beside_a_busy_process, ("mlp", "cnn_fast"))
