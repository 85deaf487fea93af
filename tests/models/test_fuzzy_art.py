import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from mlbench import FuzzyART
from tests.models.native_cases import clustered
from tests.models.plain_artmap import PlainARTMAP

X, _ = clustered(0, 500, 12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    assert "failed" not in {result["status"] for result in check_estimator(FuzzyART())}


@pytest.mark.parametrize(("rho", "beta"), [(0.0, 1.0), (0.7, 1.0), (0.9, 1.0), (0.8, 0.5)])
def test_equal_to_the_equations(rho, beta):
    plain = PlainARTMAP(rho, beta=beta).fit(X[:400], [0] * 400)
    model = FuzzyART(rho, beta=beta, bounds=(0, 1)).fit(X[:400])
    assert_array_equal(model.labels_, plain.row_categories)
    assert_allclose(model.lower_, plain.lower, atol=1e-11)
    assert_allclose(model.upper_, plain.upper, atol=1e-11)
    assert_array_equal(model.predict(X[400:]), plain.best_categories(X[400:], "choice"))


@pytest.mark.parametrize(("rho", "beta"), [(0.7, 1.0), (0.9, 1.0), (0.8, 0.5)])
def test_equal_to_artlib(rho, beta):
    artlib = pytest.importorskip("artlib.optimized.backends.cpp.FuzzyART")
    coded = np.hstack([X, 1 - X])
    peer = artlib.FuzzyART(rho, 1e-3, beta).fit(coded[:400])
    model = FuzzyART(rho, beta=beta, bounds=(0, 1)).fit(X[:400])
    assert_array_equal(model.labels_, peer.labels_)
    assert_allclose(np.hstack([model.lower_, 1 - model.upper_]), peer.W, atol=1e-11)
    assert_array_equal(model.predict(X[400:]), peer.predict(coded[400:]))


def test_batches_and_a_pickle_equal_one_fit():
    model = FuzzyART(0.8, bounds=(0, 1)).partial_fit(X[:1]).partial_fit(X[1:200])
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[200:])
    assert_array_equal(model.labels_, FuzzyART(0.8, bounds=(0, 1)).fit_predict(X))
    assert model.n_clusters_ == model.labels_.max() + 1


def test_a_parameter_set_between_batches_applies():
    model = FuzzyART(0).fit([[0], [1]]).set_params(rho=1).partial_fit([[0.5], [0.6]])
    assert model.labels_.tolist() == [0, 0, 1, 2]


def test_a_frames_columns_are_checked():
    model = FuzzyART().fit(pd.DataFrame(X[:, :2], columns=["a", "b"]))
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(pd.DataFrame(X[:, :2], columns=["b", "a"]))
