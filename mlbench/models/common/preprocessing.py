"""Imputes, encodes and scales rows for a model, from the training rows alone."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from mlbench.models.common.base import check_choice

MAX_CATEGORIES = 100
MEDIAN_ROWS = 50_000  # past this many, evenly spaced rows stand for all
BLOCK_ROWS = 4000
MISSING = ""


class Preprocessor(TransformerMixin, BaseEstimator):
    """Turns an array, or a DataFrame of number and text columns, into finite numbers.

    A missing number becomes its column's median. A text column becomes a 0/1 column for each of its
    MAX_CATEGORIES commonest values, "missing" being one; any other value is all zeros. These come after the
    number columns and are never scaled.

    ``scaling`` is ``none``, ``range`` (to [0, 1]) or ``standard`` (mean 0, variance 1). Rows with known
    ``bounds`` are complete and share one scale already, so only ``range`` changes them.

    After ``fit``, ``bounds_`` is the range of the output, or None where that is unknown.
    """

    def __init__(
        self,
        scaling: str = "standard",
        bounds: tuple[float, float] | None = None,
        feature_names: Sequence[str] | None = None,
        categories: str = "one_hot",
    ) -> None:
        self.scaling = scaling
        self.bounds = bounds
        self.feature_names = feature_names
        self.categories = categories

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"categories": "one_hot"} | state)

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("scaling", self.scaling, ("none", "range", "standard"))
        is_table = hasattr(X, "columns")
        X = X if is_table else np.asarray(X)
        self.n_features_in_: int = X.shape[1]
        names = X.columns if is_table else self.feature_names or (f"x{i}" for i in range(X.shape[1]))
        self.columns_ = [str(name) for name in names]
        self.layout_: dict[str, Any] = dict(X.attrs) if is_table else {}  # how the file looked, for new ones
        self.text_columns_ = (
            [i for i, kind in enumerate(X.dtypes) if kind.kind not in "fiub"] if is_table else []
        )
        self.categories_ = [_commonest(X.iloc[:, i]) for i in self.text_columns_]
        self.bounds_ = (0.0, 1.0) if self.scaling == "range" else self.bounds
        width = self.n_features_in_ - len(self.text_columns_)
        self.fill_, self.offset_, self.scale_ = np.zeros(width), np.zeros(width), np.ones(width)
        if self.bounds is None:
            columns = self._number_arrays(X) if is_table else X.T
            for i, column in enumerate(columns):
                self.fill_[i], self.offset_[i], self.scale_[i] = self._measure(np.ascontiguousarray(column))
        elif self.scaling == "range":
            self.offset_[:], self.scale_[:] = self.bounds[0], self.bounds[1] - self.bounds[0]
        return self

    def _measure(self, column: np.ndarray) -> tuple[float, float, float]:
        """The fill, offset and scale of a column."""
        low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
        if np.isnan(low):
            return 0.0, 0.0, 1.0
        if not np.isfinite(high - low):
            raise ValueError("the rows contain infinity, or numbers too far apart to subtract")
        missing = np.isnan(column)
        known = column[~missing] if missing.any() else column
        fill = float(np.median(known[:: len(known) // MEDIAN_ROWS + 1].astype(np.float64)))
        if self.scaling == "none":
            return fill, 0.0, 1.0
        if self.scaling == "range" or low == high:
            return fill, low, high - low or 1.0
        # In [0, 1], so that squares of huge or tiny values stay finite.
        unit = (np.where(missing, fill, column.astype(np.float64, copy=False)) - low) / (high - low)
        return fill, low + (high - low) * unit.mean(), (high - low) * unit.std()

    def transform(self, X: Any) -> Any:
        X = X if hasattr(X, "columns") else np.asarray(X)
        if X.ndim != 2 or X.shape[1] != self.n_features_in_:
            raise ValueError(f"the rows have shape {X.shape}, but {self.n_features_in_} columns were fitted")
        is_table = hasattr(X, "columns")
        if is_table and (names := [str(name) for name in X.columns.tolist()]) != self.columns_:
            X = self._in_fitted_order(X, names)
        if self.text_columns_ and not is_table:
            raise ValueError("the rows must be a DataFrame, since text columns were fitted")
        if self.bounds is not None and self.scaling != "range":
            return X.to_numpy(np.float64) if is_table else X
        if self.categories == "native":
            return self._native(X)
        width = len(self.fill_)
        dtype = np.float32 if not is_table and X.dtype == np.uint8 else np.float64
        rows = np.zeros((len(X), width + sum(map(len, self.categories_))), dtype)
        ones = list(self._ones(X))
        for first, block in self._number_blocks(X):  # in blocks, which stay in the CPU's cache
            out = rows[first : first + len(block)]
            self._scale(block, out[:, :width])
            for codes, places in ones:
                place = places.take(codes[first : first + len(block)])
                seen = np.flatnonzero(place >= 0)
                out.reshape(-1)[seen * out.shape[1] + place[seen]] = 1
        return rows

    def _native(self, X: Any) -> Any:
        import pandas as pd

        numbers = np.asarray(X.take(self._number_columns(), axis=1), np.float64)
        numbers = (numbers - self.offset_) / self.scale_
        if not self.text_columns_:
            return numbers
        columns = list(numbers.T)
        for column, categories in zip(self.text_columns_, self.categories_, strict=True):
            codes, values = _factorize(X.iloc[:, column])
            place = {category: i for i, category in enumerate(categories)}
            codes = np.array([place.get(value, len(place)) for value in values])[codes]
            columns.append(pd.Categorical.from_codes(codes, range(len(place) + 1)))
        return pd.DataFrame({f"f{i}": column for i, column in enumerate(columns)})

    def _number_blocks(self, X: Any) -> Iterator[tuple[int, np.ndarray]]:
        """The first row of each block, and its number columns."""
        starts = range(0, len(X), BLOCK_ROWS)
        if not hasattr(X, "columns"):
            yield from ((first, X[first : first + BLOCK_ROWS]) for first in starts)
        elif len(starts) == 1:  # pandas is slow to hand out columns one by one
            yield (
                0,
                (X.take(self._number_columns(), axis=1) if self.text_columns_ else X).to_numpy(np.float64),
            )
        else:
            columns = self._number_arrays(X)
            for first in starts:
                pieces = [column[first : first + BLOCK_ROWS] for column in columns]
                yield first, np.array(pieces).reshape(len(columns), min(BLOCK_ROWS, len(X) - first)).T

    def _ones(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each text column: its rows' codes, and the output column of each code, or -1."""
        start = len(self.fill_)
        for column, categories in zip(self.text_columns_, self.categories_, strict=True):
            codes, values = _factorize(X.iloc[:, column])
            place = {category: start + i for i, category in enumerate(categories)}
            yield codes, np.array([place.get(value, -1) for value in values])
            start += len(categories)

    def _scale(self, block: np.ndarray, out: np.ndarray) -> None:
        if block.dtype.kind == "f" and (missing := np.isnan(block)).any():
            block = np.where(missing, self.fill_, block)
        out[...] = block
        if self.scaling != "none":
            out -= self.offset_.astype(out.dtype)
            out /= self.scale_.astype(out.dtype)

    def _in_fitted_order(self, X: Any, names: list[str]) -> Any:
        if absent := set(self.columns_) - set(names):
            raise ValueError(f"the rows lack the fitted columns {sorted(absent)}")
        return X.set_axis(names, axis=1)[self.columns_]

    def _number_columns(self) -> np.ndarray:
        return np.delete(np.arange(self.n_features_in_), self.text_columns_)

    def _number_arrays(self, X: Any) -> list[np.ndarray]:
        text = set(self.text_columns_)
        return [column.to_numpy(np.float64) for i, (_, column) in enumerate(X.items()) if i not in text]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names of the output's columns; ``island=Dream`` for a category."""
        names = [self.columns_[i] for i in self._number_columns()]
        if self.categories == "native":
            return np.array(names + [self.columns_[i] for i in self.text_columns_], dtype=object)
        for column, categories in zip(self.text_columns_, self.categories_, strict=True):
            names += [f"{self.columns_[column]}={category or '(missing)'}" for category in categories]
        return np.array(names, dtype=object)

    def to_user_units(self, values: Any) -> np.ndarray:
        """Undo the scaling of vectors in the model's space. A category's column stays between 0 and 1."""
        result = np.array(values, dtype=np.float64)
        result[..., : len(self.scale_)] *= self.scale_
        result[..., : len(self.scale_)] += self.offset_
        return result

    def check_state(self) -> None:
        """Refuse fitted state that does not fit together."""
        check_choice("scaling", self.scaling, ("none", "range", "standard"))
        text = self.text_columns_
        if self.bounds is not None and (text or np.shape(self.bounds) != (2,)):
            raise ValueError("the bounds are not a range of number columns")
        if not isinstance(self.layout_, dict) or len(set(self.columns_)) < len(self.columns_):
            raise ValueError("the description of the training file is malformed")
        names = [*self.columns_, *(category for categories in self.categories_ for category in categories)]
        if len(self.columns_) != self.n_features_in_ or not all(isinstance(name, str) for name in names):
            raise ValueError("the column names do not match the columns")
        if len(text) != len(self.categories_) or text != sorted(set(text) & set(range(self.n_features_in_))):
            raise ValueError("the text columns do not match their categories")
        for values in (self.fill_, self.offset_, self.scale_):
            if values.shape != (self.n_features_in_ - len(text),) or not np.isfinite(values).all():
                raise ValueError("the column statistics do not match the number columns")
        if not (self.scale_ > 0).all():
            raise ValueError("a column's scale is not positive")


def _factorize(column: Any) -> tuple[np.ndarray, list[str]]:
    """Each row's index into a list of values. The last, which -1 stands for, is MISSING."""
    array = column.array
    is_coded = hasattr(array, "codes") and len(array.categories) <= len(array)
    codes, values = (array.codes, array.categories) if is_coded else array.factorize()
    return codes, [*map(str, values.tolist()), MISSING]


def _commonest(column: Any) -> list[str]:
    codes, values = _factorize(column)
    counts = np.bincount(codes.astype(np.intp) + 1).tolist()
    ranked = sorted((-count, values[code]) for code, count in enumerate(counts, -1) if count)
    return sorted({value for _, value in ranked[:MAX_CATEGORIES]})
