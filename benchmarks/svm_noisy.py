"""The SVM beside scikit-learn-intelex on noisy two-class data, generated and real."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from benchmarks.classic import intelex_svc
from benchmarks.classic_wide import generate
from benchmarks.timing import Ratio, best_time, outside
from mlbench.models.svm import KernelSVM

SHAPES = [(10_000, 16), (6_000, 100), (3_000, 784)]
TABLES = ["banana", "phoneme", "magic"]


def race(title: str, X: np.ndarray, y: np.ndarray) -> Ratio:
    ours, peer = KernelSVM(), intelex_svc()
    our_seconds, _ = best_time(lambda: ours.fit(X, y))
    peer_seconds, _ = best_time(lambda: peer.fit(X, y))
    unseen = (X[:2000] + X[-2000:]) / 2
    note = f"they agree on {np.mean(ours.predict(unseen) == peer.predict(unseen)):.2%}"
    name = f"svm fit, {title}, {X.shape[0]:,} × {X.shape[1]:,}"
    return Ratio(name, our_seconds, "scikit-learn-intelex", peer_seconds, 2, note)


def run() -> Iterator[Ratio]:
    for shape in SHAPES:
        yield race("30% wrong labels", *generate(*shape, 2, 0.6))
    for name in TABLES:
        table = pd.read_csv(outside("suite") / f"{name}.csv")
        y = pd.factorize(table.pop("class"))[0]
        yield race(name, scale(table).astype(np.float32), y)
