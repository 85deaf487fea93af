import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from mlbench.models.artmap.voting import VotingARTMAP
from tests.models.native_cases import clustered

X, y = clustered(0, 500, 6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    assert "failed" not in {result["status"] for result in check_estimator(VotingARTMAP(3))}


@pytest.mark.parametrize("metric", ["choice", "mean"])
def test_the_most_voted_class_wins_and_is_explained_by_the_callers_rows(metric):
    model = VotingARTMAP(4, rho=0.7, metric=metric, random_state=0).fit(X[:300], y[:300])
    model = pickle.loads(pickle.dumps(model.partial_fit(X[300:400], y[300:400])))
    votes = np.array([voter.predict(X[400:]) for voter in model.voters_])
    predicted = model.predict(X[400:])
    assert (votes != votes[0]).any()
    assert_array_equal((votes == predicted).sum(axis=0), [np.bincount(column).max() for column in votes.T])
    for each, label in zip(model.explain(X[400:]), predicted, strict=True):
        assert each.label == label
        assert_array_equal(X[list(each.winner.rows)].min(axis=0), each.winner.lower)
