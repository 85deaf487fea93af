"""Fuzzy ARTMAP beside artlib's C++ backend, and beside itself on floats, after drift and under load."""

import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from artlib.optimized.backends.cpp.FuzzyART import FuzzyART as ArtlibClusterer
from artlib.optimized.backends.cpp.FuzzyARTMAP import FuzzyARTMAP as Artlib
from sklearn.datasets import make_classification

from benchmarks.timing import Ratio, best_time, data
from mlbench import FuzzyART, FuzzyARTMAP, NearestNeighbor

RHO = 0.905
BYTES = (0, 255)
# artlib answers each row on its own, so its time for more rows is in proportion.
PEER_TEST_ROWS = 500


def complement_coded(X: np.ndarray, top: float) -> np.ndarray:
    """artlib's input, made off the clock."""
    return np.hstack([X / top, 1 - X / top])


def fit_and_predict(model: Any, X: np.ndarray, y: np.ndarray, test: np.ndarray) -> tuple[float, float]:
    return best_time(lambda: model.fit(X, y), 5)[0], best_time(lambda: model.predict(test), 5)[0]


def beside_artlib(
    title: str, rho: float, X: np.ndarray, y: np.ndarray, test: np.ndarray, top: float, target: float
) -> list[Ratio]:
    y = np.unique(y, return_inverse=True)[1]
    model, peer = FuzzyARTMAP(rho, bounds=(0, top)), Artlib(rho, 1e-3, 1.0)
    fit, predict = fit_and_predict(model, X, y, test)
    some = test[:PEER_TEST_ROWS] if X.shape[1] > 100 else test
    peer_fit, peer_predict = fit_and_predict(peer, complement_coded(X, top), y, complement_coded(some, top))
    same = np.array_equal(model.row_categories_, peer.module_a.labels_)
    boxes = f"{model.n_categories_:,} categories; " + (
        "each row's is artlib's"
        if same
        else f"artlib, whose rounding decides ties, has {peer.module_a.n_clusters:,}"
    )
    scaled = f"artlib timed on {len(some):,} of {len(test):,} rows" if len(some) < len(test) else ""
    return [
        Ratio(f"{title}, fit", fit, "artlib", peer_fit, target, boxes),
        Ratio(f"{title}, predict", predict, "artlib", peer_predict * len(test) / len(some), target, scaled),
    ]


def images(name: str, title: str, target: float) -> Iterator[Ratio]:
    rows = data(name)
    X, y, test = rows.X_train, rows.y_train, rows.X_test
    fit, predict = beside_artlib(f"{title}, 5,000 rows", RHO, X[:5000], y[:5000], test, 255, 300)
    yield from (fit, predict)
    both = fit_and_predict(FuzzyARTMAP(RHO, bounds=BYTES, n_jobs=2), X, y, test)
    one = fit_and_predict(FuzzyARTMAP(RHO, bounds=BYTES, n_jobs=1), X, y, test)
    yield Ratio(f"{title}, 60,000 rows, fit", both[0], "artlib on 5,000", fit.peer, target)
    for task, ours, alone in zip(("fit", "predict"), both, one, strict=True):
        yield Ratio(f"{title}, 60,000 rows, {task} on two threads", ours, "one thread", alone, 1.8)


def clustering(X: np.ndarray) -> Ratio:
    model, peer, coded = (
        FuzzyART(RHO, bounds=BYTES),
        ArtlibClusterer(RHO, 1e-3, 1.0),
        complement_coded(X, 255),
    )
    ours, theirs = best_time(lambda: model.fit(X), 5)[0], best_time(lambda: peer.fit(coded))[0]
    same = np.mean(model.labels_ == peer.labels_)
    note = f"{model.n_clusters_:,} clusters; {same:.2%} of rows have artlib's"
    return Ratio(f"FuzzyART, MNIST, {len(X):,} rows, fit", ours, "artlib", theirs, 300, note)


