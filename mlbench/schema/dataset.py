"""The rows that a case learns from and is tested on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    Rows: TypeAlias = np.ndarray | pd.DataFrame


@dataclass(frozen=True)
class Dataset:
    """Training and test rows, one sample a row, as they were read: nothing is imputed, encoded or scaled.

    ``X_*`` is an array, or for a table a DataFrame of float columns (NaN where missing) and text columns.
    ``test_ids`` names each test row within its source, so that repeats over the same rows can be recognised.
    Test rows that share a number in ``test_groups`` are not independent. ``test_times`` is each test row's
    rank in time, if the rows have an order in time; training rows are then earlier, and in that order. Both
    mean the same in every fold. ``groups_train`` and ``times_train`` are the same for the training rows.
    ``facts`` are JSON values for the report, such as the target's name.
    """

    X_train: Rows
    y_train: np.ndarray
    X_test: Rows
    y_test: np.ndarray
    test_ids: np.ndarray
    feature_names: tuple[str, ...] | None = None
    bounds: tuple[float, float] | None = None
    image_shape: tuple[int, ...] | None = None
    groups_train: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    train_ids: np.ndarray | None = None
    test_groups: np.ndarray | None = None
    test_times: np.ndarray | None = None
    times_train: np.ndarray | None = None
    facts: dict[str, Any] = field(default_factory=dict)
