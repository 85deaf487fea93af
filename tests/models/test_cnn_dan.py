"""The attribution network, and the probe that scores it."""

import copy

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

torch = pytest.importorskip("torch")

from mlbench.models.cnn_dan import classifier as cnn_dan  # noqa: E402
from mlbench.models.cnn_dan import index as network_index  # noqa: E402
from mlbench.models.cnn_fast import FastCNN  # noqa: E402
from mlbench.runner.probes.attribution import probe, share_among_nearest  # noqa: E402
from mlbench.schema import Dataset  # noqa: E402

PIXELS, DIGITS = load_digits(return_X_y=True)
PIXELS, DIGITS = PIXELS[DIGITS < 3], DIGITS[DIGITS < 3] * 10
X, Y, X_TEST, Y_TEST = PIXELS[:400], DIGITS[:400], PIXELS[400:], DIGITS[400:]


@pytest.fixture(scope="module")
def model():
    return cnn_dan.AttributionCNN((8, 8), "cnn_fast", random_state=0, n_jobs=1).fit(X, Y)


def test_it_predicts_as_its_backbone_alone_would(model):
    alone = FastCNN((8, 8), random_state=0, n_jobs=1).fit(X, Y)
    assert np.array_equal(model.predict_proba(X_TEST), alone.predict_proba(X_TEST))
    assert model.n_parameters_ == alone.n_parameters_ + 512 + 512 * 320 + len(X) * 320
    assert model.n_epochs_ == alone.n_epochs_ + 2
    assert model.details_["cnn_seconds"] > 0 and model.details_["attribution_seconds"] > 0


def test_a_training_image_retrieves_itself(model):
    assert (model.attribute(X) == np.arange(len(X))).mean() > 0.99


def test_explanations_agree_with_predictions_and_with_the_head(model):
    noise = np.random.default_rng(0).integers(0, 17, (50, 64))
    rows = np.vstack([X_TEST, noise])
    scores = model._embed(rows) @ model.head_.T
    for why, label, found, score in zip(
        model.explain(rows), model.predict(rows), model.attribute(rows), scores, strict=True
    ):
        assert why.label == why.winner.label == Y[found] == label != why.rival.label == Y[why.rival.index]
        assert why.winner.rows == (found,)
        assert why.winner.value == pytest.approx(score[label == Y].max(), abs=1e-5)


def test_implied_labels_come_from_retrieval_alone(model):
    nearest = (model._embed(X_TEST) @ model.head_.T).argmax(axis=1)
    swayed = copy.deepcopy(model)
    swayed.network_.weights_["output.bias"][1] = 1e6
    assert set(swayed.predict(X_TEST)) == {10}
    assert np.array_equal(swayed.implied_labels(X_TEST), Y[nearest])


def test_training_the_head_beats_its_starting_point():
    random = np.random.RandomState(0)
    rows = random.normal(size=(300, 16)) * random.uniform(0.1, 1, (300, 1)) + 1
    start = torch.nn.functional.normalize(torch.tensor(rows, dtype=torch.float32))
    head, curve = network_index.train_head(start, 100, random)
    blends = (0.6 * start.repeat(10, 1) + 0.4 * start[random.randint(300, size=3000)]).numpy()
    before, after = (
        (network_index.best_rows(h.numpy(), blends)[0] == np.arange(3000) % 300).mean() for h in (start, head)
    )
    assert after > before + 0.02
    assert np.mean(curve["loss"][-10:]) < np.mean(curve["loss"][:10])


def test_later_batches_are_numbered_on_and_large_classes_are_dealt_out(monkeypatch):
    monkeypatch.setattr(cnn_dan, "MAX_SOFTMAX_ROWS", 8)
    late = Y[:60] == 0
    model = cnn_dan.AttributionCNN((8, 8), "cnn_fast", random_state=0, n_jobs=1)
    model.partial_fit(X[:60][~late], Y[:60][~late]).partial_fit(X[:60][late], Y[:60][late])
    assert model.classes_[model.row_classes_].tolist() == [*Y[:60][~late], *Y[:60][late]]
    found, _ = model._retrieve(model._embed(X[:60][late]), np.zeros(late.sum(), int))
    assert found.tolist() == list(range((~late).sum(), 60))


def test_a_class_without_rows_has_no_training_row_to_name():
    model = cnn_dan.AttributionCNN((8, 8), "cnn_fast", n_jobs=1).partial_fit(X[:1], [0], classes=[0, 1])
    model.network_.weights_["output.bias"][1] = 1e6
    (why,) = model.explain(X[:1])
    assert (why.label, why.winner, why.rival.index, model.attribute(X[:1])[0]) == (1, None, 0, -1)


@pytest.mark.parametrize("name", ["centre_", "projection_", "head_", "row_classes_"])
def test_a_damaged_head_is_refused(model, name):
    damaged = copy.deepcopy(model)
    setattr(damaged, name, getattr(model, name)[1:])
    with pytest.raises(ValueError, match="shape"):
        damaged.check_state()


def test_the_probe_agrees_with_a_plain_count(model):
    pipeline = make_pipeline(FunctionTransformer().fit(X), model)
    ranks = [
        (distances[Y[found] == Y] < distances[found]).mean()
        for distances, found in zip(cdist(X_TEST, X), model.attribute(X_TEST), strict=True)
    ]
    assert probe(pipeline, Dataset(X, Y, X_TEST, Y_TEST, np.arange(len(Y_TEST))), 0) == {
        "self_retrieval": (model.attribute(X) == np.arange(len(X))).mean(),
        "self_retrieval_rows": len(X),
        "nearest_1_percent": np.mean(np.array(ranks) < 0.01),
        "nearest_1_percent_rows": len(X_TEST),
    }
    assert probe(pipeline, Dataset(X[::-1], Y[::-1], X_TEST, Y_TEST, np.arange(len(Y_TEST))), 0) == {}


def test_the_nearest_one_percent_of_300_is_three_rows():
    line, found = np.arange(300.0)[:, None], np.array([0, 2, 3, -1])
    assert share_among_nearest(line, np.zeros(300), np.zeros((4, 1)), found) == 0.5
