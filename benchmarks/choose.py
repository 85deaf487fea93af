"""``mlbench choose`` beside FLAML and LazyPredict, scored on a quarter of the rows that no tool saw."""

import json
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, brier_score_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.harness import command
from benchmarks.timing import Score, outside
from mlbench.results.model_file import load_model

OUR_BUDGET, FLAML_BUDGET = 15, 60


def tables() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Telco, mammography and every second table of the suite, cleaned so that the peers can read them."""
    telco = pd.read_csv(outside("tables") / "telco-churn.csv", na_values=" ").drop(columns="customerID")
    frames = {"telco": telco, "mammography": pd.read_csv(outside("tables") / "mammography.csv", header=None)}
    frames |= {path.stem: pd.read_csv(path) for path in sorted(outside("suite").glob("*.csv"))[1::2][:8]}
    for name, frame in frames.items():
        X = frame.iloc[:, :-1].rename(columns="x_{}".format)
        text = X.select_dtypes(exclude="number").columns
        yield name, X.astype(dict.fromkeys(text, object)), frame.iloc[:, -1].astype("category").cat.codes


def ours(frame: pd.DataFrame, budget: float) -> tuple[Any, dict[str, Any], float]:
    """The saved winner, the verdict, and the whole command's seconds."""
    with TemporaryDirectory() as folder:
        frame.to_csv(f"{folder}/table.csv", index=False)
        start = time.perf_counter()
        command(Path(folder), "choose", "table.csv", "--target", "y", "--budget", str(budget))
        seconds = time.perf_counter() - start
        results = Path(folder, "results")
        return load_model(results)[0], json.loads((results / "verdict.json").read_text()), seconds


def flaml(X: pd.DataFrame, y: pd.Series) -> Any:
    from flaml import AutoML

    search = AutoML()
    metric = "roc_auc" if y.nunique() == 2 else "accuracy"
    search.fit(X, y, task="classification", metric=metric, time_budget=FLAML_BUDGET, seed=0, verbose=0)
    return search


def lazypredict(X: pd.DataFrame, y: pd.Series) -> Any:
    """Its top-ranked pipeline on a validation split, unfitted."""
    from lazypredict.Supervised import CLASSIFIERS, LazyClassifier

    # It adds InterpretML's model where that is installed, which takes many minutes on the larger tables.
    quick = [model for _, model in CLASSIFIERS if not model.__module__.startswith("interpret")]
    search = LazyClassifier(random_state=0, classifiers=quick)
    with redirect_stderr(StringIO()):
        ranking, _ = search.fit(*train_test_split(X, y, test_size=0.2, random_state=0, stratify=y))
    return clone(search.models[ranking.index[0]])


def score(model: Any, X: pd.DataFrame, y: pd.Series) -> float:
    """ROC AUC for two classes, and otherwise accuracy, in percent."""
    if y.nunique() > 2:
        return 100 * accuracy_score(y, np.ravel(model.predict(X)))
    scores = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.decision_function(X)
    return 100 * roc_auc_score(y, scores)


def run() -> Iterator[Score]:
    found = defaultdict(list)
    for name, X, y in tables():
        X, X_unseen, y, y_unseen = train_test_split(X, y, test_size=0.25, random_state=0, stratify=y)
        chosen, verdict, seconds = ours(X.assign(y=y), OUR_BUDGET)
        # LazyPredict's CatBoost writes logs into the working folder.
        with warnings.catch_warnings(action="ignore"), TemporaryDirectory() as folder, chdir(folder):
            top = lazypredict(X, y)
            models = {"ours": chosen, "FLAML": flaml(X, y), "LazyPredict": top.fit(X, y)}
            models["baseline"] = DummyClassifier().fit(X, y)
            for tool, model in models.items():
                found[tool].append(score(model, X_unseen, y_unseen))
            calibrated = chosen, models["FLAML"], CalibratedClassifierCV(top).fit(X, y)
            own, *peers = (brier_score_loss(y_unseen, model.predict_proba(X_unseen)) for model in calibrated)
        found["brier"].append(own / min(peers))
        found["reported"].append(100 * verdict["score"])
        others = ", ".join(f"{tool} {found[tool][-1]:.2f}" for tool in ("FLAML", "LazyPredict"))
        note = f"{verdict['model']} in {seconds:.1f} s, reported as {found['reported'][-1]:.2f}; {others}"
        yield Score(f"choose on {name}", found["ours"][-1], found["baseline"][-1], "baseline", note=note)
    mean = {tool: float(np.mean(values)) for tool, values in found.items()}
    yield Score(f"Mean score in {OUR_BUDGET} s", mean["ours"], mean["FLAML"], f"FLAML in {FLAML_BUDGET} s")
    yield Score(f"Mean score in {OUR_BUDGET} s", mean["ours"], mean["LazyPredict"], "LazyPredict's top model")
    yield Score("Brier score over each table's best calibrated peer, mean", mean["brier"], 1.03, at_most=True)
    yield Score("Reported score less the score on unseen rows, mean", mean["reported"] - mean["ours"])
    for rows in (500, 500_000):
        X, y = make_classification(rows, 20, n_informative=10, flip_y=0.1, random_state=0)
        _, verdict, seconds = ours(pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y), OUR_BUDGET)
        yield Score(f"Share of the budget used, {rows:,} rows", seconds / OUR_BUDGET, 1.2, at_most=True)
