"""Saves a tiny model of each kind that has no file: ``python tests/results/saved_models/make.py [NAME ...]``.

A file, once released, is never made again: it stands for the models that users keep. Each holds, as its
``info``, some rows and the labels and probabilities that it gave them.
"""

import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from mlbench.models.common.preprocessing import Preprocessor
from mlbench.models.common.wrappers import Calibrated, adapted
from mlbench.results.model_file.archive import VERSION, save_model

IMAGES = {"image_shape": (8, 8)}
OURS = "mlbench.models."
FEATURES = {"gradient": "gradients.GradientFeatures", "patches": "patches.PatchFeatures"}

# name: (data, class, parameters)
KINDS = {
    "artmap": ("table", OURS + "artmap.FuzzyARTMAP", {}),
    "artmap_gradient": ("gradient", OURS + "artmap.FuzzyARTMAP", {"bounds": (0, 255), "metric": "mean"}),
    "artmap_prototypes": ("table", OURS + "artmap.prototypes.PrototypeARTMAP", {}),
    "artmap_kernel": ("table", OURS + "artmap.kernel.KernelARTMAP", {}),
    "artmap_stream": ("table", OURS + "artmap.streaming.StreamingARTMAP", {}),
    "artmap_voting": ("bytes", OURS + "artmap.voting.VotingARTMAP", {"n_voters": 2, "random_state": 0}),
    "artmap_patches": ("patches", OURS + "artmap.FuzzyARTMAP", {"bounds": (0, 255), "rho": 0.0}),
    "bayes": ("table", OURS + "bayes.GaussianBayes", {}),
    "cnn_fast": ("bytes", OURS + "cnn_fast.FastCNN", IMAGES | {"min_steps": 60, "precision": "float32"}),
    "kmeans": ("table", OURS + "kmeans.KMeansClassifier", {"n_clusters": 3}),
    "mlp": (
        "table",
        OURS + "mlp.MLP",
        {"hidden": 8, "min_steps": 200, "precision": "float32", "random_state": 0},
    ),
    "neighbors": ("table", OURS + "neighbors.NearestNeighbor", {"n_neighbors": 3}),
    "sigmoid": ("table", OURS + "sigmoid.SigmoidNetwork", {}),
    "svm": ("table", OURS + "svm.KernelSVM", {}),
    "svm_calibrated": ("table", OURS + "svm.KernelSVM", {}),
    "tree": ("table", OURS + "tree.DecisionTree", {}),
    "catboost_adapted": (
        "table",
        "catboost.CatBoostClassifier",
        {"iterations": 5, "depth": 2, "verbose": False, "allow_writing_files": False},
    ),
    "xgboost_adapted": ("table", "xgboost.XGBClassifier", {"n_estimators": 2, "enable_categorical": True}),
    "forest": ("table", OURS + "forest.RandomForest", {"n_estimators": 3}),
    "logistic": ("table", "sklearn.linear_model.LogisticRegression", {}),
    "boosting": (
        "table",
        "sklearn.ensemble.HistGradientBoostingClassifier",
        {"max_iter": 1, "min_samples_leaf": 3},
    ),
    "boosting_calibrated": (
        "table",
        "sklearn.ensemble.HistGradientBoostingClassifier",
        {"max_iter": 2, "min_samples_leaf": 3, "max_features": 0.3, "random_state": 0},
    ),
    "baseline": ("table", "sklearn.dummy.DummyClassifier", {}),
    "lightgbm": (
        "table",
        "lightgbm.LGBMClassifier",
        {"n_estimators": 2, "min_child_samples": 3, "verbose": -1},
    ),
    "xgboost": ("bytes", "xgboost.XGBClassifier", {"n_estimators": 2}),
    "catboost": (
        "table",
        "catboost.CatBoostClassifier",
        {"iterations": 3, "depth": 2, "verbose": False, "allow_writing_files": False},
    ),
    "ebm": (
        "table",
        "interpret.glassbox.ExplainableBoostingClassifier",
        {"outer_bags": 1, "interactions": 0, "max_bins": 8, "max_rounds": 20, "n_jobs": 1},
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
    if name.endswith("_adapted") or name == "boosting_calibrated":  # as `choose` saves them
        steps = [("prepare", Preprocessor("none", categories="native"))]
    if kind in FEATURES:
        steps.append(("features", resolve_name(OURS + FEATURES[kind])(**IMAGES, grid=2)))
    estimator = resolve_name(model)(**params)
    steps.append(("model", adapted(estimator) if name.endswith("_adapted") else estimator))
    pipeline = Pipeline(steps).fit(X[:30], y[:30])
    if name.endswith("_calibrated"):
        pipeline.steps[-1] = "model", Calibrated(pipeline[-1]).calibrate(pipeline.predict_proba(X), y)
    labels = pipeline.predict(X[30:])
    assert name == "baseline" or np.array_equal(labels.ravel(), y[30:]), name
    saved = X[30:].to_dict("list") if kind == "table" else X[30:]
    save_model(
        path, pipeline, {"rows": saved, "labels": labels, "probabilities": pipeline.predict_proba(X[30:])}
    )


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format-{VERSION}")
    folder.mkdir(exist_ok=True)
    for name in sys.argv[1:] or KINDS:
        if not (path := folder / f"{name}.mlbench").exists():
            make(name, path)
            print(path.name)
