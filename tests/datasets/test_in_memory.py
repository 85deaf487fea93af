"""A DataFrame or arrays get the same care as a file."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mlbench.datasets.identity import data_hash, source_hash
from mlbench.datasets.load import load, read, whole
from mlbench.datasets.user import read_dataset
from mlbench.schema import Component, Payload, UserError


def spec(value, digest="a", **params):
    params = {"path": None, "target": "species"} | params
    return Component(
        "file", "mlbench.datasets.user.read_dataset", params, Payload(pickle.dumps(value), digest)
    )


def test_a_frame_gives_its_files_rows(birds, load_file):
    assert data_hash(load(spec(birds))) == data_hash(load_file(birds))
    assert source_hash(spec(birds)) != source_hash(spec(birds, "b"))


def test_every_dtype(birds, assert_birds):
    birds = birds.astype({"species": "category", "wing span": "Float64", "mass_mg": object, "site": object})
    extra = {
        "seen": pd.date_range("2024-01-01", periods=60, tz="CET")[np.arange(60) * 7 % 60],
        "month": pd.period_range("2024-01", periods=60, freq="M")[np.arange(60) * 7 % 60],
        "tags": [[1]] * 60,
    }
    assert_birds(
        read_dataset(birds.assign(**extra).set_axis(pd.Index(np.arange(60) ** 3, name="n")), "species")
    )
    more = {
        "code": pd.Categorical([10, 20] * 30),
        "band": pd.cut(np.arange(60) % 7, 2),
        "flag": [True, False] * 30,
        "mixed": [1, "a"] * 30,
        "wait": pd.to_timedelta(np.arange(60) % 4, "min"),
        "share": ["80%", "5%"] * 30,
    }
    X = read_dataset(birds.assign(**more), "species").X_train
    assert X.select_dtypes("category").columns.tolist() == ["site", "code", "band", "flag", "mixed"]
    assert X.wait[:2].tolist() == [0, 60] and X.share[:2].tolist() == [0.8, 0.05]


def test_names_that_are_not_text(birds, assert_birds):
    assert_birds(read_dataset(birds.set_axis([3, 2, 1, 0], axis=1), 3))
    assert_birds(
        read_dataset(birds.set_axis(pd.MultiIndex.from_product([["a", "b"], ["x", "y"]]), axis=1), "a x")
    )


def test_pairs(birds, assert_birds):
    X, y = birds.iloc[:, 1:], birds.species
    for pair in [
        (X, y),
        (X, y.tolist()),
        (X, y.to_frame()),
        (X.to_numpy(), y.to_numpy()),
        (X.values.tolist(), y),
    ]:
        assert_birds(read_dataset(pair))
    numbers = X[["mass_mg"]].to_numpy()
    for rows in (numbers, numbers[:, 0], sparse.csr_array(numbers), X.mass_mg):
        assert np.array_equal(read_dataset((rows, y)).X_train, numbers)


def test_bad_pairs(birds):
    for pair, cause in [
        ((birds, birds.species), "take the labels out"),
        ((np.ones((3, 2)), [0, 1]), "y has 2 labels"),
        ((np.ones((3, 2)), np.eye(3)), "one label a row"),
        (([[1], [1, 2]], [0, 1]), "differ in length"),
    ]:
        with pytest.raises(UserError, match=cause):
            read_dataset(pair)


def test_whole_has_the_test_files_rows_too(birds, file):
    data = whole(read(spec(birds[::2], test_path=file(birds[1::2]))))
    assert data.X_train.mass_mg.tolist() == [*birds.mass_mg[::2], *birds.mass_mg[1::2]]
    assert (
        not len(data.y_test) and data.facts["rows"] == 60 and data.X_train.attrs["target_name"] == "species"
    )


def test_text_that_is_not_unicode_is_named(birds):
    with pytest.raises(UserError, match="site holds text that is not valid Unicode"):
        read_dataset(birds.assign(site=pd.Series(["a\udce9", "b"] * 30, dtype=object)), "species")
