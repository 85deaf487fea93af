import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from mlbench import NearestNeighbor, _core
from mlbench.datasets import builtin
from tests.models.native_cases import as_bytes, awkward, clustered, core_with

METRICS = {"euclidean": "euclidean", "manhattan": "cityblock"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    assert "failed" not in {result["status"] for result in check_estimator(NearestNeighbor())}


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(30))
def test_distances_equal_a_plain_search(metric, seed):
    rng = np.random.default_rng(seed)
    width, k = int(rng.choice([1, 2, 16, 33, 130, 260])), int(rng.choice([1, 1, 5, 70]))
    X = awkward(rng, int(rng.choice([150, 3200, 9000 if width < 20 else 3200])), width)
    new, X = (X[:40] if seed % 3 else X[:40] * 1.3 - 0.2), X[40:]
    distances = cdist(new.astype(float), X.astype(float), METRICS[metric])
    for simd in _core.simd_levels():
        with core_with(simd):
            found, rows = NearestNeighbor(metric, k).fit(X, np.zeros(len(X), int)).kneighbors(new)
        assert_allclose(found, np.sort(distances, axis=1)[:, :k], rtol=1e-12)
        if new.dtype == np.uint8:  # exact, so ties must go to the earlier row
            assert_array_equal(rows, np.argsort(distances, axis=1, kind="stable")[:, :k])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [1, 4, 15])
def test_votes_equal_scikit_learns(metric, k):
    X, y = clustered(k, 700, 10)
    expected = KNeighborsClassifier(k, metric=metric).fit(X[:500], y[:500]).predict(X[500:])
    model = NearestNeighbor(metric, k).fit(X[:500], y[:500])
    assert_array_equal(model.predict(X[500:]), expected)
    explanations = model.explain(X[500:])
    assert [each.label for each in explanations] == expected.tolist()
    power = 2 if metric == "euclidean" else 1
    for each in explanations:
        assert y[each.winner.index] == each.label != y[each.rival.index]
        assert_allclose(
            each.contributions.sum(), each.rival.value**power - each.winner.value**power, atol=1e-12
        )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [2, 140])
def test_batches_and_a_pickle_equal_one_fit(metric, width):
    X, y = clustered(1, 5000, width)
    order = np.argsort(-y, kind="stable")  # classes arrive one by one
    X, y = as_bytes(X[order]).astype(float), y[order]
    X[4990:] += 0.1
    model = NearestNeighbor(metric, 3)
    for rows in np.split(np.arange(5000), [1, 2, 3400, 3401, 4900, 4990, 4999]):
        model = model.partial_fit(X[rows], y[rows])
        assert model.kneighbors(X[rows[-1:]])[0][0, 0] == 0
    whole = NearestNeighbor(metric, 3).fit(X, y)
    for other in (model, pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.kneighbors(X[::50] + 2), whole.kneighbors(X[::50] + 2))
        assert_array_equal(other.predict(X[::50] + 2), whole.predict(X[::50] + 2))


@pytest.mark.parametrize(("metric", "right"), [("manhattan", 9631), ("euclidean", 9691)])
def test_known_mnist_answers(metric, right):
    data = builtin.mnist()
    model = NearestNeighbor(metric).fit(data.X_train, data.y_train)
    assert (model.predict(data.X_test) == data.y_test).sum() == right


def test_the_widest_rows_do_not_overflow():
    X = np.repeat(np.uint8([[0], [255]]), _core.MAX_FEATURES, axis=1)
    distances, _ = NearestNeighbor(n_neighbors=2).fit(X, [0, 1]).kneighbors(X[[0] * 5])
    assert distances.tolist() == [[0, 255 * 256]] * 5
    with pytest.raises(ValueError, match="limit is 65,536"):
        NearestNeighbor().fit(np.zeros((2, _core.MAX_FEATURES + 1)), [0, 1])


def test_another_metric_needs_a_new_fit():
    with pytest.raises(ValueError, match="needs a new fit"):
        NearestNeighbor().fit([[0], [1]], [0, 1]).set_params(metric="manhattan").predict([[0]])
