"""A data set's rows, picked and prepared for drawing."""

import numpy as np

from mlbench.datasets.splits import take
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.schema import Dataset


def column_names(data: Dataset) -> list[str]:
    """The user's names for the columns, or x0, x1 and so on."""
    return list(data.feature_names or (f"x{i}" for i in range(data.X_train.shape[1])))


def per_class(y: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """For each class of ``y`` in sorted order, up to ``count`` of its rows, drawn at random."""
    rng = np.random.default_rng(seed)
    return [rng.permutation(np.flatnonzero(y == label))[:count] for label in np.unique(y)]


def comparable(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Training rows as numbers between which Euclidean distance makes sense: tables are standardised."""
    prepare = Preprocessor("standard", bounds=data.bounds, feature_names=data.feature_names)
    return np.asarray(prepare.fit_transform(take(data.X_train, rows)), np.float32)
