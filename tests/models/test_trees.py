import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from mlbench.models.forest import RandomForest
from mlbench.models.tree import DecisionTree
from mlbench.schema import Unsupported

X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize("params", [{}, {"max_depth": 4}, {"min_samples_leaf": 5, "max_features": 2}])
@pytest.mark.parametrize(
    ("ours", "peer", "size"),
    [(DecisionTree, DecisionTreeClassifier, {}), (RandomForest, RandomForestClassifier, {"n_estimators": 8})],
)
def test_equals_scikit_learns(ours, peer, size, params):
    ours, peer = (kind(random_state=5, **size, **params).fit(X[:1200], Y[:1200]) for kind in (ours, peer))
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-12)
    assert (ours.predict(X) == peer.predict(X)).all()


def test_a_path_is_scikit_learns_and_true_of_its_row():
    ours, peer = (
        kind(random_state=0).fit(X[:500], Y[:500]) for kind in (DecisionTree, DecisionTreeClassifier)
    )
    assert (ours.node_labels_ == peer.tree_.value[:, 0].argmax(axis=1)).all()
    for row, explanation in zip(X[-50:], ours.explain(X[-50:]), strict=True):
        *forks, leaf = peer.decision_path([row]).indices
        assert explanation.winner.index == leaf
        assert [split.feature for split in explanation.path] == peer.tree_.feature[forks].tolist()
        assert all((row[split.feature] <= split.threshold) == split.below for split in explanation.path)


def test_parameters_count_forks_leaves_and_the_shares_of_mixed_leaves():
    assert DecisionTree().fit([[0], [1], [1]], [0, 0, 1]).n_parameters_ == 4 + 2 + 2


@pytest.mark.parametrize(
    ("name", "value"),
    [("left_", 0), ("left_", -1), ("right_", -1), ("right_", None), ("feature_", 64), ("outcome_", 10**6)],
)
def test_a_stored_node_that_points_astray_is_refused(name, value):
    model = RandomForest(2).fit(X[:100], Y[:100])
    getattr(model, name)[0] = model.roots_[1] if value is None else value
    with pytest.raises(ValueError):
        model.check_state()


def test_a_tree_that_could_outgrow_memory_is_refused_unless_its_depth_is_limited():
    rows, labels = np.zeros((300_000, 1)), np.arange(300_000) % 1000
    with pytest.raises(Unsupported, match="max_depth"):
        DecisionTree().fit(rows, labels)
    assert DecisionTree(max_depth=10).fit(rows, labels).details_["nodes"] == 1


def test_a_value_beyond_float32_is_refused():
    with pytest.raises(ValueError, match="too large"):
        DecisionTree().fit([[0], [1e300]], [0, 1])
