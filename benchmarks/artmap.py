"""Fuzzy ARTMAP beside artlib's C++ backend, and beside itself on one thread and on floats."""

import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from artlib.optimized.backends.cpp.FuzzyARTMAP import FuzzyARTMAP as Artlib

from benchmarks.timing import Ratio, best_time, data
from mlbench import FuzzyARTMAP, _core

RHO = 0.905
BYTES = (0, 255)
# artlib answers each row on its own, so its time for more rows is in proportion.
PEER_TEST_ROWS = 2000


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


def images(title: str, X: np.ndarray, y: np.ndarray, test: np.ndarray) -> Iterator[Ratio]:
    fit, predict = beside_artlib(f"{title}, 5,000 rows", RHO, X[:5000], y[:5000], test, 255, 300)
    yield from (fit, predict)
    both = fit_and_predict(FuzzyARTMAP(RHO, bounds=BYTES, n_jobs=2), X, y, test)
    one = fit_and_predict(FuzzyARTMAP(RHO, bounds=BYTES, n_jobs=1), X, y, test)
    yield Ratio(f"{title}, 60,000 rows, fit", both[0], "artlib on 5,000", fit.peer, 25, "the aim is 60×")
    for task, ours, alone in zip(("fit", "predict"), both, one, strict=True):
        yield Ratio(f"{title}, 60,000 rows, {task} on two threads", ours, "one thread", alone, 1.5)


def other_forms(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> Iterator[Ratio]:
    rng = np.random.default_rng(0)
    columns = rng.permutation(X.shape[1])
    forms = {
        "divided by 255": (lambda rows: rows / 255, None, 1 / 4),
        "as floats with noise": (lambda rows: rows / 255 + rng.normal(0, 0.01, rows.shape), (0, 1), 1 / 4),
        "with shuffled columns": (lambda rows: rows.take(columns, axis=1), BYTES, None),
    }
    model = FuzzyARTMAP(RHO, bounds=BYTES)
    plain = fit_and_predict(model, X, y, test)
    for name, (form, bounds, target) in forms.items():
        seconds = fit_and_predict(FuzzyARTMAP(RHO, bounds=bounds), form(X), y, form(test))
        for task, ours, on_bytes in zip(("fit", "predict"), seconds, plain, strict=True):
            yield Ratio(f"MNIST {name}, {task}", ours, "the bytes", on_bytes, target)

    best = _core.simd()
    for level in _core.simd_levels()[:-1]:
        _core.use_simd(level)
        seconds = fit_and_predict(FuzzyARTMAP(RHO, bounds=BYTES), X, y, test)
        _core.use_simd(best)
        for task, ours, slower in zip(("fit", "predict"), plain, seconds, strict=True):
            yield Ratio(f"MNIST on {best} kernels, {task}", ours, f"{level} kernels", slower, None)

    rows = range(1000)
    seconds, _ = best_time(lambda: [model.predict(test[i : i + 1]) for i in rows], 1)
    yield Ratio("MNIST, predict one row", seconds / len(rows), "budget", 2e-4, 1)
    labels = data("mnist").y_test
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
    for name, title in (("mnist", "MNIST"), ("fashion_mnist", "Fashion-MNIST")):
        rows = data(name)
        yield from images(title, rows.X_train, rows.y_train, rows.X_test)
    letter, circle = data("letter"), data("circle_in_square", "dataset.train_size=100000")
    yield from beside_artlib(
        "Letter as floats", 0.9001, letter.X_train / 15, letter.y_train, letter.X_test / 15, 1, 50
    )
    yield from beside_artlib(
        "Circle, 100,000 rows", 0.95, circle.X_train, circle.y_train, circle.X_test, 1, 50
    )
    rows = data("mnist")
    yield from other_forms(rows.X_train, rows.y_train, rows.X_test)
    yield interrupted(rows.X_train, rows.y_train)
