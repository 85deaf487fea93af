"""A DataFrame or ``(X, y)`` -> a Table, so that its columns are then read as a file's are."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.cells.table import Table, column_names, plain_table
from mlbench.schema import UserError


def from_frame(frame: pd.DataFrame, called: str = "the DataFrame") -> Table:
    """An index counts as a column, though never as a feature, if it has a name or holds dates."""
    frame = pd.DataFrame(frame, copy=False)  # without attrs, which pandas would copy for each column
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    index = [
        level
        for level in levels
        if level.name not in frame.columns.tolist()
        and (level.name is not None or isinstance(level, pd.DatetimeIndex | pd.PeriodIndex))
    ]
    header = [*frame.columns, *("index" if level.name is None else level.name for level in index)]
    names = column_names([_name(name) for name in header], len(header))
    series: dict[str, Any] = dict(zip(names, [*(column for _, column in frame.items()), *index], strict=True))
    categorical = {name for name, column in series.items() if isinstance(column.dtype, pd.CategoricalDtype)}
    columns = {name: _cells(column) for name, column in series.items()}
    return plain_table(Path(called), columns, categorical=categorical, index=set(names[frame.shape[1] :]))


def from_pair(X: Any, y: Any) -> Table:
    """Rows are paired by position, as scikit-learn does."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        y = y if isinstance(y, np.ndarray) else np.array(y, dtype=object)
        if y.ndim != 1 and y.shape[1:] != (1,):
            raise UserError(f"y must have one label a row, but its shape is {y.shape}")
        y = pd.Series(y.ravel())
    if hasattr(X, "toarray"):
        X = X.toarray()
    if not isinstance(X, pd.DataFrame | pd.Series | np.ndarray):
        X = _as_array(X)
    if X.ndim == 0 or len(X) != len(y):
        raise UserError(f"X has the shape {X.shape}, but y has {len(y):,} labels")
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        table = Table(Path("X"), {}, block=X if X.ndim > 1 else X[:, None])
    elif isinstance(X, np.ndarray):
        table = from_frame(as_frame(X.reshape(len(X), -1)), "X")
    else:
        table = from_frame(pd.DataFrame(X), "X")
    name = column_names(["y" if y.name is None else _name(y.name)], 1)[0]
    if name in table.columns and y.name is not None:
        raise UserError(f"X has a column {name}, as y is named: take the labels out of X")
    name = "target" if name in table.columns else name
    if not (labels := plain_table(table.path, {name: _cells(y)}).columns):
        raise UserError("y must hold numbers or text, one label a row")
    return replace(table, columns=table.columns | labels, target=name)


def array_names(width: int) -> list[str]:
    return [f"x{i}" for i in range(width)]


def as_frame(matrix: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(matrix, columns=array_names(matrix.shape[1]))


def _as_array(rows: Any) -> np.ndarray:
    try:
        array = np.asarray(rows)
    except ValueError:
        raise UserError("the rows of X differ in length") from None
    return array if array.dtype.kind in "biuf" else np.array(rows, dtype=object)


def _name(name: object) -> str:
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def _cells(column: Any) -> pa.ChunkedArray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        return _cells(column.array.categories).take(pa.array(codes, mask=codes < 0))
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    if isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
        column = column.astype("str")
    try:
        try:
            cells = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # objects of several types
            cells = pa.array(column.astype("str"), from_pandas=True)
    except UnicodeError as error:
        raise UserError(f"the column {column.name} holds text that is not valid Unicode: {error}") from None
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