def noisy_table() -> Iterator[Ratio]:
    """Twenty features and noisy labels, which give about one category for two rows."""
    X, y = make_classification(201_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    yield from beside_artlib("Noisy table, 5,000 rows", 0.9, X[:5000], y[:5000], X[-1000:], 1, 50)
    model = FuzzyARTMAP(bounds=(0, 1), n_jobs=1)
    seconds, _ = best_time(lambda: model.fit(X[:200_000], y[:200_000]), 2)
    note = f"{model.n_categories_:,} categories"
    yield Ratio("Noisy table, 200,000 rows, fit on one thread", seconds, "budget", 4, 1, note)


def drift(model: Any) -> Ratio:
    """Predicting after 100,000 rows and 25,000 shifted ones, beside the same model with a fresh index."""
    X, y = make_classification(130_000, 8, n_informative=6, random_state=0)
    X[100_000:] += 20
    model.fit(X[:100_000], y[:100_000])
    for rows in np.split(np.arange(100_000, 125_000), 250):
        model.partial_fit(X[rows], y[rows])
    reloaded = pickle.loads(pickle.dumps(model))
    ours, fresh = (best_time(partial(each.predict, X[125_000:]), 5)[0] for each in (model, reloaded))
    return Ratio(f"{type(model).__name__} after drift, predict", ours, "the model reloaded", fresh, 1 / 2)


def beside_a_busy_process(X: np.ndarray, y: np.ndarray) -> Ratio:
    """Totals of several fits, since the best of them could be one that the scheduler happened to favour."""

    def five_fits() -> float:
        return sum(best_time(lambda: FuzzyARTMAP(RHO, bounds=BYTES).fit(X, y), 1)[0] for _ in range(5))

    idle = five_fits()
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as busy:
        try:
            seconds = five_fits()
        finally:
            busy.kill()
    return Ratio("MNIST, five fits beside a busy process", seconds, "an idle machine", idle, 1 / 2)


def other_calls(X: np.ndarray, y: np.ndarray, test: np.ndarray, labels: np.ndarray) -> Iterator[Ratio]:
    model, rng = FuzzyARTMAP(RHO, bounds=BYTES), np.random.default_rng(0)
    on_bytes = fit_and_predict(model, X, y, test)
    floats, test_floats = (rows / 255 + rng.normal(0, 0.01, rows.shape) for rows in (X, test))
    on_floats = fit_and_predict(FuzzyARTMAP(RHO, bounds=(0, 1)), floats, y, test_floats)
    for task, ours, theirs in zip(("fit", "predict"), on_floats, on_bytes, strict=True):
        yield Ratio(f"MNIST as floats with noise, {task}", ours, "the bytes", theirs, 1 / 4)

    seconds, _ = best_time(lambda: model.predict_proba(test))
    yield Ratio("MNIST, predict_proba", seconds, "predict", on_bytes[1], None)
    rows = range(1000)
    seconds, _ = best_time(lambda: model.explain(test[: len(rows)]))
    yield Ratio("MNIST, explain 1,000 rows", seconds, "budget", 0.2, 1)
    seconds, _ = best_time(lambda: [model.predict(test[i : i + 1]) for i in rows], 1)
    yield Ratio("MNIST, predict one row", seconds / len(rows), "budget", 2e-4, 1)
    seconds, _ = best_time(lambda: [model.partial_fit(test[i : i + 1], labels[i : i + 1]) for i in rows], 1)
    yield Ratio("MNIST, learn one more row", seconds / len(rows), "budget", 2e-4, 1)


def interrupted(X: np.ndarray, y: np.ndarray) -> Ratio:
    """From the signal to the end of a fit that would take minutes."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    sent = time.perf_counter() + 2
    signal.setitimer(signal.ITIMER_REAL, 2)
    with suppress(KeyboardInterrupt):
        FuzzyARTMAP(0.5, metric="mean", epochs=1000).fit(X, np.random.default_rng(0).permutation(y))
    return Ratio("MNIST with random labels, stopping at Ctrl-C", time.perf_counter() - sent, "budget", 1, 1)


def run() -> Iterator[Ratio]:
    yield from images("mnist", "MNIST", 120)
    yield from images("fashion_mnist", "Fashion-MNIST", 60)
    letter, circle = data("letter"), data("circle_in_square", "dataset.train_size=100000")
    yield from beside_artlib(
        "Letter as floats", 0.9001, letter.X_train / 15, letter.y_train, letter.X_test / 15, 1, 50
    )
    yield from beside_artlib(
        "Circle, 100,000 rows", 0.95, circle.X_train, circle.y_train, circle.X_test, 1, 50
    )
    yield from noisy_table()
    yield from (drift(FuzzyARTMAP(0.95)), drift(NearestNeighbor()))
    rows = data("mnist")
    yield clustering(rows.X_train[:5000])
    yield from other_calls(rows.X_train, rows.y_train, rows.X_test, rows.y_test)
    yield beside_a_busy_process(rows.X_train, rows.y_train)
    yield interrupted(rows.X_train, rows.y_train)
