import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import brier_score_loss, roc_auc_score

from mlbench.models.common import calibration
from mlbench.results.model_file import load_model
from mlbench.results.store import Store

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture
def echoes(tmp_path):
    """Twenty near-copies of one weak feature, which a naive model counts twenty times."""
    random = np.random.default_rng(0)
    signal = random.normal(size=2000)
    y = random.random(2000) < expit(signal - 1)
    np.savez(
        tmp_path / "echoes.npz", X=signal[:, None] + 0.1 * random.normal(size=(2000, 20)), y=y.astype(int)
    )
    (tmp_path / "my" / "model").mkdir(parents=True)
    (tmp_path / "my" / "model" / "naive.yaml").write_text("_target_: sklearn.naive_bayes.GaussianNB")
    return "--config-dir", "my", "dataset=file", "dataset.path=echoes.npz"


@pytest.mark.parametrize("distort", [lambda z: z, lambda z: z / 4 + 1, lambda z: 12 * z, lambda z: 6 * z**3])
def test_the_map_recovers_the_true_chances_and_keeps_their_order(distort):
    random = np.random.default_rng(0)
    logits = random.normal(size=5000).clip(-2.5, 2.5)
    y = (random.random(5000) < expit(logits)).astype(int)
    given = softmax(np.column_stack([np.zeros(5000), distort(logits)]), axis=1)
    mended = calibration.apply(given, *calibration.fit(given, y))[:, 1]
    assert brier_score_loss(y, mended) < 1.02 * brier_score_loss(y, expit(logits))
    assert roc_auc_score(y, mended) == pytest.approx(roc_auc_score(y, logits), abs=1e-4)


def test_calibration_mends_an_overconfident_model_and_is_saved(cli, records, echoes):
    cli("run", "-m", *echoes, "model=naive,logistic", "calibrate=false,true", "save_model=true")
    raw, mended, right, _ = records()
    assert raw.metrics["brier"] > 1.3 * right.metrics["brier"]
    assert mended.metrics["brier"] < 1.03 * right.metrics["brier"]
    pipeline, _ = load_model(Store("results").folder(mended.id) / "model.mlbench")
    X = np.load("echoes.npz")["X"]
    assert pipeline.predict(X).tolist() == pipeline.predict_proba(X).argmax(axis=1).tolist()
    assert pipeline.predict_proba(X)[:, 1].max() < 0.97


def test_calibration_does_not_trust_rows_that_the_model_has_seen(cli, records, echoes):
    cli("run", *echoes, "model=tree", "calibrate=true")
    [record] = records()
    assert record.metrics["brier"] < 1.02 * record.baseline["brier"]


def test_class_weights_survive_calibration_where_the_metric_wants_them(cli, records, echoes):
    weighted = "model=logistic", "model.class_weight=balanced", "metric=balanced_accuracy"
    cli("run", "-m", *echoes, *weighted, "calibrate=false,true")
    raw, mended = records()
    assert mended.confusion == raw.confusion and mended.metrics["brier"] < raw.metrics["brier"]


def test_refit_saves_a_model_of_all_rows_and_scores_one_that_never_saw_the_test_rows(cli, records, echoes):
    cli("run", *echoes, "model=nn_euclidean", "refit=true")
    [record] = records()
    pipeline, _ = load_model(Store("results").folder(record.id) / "model.mlbench")
    X, y = np.load("echoes.npz").values()
    assert record.accuracy < 0.8 and record.n_train == 1600 and (pipeline.predict(X) == y).all()


def test_tuning_goes_by_the_metric(cli, records, echoes):
    grid = "+model.meta.grid.class_weight=[null,balanced]", "model.C=1"
    cli("run", "-m", *echoes, "model=logistic", *grid, "tune=true", "metric=brier,balanced_accuracy")
    assert [r.details["tuning"]["chosen"]["class_weight"] for r in records()] == [None, "balanced"]
