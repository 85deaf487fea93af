"""How much of the feature space two fits of one model label differently, given other seeds and row orders."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from mlbench.models.common.nodes import LEAF
from mlbench.models.common.wrappers import unwrap
from mlbench.schema import Dataset

STEPS = 40
MAX_FEATURES = 4
MAX_ROWS = 500
SAMPLED_POINTS = 20_000
# Pairs for the spread: 100 of single trees, 10 of forests of 100 trees.
PAIRS = 100


@dataclass(frozen=True)
class Twins:
    """Two fits, the share of grid points where they differ, and one such point (None if there is none)."""

    first: Any
    second: Any
    disagreement: float
    grid_points: int
    point: np.ndarray | None


def all_rows(pipeline: Pipeline, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The training and test rows together, as the pipeline's model receives them."""
    X = np.vstack([pipeline[:-1].transform(rows) for rows in (data.X_train, data.X_test)])
    return X, np.concatenate([data.y_train, data.y_test])


def twins(model: Any, X: np.ndarray, y: np.ndarray, seed: int) -> Twins:
    """Fit two copies of ``model``, and compare them on a grid of STEPS values across each feature's range.

    The point is the middle of the largest box of grid points on which they differ.
    """
    if X.shape[1] > MAX_FEATURES:
        raise ValueError(f"the grid takes at most {MAX_FEATURES} features, and the data has {X.shape[1]}")
    first, second = _fit_pair(model, X, y, seed, 0)
    axes = _axes(X)
    # Grid values between the same two thresholds of a feature get the same labels: one stands for them all.
    cells = [_cells(axis, feature, first, second) for feature, axis in enumerate(axes)]
    shape = [len(starts) for starts, _ in cells]
    places = np.indices(shape).reshape(len(shape), -1)
    middles = np.stack(
        [(starts + sizes // 2)[at] for (starts, sizes), at in zip(cells, places, strict=True)], 1
    )
    weights = np.prod([sizes[at] for (_, sizes), at in zip(cells, places, strict=True)], axis=0)
    points = np.take_along_axis(axes.T, middles, axis=0)
    differ = first.predict(points) != second.predict(points)
    point = points[np.argmax(weights * differ)] if differ.any() else None
    return Twins(first, second, float(weights[differ].sum() / weights.sum()), int(weights.sum()), point)


def spread_over_seeds(model: Any, X: np.ndarray, y: np.ndarray, seed: int, pairs: int) -> np.ndarray:
    """The disagreement of each of ``pairs`` pairs of fits, on one random sample of the grid's points."""
    steps = np.random.default_rng(seed).integers(STEPS, size=(SAMPLED_POINTS, X.shape[1]))
    points = np.take_along_axis(_axes(X).T, steps, axis=0)
    codes = np.unique(y, return_inverse=True)[1]
    fits = (_fit_pair(model, X, codes, seed, pair) for pair in range(pairs))
    return np.array([np.mean(first.predict(points) != second.predict(points)) for first, second in fits])


def disagreement(pipeline: Pipeline, data: Dataset, seed: int) -> dict[str, Any]:
    """The two-tree study for the pipeline's tree or forest; nothing past MAX_ROWS or MAX_FEATURES."""
    model = unwrap(pipeline["model"])
    if len(data.y_train) + len(data.y_test) > MAX_ROWS or model.n_features_in_ > MAX_FEATURES:
        return {}
    X, y = all_rows(pipeline, data)
    pair = twins(model, X, y, seed)
    fits = (pair.first, pair.second)
    shares = spread_over_seeds(model, X, y, seed, max(2, round(PAIRS / np.sqrt(len(model.roots_) - 1))))
    found: dict[str, Any] = {
        "disagreement": pair.disagreement,
        "disagreement_grid_points": pair.grid_points,
        "disagreement_train_accuracy": [float(fit.score(X, y)) for fit in fits],
        "disagreement_spread": {
            "pairs": len(shares),
            "mean": float(shares.mean()),
            "sd": float(shares.std(ddof=1)),
            "min": float(shares.min()),
            "max": float(shares.max()),
        },
    }
    if pair.point is not None:
        row = pair.point[None]
        found["divergent_point"] = {
            "values": pair.point.tolist(),
            "labels": [fit.predict(row).tolist()[0] for fit in fits],
        }
        if "features" not in pipeline.named_steps:
            found["divergent_point"]["features"] = pipeline["prepare"].get_feature_names_out().tolist()
        if hasattr(model, "explain"):
            found["divergent_point"]["paths"] = [
                [asdict(s) for s in fit.explain(row)[0].path] for fit in fits
            ]
    return found


disagreement.uses_all_rows = True  # type: ignore[attr-defined]


def _axes(X: np.ndarray) -> np.ndarray:
    """Shape (features, STEPS)."""
    return np.linspace(X.min(axis=0).astype(float), X.max(axis=0).astype(float), STEPS, axis=1)


def _cells(axis: np.ndarray, feature: int, *fits: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first step and the number of steps of each run of ``axis`` that no threshold divides."""
    origin, unit = fits[0].origin_[feature], fits[0].unit_[feature]
    thresholds = np.concatenate([f.threshold_[(f.feature_ == feature) & (f.left_ != LEAF)] for f in fits])
    runs = np.sort((thresholds - origin) / unit).searchsorted(((axis - origin) / unit).astype(np.float32))
    _, starts, sizes = np.unique(runs, return_index=True, return_counts=True)
    return starts, sizes


def _fit_pair(model: Any, X: np.ndarray, y: np.ndarray, seed: int, pair: int) -> tuple[Any, Any]:
    random = np.random.default_rng([seed, pair])
    first, second = (clone(model).set_params(random_state=int(s)) for s in random.integers(2**31 - 1, size=2))
    order = random.permutation(len(X))
    return first.fit(X, y), second.fit(X[order], y[order])
