"""predict_proba of the models that predict by their nearest rows or categories."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score

from mlbench import FuzzyARTMAP, NearestNeighbor
from mlbench.models.artmap.fuzzy_artmap import METRICS
from mlbench.models.artmap.voting import VotingARTMAP
from tests.models.native_cases import as_bytes, awkward, clustered

every_model = pytest.mark.parametrize(
    "model",
    [
        *(FuzzyARTMAP(metric=metric) for metric in METRICS),
        *(NearestNeighbor(metric, k) for metric in ("euclidean", "manhattan") for k in (1, 4)),
        *(VotingARTMAP(4, metric=metric, random_state=0) for metric in ("choice", "mean")),
    ],
    ids=repr,
)


@every_model
def test_the_predicted_class_is_the_most_probable(model):
    rng = np.random.default_rng(0)
    for _ in range(12):
        X = awkward(rng, 300, int(rng.choice([1, 3, 40])))
        rows = int(rng.choice([5, 200]))
        model.fit(X[:rows], rng.choice(list("abcde")[: rng.integers(1, 6)], rows))
        probabilities = model.predict_proba(X)
        assert (probabilities > 0).all()
        assert_allclose(probabilities.sum(axis=1), 1)
        assert_array_equal(model.classes_[probabilities.astype(np.float32).argmax(axis=1)], model.predict(X))


@every_model
def test_probabilities_rank_better_than_labels_and_beat_the_class_shares(model):
    X, y = clustered(3, 1500, 8, classes=2)
    model.fit(X[:1000], y[:1000])
    positive, truth = model.predict_proba(X[1000:])[:, 1], y[1000:]
    assert len(np.unique(positive)) > 400
    assert roc_auc_score(truth, positive) > roc_auc_score(truth, model.predict(X[1000:])) + 0.02
    assert log_loss(truth, positive) < 0.75 * log_loss(truth, np.full(500, y.mean()))


def test_weights_fall_with_rank_and_distance():
    model = NearestNeighbor().fit([[1], [2], [4]], ["a", "b", "a"])
    a, b = 1 + 1 / 3 * 2 / 5 + 0.05, 1 / 2 * 2 / 3 + 0.05  # distances 1, 2 and 4, each offset by 4 / 4
    assert_allclose(model.predict_proba([[0]]), [[a / (a + b), b / (a + b)]])


@every_model
def test_columns_follow_the_classes_as_they_arrive(model):
    X = as_bytes(clustered(0, 40, 3)[0])
    model.fit(X[:20], ["m"] * 20).partial_fit(X[20:] // 8, ["b"] * 20, classes=["z"])
    probabilities = model.predict_proba([X[0], X[20] // 8])
    assert model.classes_.tolist() == ["b", "m", "z"]
    assert (probabilities[:, 2] < 0.05).all()
    assert_array_equal(probabilities.argmax(axis=1), [1, 0])
