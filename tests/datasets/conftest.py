import numpy as np
import pandas as pd
import pytest

from mlbench.datasets.load import load
from mlbench.datasets.user import read_dataset
from mlbench.schema import Component


@pytest.fixture
def birds():
    """Sixty rows with a text label, decimals, whole numbers in the thousands, a category and gaps."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "species": np.repeat(["wren", "robin", "grey heron"], 20),
            "wing span": (rng.normal(size=60) + np.repeat([15, 22, 170], 20)).round(1),
            "mass_mg": rng.integers(9_000, 900_000, 60).astype(float),
            "site": rng.choice(["Côte", "Wood, north", "Marsh"], 60),
        }
    )
    frame.loc[[3, 41], "wing span"] = np.nan
    frame.loc[7, "site"] = None
    return frame


@pytest.fixture
def file(tmp_path):
    """``file(text or DataFrame)`` writes a file and gives its path."""

    def write(content, name="data.csv"):
        text = content if isinstance(content, str | bytes) else content.to_csv(index=False)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return str(tmp_path / name)

    return write


@pytest.fixture
def read(file):
    """``read(content, target, ...)`` gives all of its rows as training rows."""
    return lambda content, target="species", **options: read_dataset(file(content), target, **options)


@pytest.fixture
def load_file(file):
    def run(content, seed=0, fold=None, evaluate="test", **params):
        params = {"path": file(content), "target": "species"} | params
        spec = Component("file", "mlbench.datasets.user.read_dataset", params)
        return load(spec, seed=seed, fold=fold, evaluate=evaluate)

    return run


@pytest.fixture
def assert_birds(birds):
    def check(data):
        assert data.y_train.tolist() == birds["species"].tolist()
        assert data.X_train.shape == (60, 3)
        np.testing.assert_allclose(data.X_train.iloc[:, :2], birds[["wing span", "mass_mg"]], rtol=1e-15)
        assert data.X_train.iloc[:, 2].astype("str").fillna("").tolist() == birds["site"].fillna("").tolist()

    return check
