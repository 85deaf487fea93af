"""Saves a tiny model of each kind that has no file yet: ``python tests/results/saved_models/make.py``.

A file, once released, is never made again: it stands for the models that users keep. Each holds, as its
``info``, some rows and the labels that it gave them.
"""

from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from mlbench.models.common.preprocessing import Preprocessor
from mlbench.results.model_file.archive import VERSION, save_model

IMAGES = {"image_shape": (8, 8)}
OURS = "mlbench.models."

# name: (data, class, parameters)
KINDS = {
    "artmap_table": ("table", OURS + "artmap.FuzzyARTMAP", {}),
    "artmap_bytes": ("bytes", OURS + "artmap.FuzzyARTMAP", {"bounds": (0, 255), "metric": "euclidean"}),
    "artmap_gradient": ("gradient", OURS + "artmap.FuzzyARTMAP", {"bounds": (0, 255), "metric": "mean"}),
    "artmap_voting": ("table", OURS + "voting.VotingARTMAP", {"n_voters": 3, "random_state": 0}),
    "neighbors_table": ("table", OURS + "neighbors.NearestNeighbor", {"n_neighbors": 3}),
    "neighbors_bytes": ("bytes", OURS + "neighbors.NearestNeighbor", {"metric": "manhattan"}),
    "bayes": ("table", OURS + "bayes.GaussianBayes", {}),
    "svm": ("table", OURS + "svm.KernelSVM", {}),
    "sigmoid": ("table", OURS + "sigmoid.SigmoidNetwork", {}),
    "kmeans": ("table", OURS + "kmeans.KMeansClassifier", {"n_clusters": 6}),
    "tree": ("table", OURS + "tree.DecisionTree", {}),
    "forest": ("table", OURS + "forest.RandomForest", {"n_estimators": 3}),
    "mlp": ("table", OURS + "mlp.MLP", {"hidden": 8, "random_state": 0}),
    "cnn": ("bytes", OURS + "cnn.CNN", {**IMAGES, "random_state": 0}),
    "cnn_fast": ("bytes", OURS + "cnn_fast.FastCNN", {**IMAGES, "random_state": 0, "precision": "float32"}),
    "cnn_dan": (
        "bytes",
        OURS + "cnn_dan.AttributionCNN",
        {**IMAGES, "backbone": "cnn_fast", "random_state": 0},
    ),
    "sklearn_linear": ("table", "sklearn.linear_model.LogisticRegression", {}),
    "sklearn_svc": ("table", "sklearn.svm.SVC", {}),
    "sklearn_neighbors": ("table", "sklearn.neighbors.KNeighborsClassifier", {}),
    "sklearn_forest": (
        "table",
        "sklearn.ensemble.RandomForestClassifier",
        {"n_estimators": 2, "random_state": 0},
    ),
    "sklearn_boosting": ("table", "sklearn.ensemble.GradientBoostingClassifier", {"n_estimators": 1}),
    "sklearn_histograms": (
        "table",
        "sklearn.ensemble.HistGradientBoostingClassifier",
        {"max_iter": 1, "min_samples_leaf": 3},
    ),
}


def rows(kind):
    """Three classes far apart, so that rounding on another machine changes no label."""
    rng, codes = np.random.default_rng(0), np.arange(36) % 3
    if kind == "table":
        X = {"mass": codes * 10 + rng.random(36), "span": codes * -3 + rng.random(36)}
        X["span"][[1, 34]] = np.nan
        site = np.array(["wood", "marsh", "côte"])[codes]
        return pd.DataFrame(X | {"site": site}), np.array(["wren", "robin", "heron"])[codes]
    strokes = np.stack([np.eye(8), np.eye(8)[::-1], np.eye(8)[[3] * 8]]).reshape(3, 64)
    return (strokes[codes] * 220 + rng.integers(20, size=(36, 64))).astype(np.uint8), codes


def make(name, path):
    kind, model, params = KINDS[name]
    X, y = rows(kind)
    steps = [("prepare", Preprocessor("standard", None if kind == "table" else (0, 255)))]
    if kind == "gradient":
        steps.append(("features", resolve_name(OURS + "gradients.GradientFeatures")(**IMAGES, grid=2)))
    pipeline = Pipeline([*steps, ("model", resolve_name(model)(**params))]).fit(X[:30], y[:30])
    assert np.array_equal(pipeline.predict(X[30:]), y[30:]), name
    saved = X[30:].to_dict("list") if kind == "table" else X[30:]
    save_model(path, pipeline, {"rows": saved, "labels": y[30:]})


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format-{VERSION}")
    folder.mkdir(exist_ok=True)
    for name in KINDS:
        if not (path := folder / f"{name}.mlbench").exists():
            make(name, path)
            print(path.name)
