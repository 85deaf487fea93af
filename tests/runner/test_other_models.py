"""Other people's estimators, as the harness builds, runs and sizes them."""

import warnings
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline

from mlbench.models.common.wrappers import adapted, unwrap
from mlbench.results.model_file import load_model
from mlbench.results.store import Store
from mlbench.runner.build import build
from mlbench.runner.sizes import parameters
from mlbench.schema import Component, Payload

pytestmark = pytest.mark.usefixtures("in_process")
OFFERED = {"random_state": 7, "n_jobs": 2}
LIBRARIES = {
    "logistic": ("sklearn",),
    "boosting": ("sklearn", "model.max_iter=20"),
    "lightgbm": ("lightgbm", "model.n_estimators=20"),
    "xgboost": ("xgboost", "model.n_estimators=20"),
    "catboost": ("catboost", "model.iterations=20"),
    "ebm": ("interpret", "model.outer_bags=1", "model.interactions=0", "model.max_rounds=200"),
}


def built(target, **params):
    return build(Component("model", target, params), **OFFERED)


def own_model(name, text):
    Path("my/model").mkdir(parents=True, exist_ok=True)
    Path(f"my/model/{name}.yaml").write_text(text)
    return "--config-dir", "my", f"model={name}"


def test_a_nested_splitter_is_not_given_the_seed():
    folds = {"_target_": "sklearn.model_selection.StratifiedKFold", "n_splits": 3}
    forest = {"_target_": "sklearn.ensemble.RandomForestClassifier"}
    model = built("sklearn.calibration.CalibratedClassifierCV", estimator=forest, cv=folds)
    assert model.cv.random_state is None
    assert (model.n_jobs, model.estimator.n_jobs, model.estimator.random_state) == (2, 1, 7)


def test_null_opts_out():
    model = built("sklearn.ensemble.RandomForestClassifier", random_state=None, n_jobs=None)
    assert (model.random_state, model.n_jobs) == (None, None)


def test_logistic_regression_does_not_warn():
    with warnings.catch_warnings(action="error"):
        built("sklearn.linear_model.LogisticRegression", max_iter=500).fit(*load_iris(return_X_y=True))


def test_an_estimator_object_is_copied_seeded_and_limited():
    given = make_pipeline(BaggingClassifier(RandomForestClassifier(random_state=1), n_jobs=64))
    model = build(Component("Pipeline", "", payload=Payload(cloudpickle.dumps(given), "")), **OFFERED)
    assert (model[0].n_jobs, model[0].random_state) == (2, 7)
    assert (model[0].estimator.n_jobs, model[0].estimator.random_state) == (1, 1)


def test_catboost_keeps_its_own_seed_and_the_thread_limit(tmp_path, monkeypatch):
    catboost = pytest.importorskip("catboost")
    monkeypatch.chdir(tmp_path)
    model = adapted(
        built("catboost.CatBoostClassifier", random_seed=3, thread_count=64, iterations=3, verbose=0)
    )
    X, y = load_iris(return_X_y=True)
    params = unwrap(model.fit(X, y == 0)).get_params()
    assert (params["random_seed"], params["thread_count"]) == (3, 2) and not list(tmp_path.iterdir())
    asked, real = [], catboost.CatBoostClassifier.predict_proba
    spy = lambda self, X, thread_count: asked.append(thread_count) or real(self, X)  # noqa: E731
    monkeypatch.setattr(catboost.CatBoostClassifier, "predict_proba", spy)
    assert model.predict(X).tolist() == (y == 0).tolist() and asked == [2]


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_library_model_learns_categories_and_is_saved(name, cli, records):
    library, *quick = LIBRARIES[name]
    pytest.importorskip(library)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"colour": random.choice(list("abcdef"), 300), "size [cm]": random.normal(size=300)})
    table.loc[::9, "size [cm]"] = np.nan
    table["kind"] = table.colour.map(dict(zip("abcdef", (5, 20, 300) * 2, strict=True)))
    table.loc[::25, "kind"] = 5
    table.to_csv("table.csv", index=False)
    data = "dataset=file", "dataset.path=table.csv", "dataset.target=kind", "dataset.keep=colour"
    status, _, err = cli("run", f"model={name}", *data, *quick, "save_model=true", "hardware.threads=1")
    [record] = records()
    assert status == 0, err
    assert record.accuracy > 0.9 and record.metrics["roc_auc"] > 0.9 and record.parameters > 10
    pipeline, _ = load_model(Store("results").folder(record.id) / "model.mlbench")
    assert np.mean(pipeline.predict(table.drop(columns="kind")) == table.kind) > 0.9
    assert {path.name for path in Path().iterdir()} == {"table.csv", "results"}


@pytest.mark.parametrize(
    ("library", "target", "params"),
    [
        ("sklearn", "sklearn.ensemble.HistGradientBoostingClassifier", {"max_iter": 5, "max_leaf_nodes": 4}),
        ("lightgbm", "lightgbm.LGBMClassifier", {"n_estimators": 5, "num_leaves": 4, "verbose": -1}),
        ("xgboost", "xgboost.XGBClassifier", {"n_estimators": 5, "max_leaves": 4}),
    ],
)
def test_five_trees_of_four_leaves_have_fifty_parameters(library, target, params):
    pytest.importorskip(library)
    model = build(Component("model", target, params), n_jobs=1)
    assert parameters(model.fit(*make_classification(500, flip_y=0.3, random_state=0))) == 5 * (4 + 2 * 3)


def test_every_setting_is_recorded(cli, records):
    cli("run", "model=boosting", "model.max_iter=2", "dataset=iris", "seed=4", "hardware.threads=1")
    [record] = records()
    given = {"max_iter": 2, "random_state": 4, "early_stopping": False}
    assert record.effective_params == HistGradientBoostingClassifier(**given).get_params()
    assert record.target_class == "sklearn.ensemble.HistGradientBoostingClassifier"


def test_a_regressor_fails(cli, records):
    model = own_model("line", "_target_: sklearn.tree.DecisionTreeRegressor")
    assert cli("run", *model, "dataset=circle_in_square")[0] == 1
    assert "is a regressor" in records()[0].error


def test_labels_that_are_no_classes_fail(cli, records):
    model = own_model("clusters", "_target_: sklearn.cluster.KMeans\nn_clusters: 5")
    assert cli("run", *model, "dataset=circle_in_square", "hardware.threads=1")[0] == 1
    assert "not among the classes, such as 2, 3, 4" in records()[0].error and records()[0].confusion is None


def test_a_failing_probe_leaves_the_measurement(cli, records):
    model = own_model("probed", "defaults: [logistic, _self_]\nmeta: {probes: [math.sqrt]}")
    assert cli("run", *model, "dataset=iris")[0] == 0
    [record] = records()
    assert record.status == "ok" and "TypeError" in record.details["probe_errors"]["math.sqrt"]


def test_a_metric_that_needs_probabilities_is_never_taken_from_labels(cli, records):
    model = own_model("margin", "_target_: sklearn.svm.LinearSVC")
    for more in ([], ["metric=roc_auc"], ["metric=roc_auc", "calibrate=true"]):
        assert cli("run", *model, "dataset=iris", *more)[0] == 0
    plain, skipped, calibrated = records()
    assert "roc_auc" not in plain.metrics and calibrated.metrics["roc_auc"] > 0.9
    assert skipped.status == "skipped" and "calibrate=true" in skipped.error
