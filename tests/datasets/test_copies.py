import numpy as np
import pandas as pd
import pytest

from mlbench.datasets.duplicates import copies
from mlbench.datasets.rounded_copies import rounded_copies
from mlbench.datasets.splits import hold_out
from mlbench.datasets.user import read_dataset


@pytest.fixture
def repeated():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 6)).round(2), columns=list("abcdef"))
    frame = frame.assign(site=rng.choice(["wood", "fen"], 200), species=rng.choice(["wren", "tit"], 200))
    frame.loc[::7, "b"] = np.nan
    return pd.concat([frame, frame[:80]], ignore_index=True)


@pytest.mark.parametrize("settings", [{}, {"folds": 3}])
def test_a_copy_never_crosses_a_split(repeated, load_file, settings):
    data = load_file(repeated, **settings)
    for split in (data, hold_out(data, 0)):
        assert len(split.X_test) > 30 and split.X_train.merge(split.X_test).empty


def test_only_whole_rows_with_their_label_are_copies(repeated):
    repeated.loc[200, "f"], repeated.loc[201, "species"] = 9.0, "owl"
    groups = copies(repeated.drop(columns="species"), pd.factorize(repeated.species)[0])
    assert (groups[:80] == groups[200:]).tolist() == [False] * 2 + [True] * 78
    assert len(set(groups)) == 202


@pytest.mark.parametrize("values", [2, 8])
def test_rows_that_repeat_by_chance_are_no_copies(values):
    frame = pd.DataFrame(
        np.random.default_rng(0).integers(values, size=(300, 3)), columns=list("abc"), dtype=float
    )
    assert frame.duplicated().sum() > 30 and copies(frame, np.zeros(300, int)) is None


@pytest.mark.parametrize("times, extra", [(2, 0), (2, 1), (5, 0)])
@pytest.mark.parametrize("kind", ["table", "array", "wide array", "pixels", "few values"])
def test_copies_in_every_format_and_at_any_share(kind, times, extra):
    rng = np.random.default_rng(0)
    shape = (300, {"wide array": 150, "few values": 3}.get(kind, 16))
    X, y = rng.integers(8 if kind == "few values" else 256, size=shape), rng.integers(2, size=300)
    rows = np.r_[np.tile(np.arange(300), times), np.arange(extra)]
    X = X[rows] if "array" in kind else pd.DataFrame(X[rows])
    data = read_dataset((X, y[rows]), image_shape=[4, 4] if kind == "pixels" else None)
    assert np.array_equal(data.groups_train, data.groups_train[rows]) and len(set(data.groups_train)) > 200


def test_rows_that_recur_with_either_label_are_no_copies():
    rng = np.random.default_rng(0)
    towns = rng.normal(size=(40, 6))[rng.integers(40, size=1000)]
    assert copies(towns, rng.integers(2, size=1000)) is None


def test_a_copy_under_another_name_joins_both_groups(repeated, read):
    groups = read(repeated.assign(nest=np.arange(280) // 2), group="nest").groups_train
    assert np.array_equal(groups[:80], groups[200:]) and len(set(groups)) == 100


def test_an_oversampled_class_is_copies_and_a_default_row_is_not():
    X = np.random.default_rng(0).normal(size=(610, 2))
    groups = copies(np.r_[X[10:], X[:10].repeat(60, axis=0)], np.arange(1200) // 600)
    assert len(set(groups[600:])) == 10
    assert copies(np.r_[X, np.zeros((300, 2))], np.zeros(910, int)) is None


ROUNDINGS = {
    "two decimals": lambda X: X.round(2),
    "half up": lambda X: np.floor(X * 100 + 0.5) / 100,
    "four digits": np.vectorize(lambda value: float(f"{value:.4g}")),
    "float32": lambda X: X.astype(np.float32).astype(np.float64),
}


@pytest.mark.parametrize("how", ROUNDINGS)
@pytest.mark.parametrize("decimals", [5, 15])
def test_rounded_copies_stay_with_their_originals(how, decimals):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 8)).round(decimals), rng.integers(2, size=300)
    X, y = np.r_[X, ROUNDINGS[how](X[:60])], np.r_[y, y[:60]]
    for rows in (X, pd.DataFrame(X).assign(site=["wood", "fen"] * 180)):
        groups = read_dataset((rows, y)).groups_train
        assert np.array_equal(groups[:60], groups[300:]) and len(set(groups)) == 300


@pytest.mark.parametrize("width", [2, 3, 8])
def test_other_rows_of_another_precision_are_no_copies(width):
    X = np.random.default_rng(0).normal(size=(2000, width))
    X[:1000] = X[:1000].round(2)
    assert rounded_copies(X, np.zeros(2000, int)) is None
