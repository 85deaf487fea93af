import gzip
import subprocess
import sys

import numpy as np
import pytest

from mlbench.datasets import builtin
from mlbench.datasets.identity import data_hash, source_hash
from mlbench.datasets.load import load
from mlbench.schema import Component, UserError


def spec(name, **params):
    return Component(name, f"mlbench.datasets.builtin.{name}", params)


def test_mnist_is_the_published_data_in_file_order():
    data = load(spec("mnist"))
    assert (data.X_train.shape, data.X_train.dtype, data.bounds) == ((60_000, 784), np.uint8, (0, 255))
    assert data.image_shape == (28, 28)
    assert data.y_train[:10].tolist() == [5, 0, 4, 1, 9, 2, 1, 3, 1, 4]
    assert np.bincount(data.y_test).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    raw = gzip.decompress((builtin.MNIST_FOLDER / "t10k-images-idx3-ubyte.gz").read_bytes())
    assert data.X_test.tobytes() == raw[16:]


def test_mnist_loads_without_the_heavy_libraries():
    code = """
import sys
from mlbench.datasets.identity import Component, data_hash, source_hash
spec = Component("mnist", "mlbench.datasets.builtin.mnist", {"train_size": 5})
source_hash(spec)
assert "numpy" not in sys.modules
from mlbench.datasets.load import load
data_hash(load(spec))
assert not {"pandas", "pooch", "pyarrow", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_circle_covers_half_of_the_square():
    data = load(spec("circle_in_square"))
    assert (len(data.y_train), len(data.y_test)) == (1_000, 10_000)
    inside = np.hypot(*(data.X_test - 0.5).T) < 0.398942280401
    assert np.array_equal(data.y_test == 0, inside)
    assert inside.mean() == pytest.approx(0.5, abs=0.015)


def test_the_circles_sizes_leave_each_other_alone():
    small, large = (load(spec("circle_in_square", train_size=size, test_size=50)) for size in (10, 2_000))
    assert len(large.y_train) == 2_000
    assert np.array_equal(small.X_test, large.X_test) and np.array_equal(small.test_ids, large.test_ids)
    assert np.array_equal(small.X_train, large.X_train[:10])


def test_ids_are_equal_only_for_the_same_generated_row():
    sets = [
        load(spec("circle_in_square"), seed=s, evaluate=e) for s in (0, 1) for e in ("test", "validation")
    ]
    ids = np.concatenate([data.test_ids for data in sets])
    assert len(np.unique(ids)) == len(ids)


def test_a_huge_circle_is_refused():
    with pytest.raises(UserError, match="at most"):
        load(spec("circle_in_square", train_size=10**12))


def test_iris_is_split_by_class_and_seed():
    data = load(spec("iris"))
    assert np.unique(data.y_test, return_counts=True)[1].tolist() == [10, 10, 10]
    assert sorted([*data.train_ids, *data.test_ids]) == list(range(150))
    assert data_hash(data) == data_hash(load(spec("iris"))) != data_hash(load(spec("iris"), seed=1))


@pytest.mark.parametrize(
    "params",
    [
        {"train_size": 0},
        {"test_size": 0.2},
        {"train_size": True},
        {"folds": 1},
        {"shuffle": "no"},
        {"image_shape": 28},
    ],
)
def test_a_bad_option_is_named_before_loading(params):
    with pytest.raises(UserError, match=f"dataset.{next(iter(params))} must be"):
        source_hash(spec("iris", **params))


def test_the_source_hash_follows_content_not_names(file):
    def of(path):
        return source_hash(Component("file", "reader", {"path": path}))

    first = of(file("a,b\n1,2\n"))
    assert first == of(file("a,b\n1,2\n", "copy.csv"))
    assert first != of(file("a,b\n1,23\n"))
    with pytest.raises(UserError, match="there is no file"):
        of("absent.csv")


@pytest.mark.parametrize("column, value", [("species", "robin"), ("mass_mg", 1.0), ("site", None)])
def test_the_data_hash_sees_one_changed_cell(birds, read, column, value):
    before = data_hash(read(birds))
    birds.loc[0, column] = value
    assert data_hash(read(birds)) != before
