import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from mlbench.models.common import columns
from mlbench.models.common.traversal import Traversal
from mlbench.models.forest import RandomForest
from mlbench.models.tree import DecisionTree
from mlbench.schema import Unsupported

X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_depth": 4},
        {"min_samples_leaf": 5, "max_features": 2},
        {"max_depth": 6, "class_weight": "balanced"},
        {"max_depth": 6, "class_weight": {3: 20, 8: 0.5}},
    ],
)
@pytest.mark.parametrize(
    ("ours", "peer", "size"),
    [(DecisionTree, DecisionTreeClassifier, {}), (RandomForest, RandomForestClassifier, {"n_estimators": 8})],
)
def test_equals_scikit_learns(ours, peer, size, params):
    ours, peer = (kind(random_state=5, **size, **params).fit(X[:1200], Y[:1200]) for kind in (ours, peer))
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-12)
    assert (ours.predict(X) == peer.predict(X)).all()


def test_class_weight_takes_a_labels_text_and_refuses_an_unknown_label():
    rows, labels = [[0], [0], [0]], [0, 0, 1]
    assert DecisionTree(class_weight={"1": 6}).fit(rows, labels).predict_proba([[0]]).tolist() == [
        [0.25, 0.75]
    ]
    with pytest.raises(ValueError, match="class_weight names 2"):
        DecisionTree(class_weight={2: 6}).fit(rows, labels)


def test_traversal_sends_missing_values_where_scikit_learn_does():
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X).astype(np.float32)
    peer = DecisionTreeClassifier(random_state=0).fit(rows[:500], Y[:500])
    tree = peer.tree_
    nodes = (tree.children_left, tree.children_right, tree.feature, tree.threshold)
    ours = Traversal(*nodes, np.array([0, tree.node_count]), 64, tree.missing_go_to_left)
    assert (ours.leaves(rows)[:, 0] == peer.apply(rows)).all()


def test_one_hot_bytes_give_the_same_trees_without_a_float_copy(monkeypatch):
    random = np.random.default_rng(0)
    codes = random.integers(100, size=(4000, 10))
    rows = np.eye(100, dtype=np.uint8)[codes].reshape(len(codes), -1)
    model = RandomForest(2, max_depth=8)
    dense = model.fit(rows, codes[:, 0] % 2).predict_proba(rows)
    monkeypatch.setattr(columns, "SPARSE_VALUES", 0)
    monkeypatch.setattr(columns, "TILE", 2**12)
    tracemalloc.start()
    model.fit(rows, codes[:, 0] % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes
    np.testing.assert_array_equal(model.predict_proba(rows), dense)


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
