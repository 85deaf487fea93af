import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from mlbench.runner.explainability import explainability
from mlbench.schema import Dataset, Explanation, Reference

pytestmark = pytest.mark.usefixtures("in_process")


class ShowsOneOfNine(KNeighborsClassifier):
    def explain(self, X):
        nearest = self.kneighbors(X, 1, return_distance=False)[:, 0]
        return [
            Explanation(label, Reference("row", i, self.y_[i], "distance", 0, lower=np.zeros(3)))
            for label, i in zip(self.predict(X), nearest, strict=True)
        ]


def test_fidelity_is_the_share_of_answers_that_follow_from_what_is_shown():
    random = np.random.default_rng(0)
    X, y = random.random((400, 3)), random.integers(2, size=400)
    model = ShowsOneOfNine(9).fit(X[:300], y[:300])
    model.y_ = y
    found = explainability(
        Pipeline([("model", model)]), Dataset(X[:300], y[:300], X[300:], y[300:], y[300:]), 0
    )
    agreement = np.mean(
        KNeighborsClassifier(1).fit(X[:300], y[:300]).predict(X[300:]) == model.predict(X[300:])
    )
    assert agreement < 0.8
    assert found == {
        "explanation_references": 1,
        "explanation_conditions": 3,
        "explanation_fidelity": agreement,
    }


def test_records_count_references_and_conditions(cli, records):
    cli("run", "model=tree", "model.max_depth=1", "dataset=iris", "model.meta.probes=[]")
    cli("run", "model=nn_euclidean", "dataset=iris")
    cli("run", "model=svm", "dataset=iris")
    names = "explanation_references", "explanation_conditions", "explanation_fidelity"
    found = [[record.details.get(name) for name in names] for record in records()]
    assert found == [[1, 1, 1], [2, 8, 1], [None] * 3]
