import numpy as np
import pytest

from mlbench.datasets.load import load
from mlbench.datasets.splits import hold_out, source
from mlbench.schema import Component, UserError


@pytest.fixture
def split(monkeypatch):
    """Loads rows whose one feature is their position."""

    def run(y, groups=None, fixed=0, seed=0, fold=None, evaluate="test", **params):
        X, y, n = np.arange(len(y))[:, None], np.asarray(y), len(y) - fixed
        data = source(X[:n], y[:n], X[n:], y[n:], groups_train=groups)
        monkeypatch.setattr("mlbench.datasets.builtin.iris", lambda: data)
        spec = Component("rows", "mlbench.datasets.builtin.iris", params)
        return load(spec, seed=seed, fold=fold, evaluate=evaluate)

    return run


def uneven_classes(seed):
    rng = np.random.default_rng(seed)
    return rng.permutation(np.repeat(np.arange(8), [1, 2, 3, *rng.integers(4, 90, 5)]))


@pytest.mark.parametrize("seed", range(20))
def test_a_drawn_split_is_a_stratified_partition(split, seed):
    y = uneven_classes(seed)
    data = split(y, seed=seed)
    assert sorted([*data.train_ids, *data.test_ids]) == list(range(len(y)))
    assert np.array_equal(data.X_train[:, 0], data.train_ids) and np.array_equal(
        y[data.train_ids], data.y_train
    )
    assert np.array_equal(data.X_test[:, 0], data.test_ids) and np.array_equal(y[data.test_ids], data.y_test)
    assert np.abs(np.bincount(data.y_test, minlength=8) - np.bincount(y) / 5).max() < 1.3
    assert set(data.y_train) == set(y)


@pytest.mark.parametrize("seed", range(10))
def test_folds_test_each_row_once(split, seed):
    y = uneven_classes(seed)
    folds = [split(y, seed=seed, folds=4, fold=fold) for fold in range(4)]
    assert sorted(np.concatenate([data.test_ids for data in folds])) == list(range(len(y)))
    for data in folds:
        assert sorted([*data.train_ids, *data.test_ids]) == list(range(len(y)))
        assert np.abs(np.bincount(data.y_test, minlength=8) - np.bincount(y) / 4).max() < 1


@pytest.mark.parametrize(
    "options", [{}, {"folds": 3, "fold": 1}, {"evaluate": "validation"}, {"train_size": 50}]
)
@pytest.mark.parametrize("pure", [True, False])
def test_a_group_stays_on_one_side(split, options, pure):
    rng = np.random.default_rng(0)
    groups = rng.integers(20, size=300)
    data = split(groups % 2 if pure else rng.integers(3, size=300), groups, **options)
    for part in (data, hold_out(data, 0)):
        assert len(part.test_ids) and not set(groups[part.train_ids]) & set(groups[part.test_ids])


def test_validation_never_touches_test_rows(split):
    y = uneven_classes(0)
    tested, validated = split(y), split(y, evaluate="validation")
    assert sorted([*validated.train_ids, *validated.test_ids]) == sorted(tested.train_ids)
    fixed = split(y, fixed=30, evaluate="validation")
    assert fixed.X_test.max() < len(y) - 30
    assert np.array_equal(fixed.test_ids, hold_out(split(y, fixed=30), 0).test_ids)


def test_a_fixed_split_gives_the_first_rows_and_shuffles_on_request(split):
    y = np.arange(100) % 3
    data = split(y, fixed=20, train_size=30, test_size=5)
    assert data.X_train[:, 0].tolist() == list(range(30)) and data.X_test[:, 0].tolist() == list(
        range(80, 85)
    )
    orders = [
        split(y, fixed=20, train_size=30, shuffle=True, seed=s).X_train[:, 0].tolist() for s in (0, 0, 1)
    ]
    assert orders[0] == orders[1] != orders[2] and sorted(orders[2]) == list(range(30))
    assert len(split(y, fixed=20, train_size=10**6).y_train) == 80


def test_a_sorted_file_is_shuffled_and_cut_by_class(split):
    y = np.repeat([0, 1, 2], [100, 100, 2])
    data = split(y, train_size=21, test_size=10)
    assert np.bincount(data.y_train).tolist() == [10, 10, 1] and len(data.y_test) == 10
    assert (
        data.train_ids.tolist()
        != sorted(data.train_ids)
        == split(y, train_size=21, shuffle=False).train_ids.tolist()
    )
    assert np.array_equal(split(y).test_ids, split(y, train_size=21).test_ids)


def test_classes_of_two_rows_still_give_test_rows(split):
    data = split(np.arange(100) // 2)
    assert len(data.y_test) == 20 and len(set(data.y_train)) == 50


def test_too_few_rows_or_groups_are_refused(split):
    with pytest.raises(UserError, match="too few rows"):
        split([0, 1])
    with pytest.raises(UserError, match="needs as many groups, and there are 2"):
        split([0, 1] * 5, np.arange(10) // 5, folds=3, fold=0)
