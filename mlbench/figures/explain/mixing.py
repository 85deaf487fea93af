"""Rows put together from the parts of other rows, which is how SHAP and permutation importance probe."""

from typing import Any

import numpy as np
import pandas as pd

from mlbench.figures.explain.subject import Subject

PATCHES = 7  # along each side of a picture


def parts_of(subject: Subject) -> tuple[list[str], np.ndarray]:
    """The names of a row's parts, and each column's part. A part is a column, or a patch of a picture."""
    if not (shape := subject.image_shape):
        return list(subject.prepare.columns_), np.arange(subject.prepare.n_features_in_)
    down, across = (np.array_split(np.arange(side), min(side, PATCHES)) for side in shape[:2])
    owners, names = np.empty(shape, int), list[str]()
    for ys in down:
        for xs in across:
            owners[np.ix_(ys, xs)] = len(names)
            names.append(f"pixels ({ys[0]}–{ys[-1]}, {xs[0]}–{xs[-1]})")
    return names, owners.ravel()


def mix(pool: Any, picks: np.ndarray) -> Any:
    """Rows whose cell (i, j) comes from row ``picks[i, j]`` of ``pool``."""
    if not hasattr(pool, "columns"):
        return np.take_along_axis(pool, picks, axis=0)
    columns = pd.DataFrame(pool).items()  # without attrs, which pandas would copy for each column
    mixed = pd.DataFrame({name: cells.array.take(picks[:, j]) for j, (name, cells) in enumerate(columns)})
    mixed.attrs = pool.attrs
    return mixed
