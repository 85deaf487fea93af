"""Compressed text, ARFF, KEEL, LIBSVM, and headers and cells that look like something else."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from mlbench.datasets.user import read_dataset
from mlbench.schema import UserError

ARFF = """% Trees
@RELATION trees
@ATTRIBUTE 'leaf length' NUMERIC
@ATTRIBUTE site {1,2}
@ATTRIBUTE kind {elm,'red oak'}
@DATA
5.5,1,elm
?,2,'red oak'
6,2,elm
"""
KEEL = "@relation t\n@attribute leaf_length real[4.0, 9.0]\n@attribute site{1, 2}\n"
KEEL += "@attribute kind {elm, 'red oak'}\n"
KEEL += "@inputs leaf_length, site\n@outputs kind\n@data\n5.5, 1, elm\n<null>, 2, 'red oak'\n6, 2, elm\n"
LIBSVM = "-1 1:5.2 3:2.5\n+1 2:1.5\n-1 1:4.8 2:1\n"


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_files(birds, tmp_path, assert_birds, suffix):
    path = tmp_path / f"a.csv.{suffix}"
    birds.to_csv(path, index=False)
    assert_birds(read_dataset(path, "species"))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(UserError, match="cannot be read"):
        read_dataset(path, "species")


def test_other_binary_files_are_called_binary(read):
    with pytest.raises(UserError, match="is a binary file"):
        read(np.random.default_rng(0).bytes(999))


@pytest.mark.parametrize("content, target", [(ARFF, "kind"), (KEEL, None), (ARFF.replace("\n", "\r\n"), -1)])
def test_arff_and_keel(read, content, target):
    data = read(content, target)
    assert data.y_train.tolist() == ["elm", "red oak", "elm"] and data.X_train.site.tolist() == [
        "1",
        "2",
        "2",
    ]
    np.testing.assert_array_equal(data.X_train.iloc[:, 0], [5.5, np.nan, 6])


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_with_a_test_file_that_lacks_the_last_feature(tmp_path, zero_based):
    X, y = np.random.default_rng(0).random((12, 3)).round(3), np.arange(12) % 2 * 2 - 1
    X[8:, 2] = 0
    for name, rows in (("a", slice(8)), ("b", slice(8, None))):
        dump_svmlight_file(X[rows], y[rows], str(tmp_path / name), zero_based=zero_based, comment="made up")
    data = read_dataset(tmp_path / "a", 0, test_path=tmp_path / "b")
    assert np.array_equal(np.r_[data.X_train, data.X_test], X) and data.y_train.tolist() == y[:8].tolist()


@pytest.mark.parametrize("whole", [ARFF, KEEL, LIBSVM, "1.5  2 elm\n 2.5 3 oak\n" * 3])
def test_random_damage_never_escapes_as_another_error(read, whole):
    rng, outcomes = np.random.default_rng(0), set()
    pieces = ['"', "'", ",", " ", "\n", "{", "}", "%", ":", "@", "9" * 30, "inf", "\\", ""]
    for _ in range(60):
        at = rng.integers(len(whole))
        try:
            data = read(
                whole[:at] + rng.choice(pieces) + whole[at + rng.integers(4) :], 0 if whole == LIBSVM else -1
            )
            outcomes.add(len(data.X_train) == len(data.y_train))
        except UserError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize("width", [2, 3, 8])
@pytest.mark.parametrize("index", [True, False])
def test_pandas_default_header(read, width, index):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, width)).round(2) + 0.001)
    frame[width - 1] = np.arange(20) % 2
    data = read(frame.to_csv(index=index), width - 1)
    assert data.X_train.shape == (20, width - 1) and data.y_train.tolist() == [0, 1] * 10


def test_a_first_row_of_0_1_2_among_small_numbers_is_asked_about(read):
    with pytest.raises(UserError, match=r"dataset\.header="):
        read("0,1,2\n" + "1,0,1\n2,2,0\n" * 5, 2)


def test_lists_of_answers_beside_decimal_points_are_categories(birds, read):
    assert read(birds.assign(picked=["1", "1,2", "2,3", "3"] * 15)).X_train.picked[1] == "1,2"
    birds["depth"] = [f"{i},5" for i in range(60)]
    with pytest.raises(UserError, match=r"other decimal mark: set dataset\.keep=depth"):
        read(birds)
    assert read(birds, keep="depth").X_train.depth[1] == 1.5


def test_an_infinite_label_names_its_row(read):
    with pytest.raises(UserError, match="'inf' in species, data row 3"):
        read("x,species\n1.5,0\n2.5,1\n3.5,inf\n")
    assert read("x,species\n1.5,inf\n2.5,well\n").y_train.tolist() == ["inf", "well"]
