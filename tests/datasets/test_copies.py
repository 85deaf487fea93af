import numpy as np
import pandas as pd
import pytest

from mlbench.datasets.duplicates import copies
from mlbench.datasets.splits import hold_out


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
