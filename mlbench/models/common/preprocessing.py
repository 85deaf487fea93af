"""Imputes, encodes and scales rows for a model, from the training rows alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from mlbench.cells.in_memory import array_names, from_frame
from mlbench.cells.layout import check_layout, read_as_trained, used_columns, with_names
from mlbench.cells.table import Options
from mlbench.cells.wording import listing
from mlbench.cells.words import MAX_CATEGORIES
from mlbench.labels import encode
from mlbench.models.common.base import check_choice
from mlbench.models.common.categories import as_written, class_shares, codes_of, commonest, too_wide
from mlbench.models.common.text import check_text_model, fit_text, text_vectors
from mlbench.schema import UserError
from mlbench.schema.case import Categories, Scaling

MEDIAN_ROWS = 50_000  # past this many, evenly spaced rows stand for all
BLOCK_ROWS = 4000
RAW = ("raw", "text")
FARTHEST = 1e15  # whose square is still a float32
TEXT_LENGTH = 4  # of a text's vector, which so weighs as much as 16 standardised numbers
# What format 1 of the saved models lacks.
LATER_STATE: dict[str, Any] = {
    "gap_columns_": [],
    "shares_": {},
    "free_text_columns_": [],
    "text_models_": [],
}


class Preprocessor(TransformerMixin, BaseEstimator):
    """Turns an array, or a DataFrame of numbers, categories and free text, into finite numbers.

    The output has, in this order:

    - the number columns, with the median where one is missing;
    - a 0/1 column for each of a category column's 100 commonest values, "missing" being one. Any
      other value is all zeros. Where these would fill memory, each value's class shares in ``y`` stand in;
    - a 0/1 column for each number column that had gaps in training, which says where they are;
    - a vector for each column of free text. ``X.attrs["text"]`` names those. It comes from hashed n-grams,
      or from ``text_encoder.encode_texts(texts)``, whose rows have length 1.

    ``scaling`` is ``none``, ``range`` (to [0, 1]) or ``standard`` (mean 0, variance 1). Rows with known
    ``bounds`` are complete and share one scale already, so only ``range`` changes them.

    ``categories="native"`` is for models that handle both themselves: numbers keep their NaN, and a category
    column stays one column, of codes. If there are any, the output is a DataFrame. ``"raw"`` is for
    pipelines that prepare rows themselves: a DataFrame of the input's columns, as they were read.
    ``"text"`` is the same for a table of one column, given as a Series of strings, as vectorizers take it.

    ``transform`` reads a DataFrame as ``mlbench predict`` reads a file. After ``fit``, ``bounds_`` is the
    range of the output or None, and ``text_columns_`` has the positions of the category columns.
    """

    def __init__(
        self,
        scaling: str = "standard",
        bounds: tuple[float, float] | None = None,
        feature_names: Sequence[str] | None = None,
        categories: str = "one_hot",
        text_encoder: Any = None,
    ) -> None:
        self.scaling = scaling
        self.bounds = bounds
        self.feature_names = feature_names
        self.categories = categories
        self.text_encoder = text_encoder

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings = {"categories": "one_hot", "text_encoder": None}
        super().__setstate__(settings | (LATER_STATE if "fill_" in state else {}) | state)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_choices()
        is_table = hasattr(X, "columns")
        self.layout_: dict[str, Any] = dict(X.attrs) if is_table else {}  # how the file looked, for new ones
        X = _without_attrs(X) if is_table else np.asarray(X)
        self.n_features_in_: int = X.shape[1]
        names = X.columns if is_table else self.feature_names or array_names(X.shape[1])
        self.columns_ = [str(name) for name in names]
        worded = [i for i, kind in enumerate(X.dtypes) if kind.kind not in "fiub"] if is_table else []
        self.free_text_columns_ = [i for i in worded if self.columns_[i] in self.layout_.get("text", ())]
        self.text_columns_ = [i for i in worded if i not in self.free_text_columns_]
        self.bounds_ = (0.0, 1.0) if self.scaling == "range" else self.bounds
        self._fit_numbers(X)
        self._fit_categories(X, y)
        texts = [] if self.categories in RAW else self.free_text_columns_
        self.text_models_ = [self._fit_text(X.iloc[:, i]) for i in texts]
        return self

    def _fit_numbers(self, X: Any) -> None:
        width = len(self.number_columns())
        self.fill_, self.offset_, self.scale_ = np.zeros(width), np.zeros(width), np.ones(width)
        self.gap_columns_: list[int] = []  # positions among the number columns
        if self.categories in RAW:  # only for blank_row: a value that each column really had
            self.fill_[:] = [np.nan_to_num(np.fmax.reduce(column)) for column in self._numbers(X)]
            return
        if self.bounds is not None:
            if self.scaling == "range":
                self.offset_[:], self.scale_[:] = self.bounds[0], self.bounds[1] - self.bounds[0]
            return
        numbers = self._numbers(X)
        step = max(1, 50 * BLOCK_ROWS // len(X))  # few columns at a time, which bounds the memory
        for first in range(0, width, step):
            part = slice(first, first + step)
            block = np.array(numbers[part], np.float64)
            missing = np.isnan(block)
            self.fill_[part], self.offset_[part], self.scale_[part] = self._measure(block, missing)
            if self.categories != "native":
                self.gap_columns_ += (first + np.flatnonzero(missing.any(1) & ~missing.all(1))).tolist()

    def _measure(self, block: np.ndarray, missing: np.ndarray) -> tuple[Any, Any, Any]:
        """The fill, offset and scale of each of the columns that are ``block``'s rows. Overwrites it."""
        block[missing.all(1)] = 0
        low, high = np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)
        with np.errstate(over="ignore", invalid="ignore"):
            span = high - low
        if not np.isfinite(span).all():
            raise ValueError("the rows contain infinity, or numbers too far apart to subtract")
        fill = _median(block)
        for i in np.flatnonzero(missing.any(1) & ~missing.all(1)):
            block[i, missing[i]] = fill[i] = _median(block[i, ~missing[i]])
        if self.scaling == "none":
            return fill, 0.0, 1.0
        span[span == 0] = 1
        if self.scaling == "range":
            return fill, low, span
        block -= low[:, None]
        block /= span[:, None]  # in [0, 1], so that squares of huge or tiny values stay finite
        return fill, low + span * block.mean(1), np.where(high > low, span * block.std(1), 1)

    def _fit_categories(self, X: Any, y: Any) -> None:
        columns = [X.iloc[:, i].array for i in self.text_columns_]
        most = None if self.categories in RAW else MAX_CATEGORIES
        self.categories_ = [commonest(column, most) for column in columns]
        self.shares_: dict[str, np.ndarray] = {}
        wide = too_wide(len(X), [len(known) for known in self.categories_])
        if not wide or y is None or self.categories != "one_hot":
            return
        labels = encode(np.asarray(y))[1]
        for i in wide:
            known = self.categories_[i]
            codes = codes_of(columns[i], known)
            table = class_shares(codes, len(known) + 1, labels)
            low, span = table.min(0), np.ptp(table, axis=0) + 1e-12
            if self.scaling == "standard":
                low, span = table[codes].mean(0), table[codes].std(0) + 1e-12
            self.shares_[self.columns_[self.text_columns_[i]]] = (table - low) / span

    def _fit_text(self, column: pd.Series) -> dict[str, np.ndarray]:
        if self.text_encoder is None:
            model, vectors = fit_text(_strings(column))
        else:
            model, vectors = {}, self.text_encoder.encode_texts(_strings(column))
        if self.scaling == "range":
            return model | {"offset": vectors.min(0), "scale": np.maximum(np.ptp(vectors, axis=0), 1e-6)}
        return model | {"offset": vectors.mean(0), "scale": np.full(vectors.shape[1], 1 / TEXT_LENGTH)}

    def transform(self, X: Any) -> Any:
        if not hasattr(X, "columns"):
            X = used_columns(np.asarray(X), self.columns_, self.layout_)
        if is_table := hasattr(X, "columns"):
            X = self._as_fitted(X)
        if X.ndim != 2 or X.shape[1] != self.n_features_in_:
            raise ValueError(f"the rows have shape {X.shape}, but {self.n_features_in_} columns were fitted")
        if not is_table and len(self.fill_) < self.n_features_in_:
            raise ValueError("the rows must be a DataFrame, since text columns were fitted")
        if self.categories in RAW:
            return self._raw(pd.DataFrame(X))
        if self.bounds is not None and self.scaling != "range":
            return X.to_numpy(np.float64) if is_table else X
        native = self.categories == "native"
        codes = [
            codes_of(X.iloc[:, i].array, known)
            for i, known in zip(self.text_columns_, self.categories_, strict=True)
        ]
        widths = self._category_widths()
        width, after = len(self.fill_), len(self.fill_) + sum(widths)
        text_start = after + len(self.gap_columns_)
        dtype = np.float32 if not is_table and X.dtype == np.uint8 else np.float64
        rows = np.zeros((len(X), text_start + sum(len(model["scale"]) for model in self.text_models_)), dtype)
        numbers = self._numbers(X)
        for first in range(0, len(X), BLOCK_ROWS):  # in blocks, which stay in the CPU's cache
            part = slice(first, first + BLOCK_ROWS)
            out = rows[part]
            if width:
                block = (
                    numbers[:, part]
                    if isinstance(numbers, np.ndarray)
                    else np.array([c[part] for c in numbers])
                )
                self._scale(block.T, out[:, :width], out[:, after:text_start])
            if not native:
                self._encode([column[part] for column in codes], widths, out)
        for i, model in zip(self.free_text_columns_, self.text_models_, strict=True):
            vectors = (self._vectors(_strings(X.iloc[:, i]), model) - model["offset"]) / model["scale"]
            rows[:, text_start : text_start + vectors.shape[1]] = vectors
            text_start += vectors.shape[1]
        if not (native and codes):
            return rows
        columns: list[Any] = list(rows.T)
        columns[width:after] = [
            pd.Categorical.from_codes(column, pd.RangeIndex(len(known) + 1), validate=False)
            for column, known in zip(codes, self.categories_, strict=True)
        ]
        return pd.DataFrame({f"f{i}": column for i, column in enumerate(columns)})

    def _raw(self, X: pd.DataFrame) -> pd.DataFrame | pd.Series:
        if self.categories == "text":
            if X.shape[1] > 1:
                raise UserError(
                    f"the model takes one column of text, and the table has {listing(self.columns_)}: "
                    "name the others in dataset.drop, or use a ColumnTransformer"
                )
            return pd.Series(_strings(X.iloc[:, 0]), dtype="str")
        known, text = self.known_categories(), self.text_names()
        columns = {}
        for name, (_, column) in zip(self.columns_, X.items(), strict=True):
            if name in known:
                columns[name] = as_written(column, known[name], name in self.layout_.get("categorical", ()))
            else:
                columns[name] = pd.array(_strings(column), "str") if name in text else column.to_numpy(float)
        return pd.DataFrame(columns)

    def _vectors(self, texts: list[str], model: dict[str, np.ndarray]) -> np.ndarray:
        encoder = self.text_encoder
        return text_vectors(texts, model) if encoder is None else encoder.encode_texts(texts)

    def _as_fitted(self, X: Any) -> pd.DataFrame:
        """The fitted columns, in their order. Cells are parsed only where they must be."""
        is_read = "width" in X.attrs
        X = _without_attrs(X)
        names = [str(name) for name in X.columns.tolist()]
        if names == self.columns_ and is_read:
            return X
        if names != self.columns_ and len(set(names)) == len(names) and set(self.columns_) <= set(names):
            X, names = X.set_axis(names, axis=1)[self.columns_], self.columns_
        if names == self.columns_ and not self.layout_.get("percent"):
            kinds = X.dtypes.tolist()
            if all(isinstance(kinds[i], np.dtype) and kinds[i].kind in "fiu" for i in self.number_columns()):
                return X
        check_layout(self.layout_)
        table = from_frame(X)
        if names == [str(i) for i in range(len(names))] and not set(self.columns_) <= set(names):
            table = replace(table, has_header=False)  # as read_csv(header=None) gives it
        table = with_names(table, self.columns_, self.layout_)
        if absent := sorted(set(self.columns_) - set(table.match(self.columns_))):
            raise UserError(
                f"the rows lack the fitted columns {listing(absent)}; "
                f"{self.n_features_in_} columns were fitted"
            )
        categories, options = self.known_categories(), Options(prefix="")
        return _without_attrs(
            read_as_trained(table, self.columns_, categories, self.text_names(), self.layout_, options)
        )

    def _numbers(self, X: Any) -> Any:
        """The number columns, one after another. A long table's are not copied."""
        if not hasattr(X, "columns"):
            return X.T
        columns = self.number_columns()
        if len(X) > 5 * BLOCK_ROWS:
            return [X.iloc[:, i].to_numpy(np.float64) for i in columns]
        return (X if len(columns) == X.shape[1] else X.take(columns, axis=1)).to_numpy(np.float64).T

    def _scale(self, block: np.ndarray, out: np.ndarray, gaps: np.ndarray) -> None:
        if self.categories != "native" and block.dtype.kind == "f" and (missing := np.isnan(block)).any():
            block = np.where(missing, self.fill_, block)
            gaps[...] = missing[:, self.gap_columns_]
        out[...] = block
        if self.scaling != "none":
            with np.errstate(over="ignore"):
                out -= self.offset_.astype(out.dtype)
                out /= self.scale_.astype(out.dtype)
            # A new cell can be 1e308. Infinity stays, for the model to refuse.
            if block.dtype.kind == "f" and not -FARTHEST < out.min() <= out.max() < FARTHEST:
                np.clip(out, -FARTHEST, FARTHEST, out=out, where=np.isfinite(block))

    def _encode(self, codes: list[np.ndarray], widths: list[int], out: np.ndarray) -> None:
        start = len(self.fill_)
        for i, column, width in zip(self.text_columns_, codes, widths, strict=True):
            if (shares := self.shares_.get(self.columns_[i])) is not None:
                out[:, start : start + width] = shares[column]
            else:
                seen = np.flatnonzero(column < width)
                out[seen, start + column[seen].astype(np.intp)] = 1
            start += width

    def _category_widths(self) -> list[int]:
        if self.categories == "native":
            return [1] * len(self.categories_)
        known = self.known_categories()
        return [self.shares_[name].shape[1] if name in self.shares_ else len(known[name]) for name in known]

    def blank_row(self) -> Any:
        """A row that the model can take: empty where gaps are handled here, and otherwise of known values."""
        if self.bounds is not None:
            return np.zeros((1, self.n_features_in_), np.uint8)
        cells: dict[str, Any] = dict.fromkeys(self.columns_, np.nan)
        if self.categories in RAW:
            cells |= {
                self.columns_[i]: value for i, value in zip(self.number_columns(), self.fill_, strict=True)
            }
            cells |= {name: known[-1] for name, known in self.known_categories().items()}
        row = pd.DataFrame(cells, [0])
        row.attrs["width"] = self.n_features_in_  # as read already, so that no unit is looked for
        return row

    def number_columns(self) -> list[int]:
        """Positions in the input of the columns that the output starts with."""
        worded = {*self.text_columns_, *self.free_text_columns_}
        return [i for i in range(self.n_features_in_) if i not in worded]

    def known_categories(self) -> dict[str, list[str]]:
        return {
            self.columns_[i]: known for i, known in zip(self.text_columns_, self.categories_, strict=True)
        }

    def text_names(self) -> list[str]:
        """The columns of free text."""
        return [self.columns_[i] for i in self.free_text_columns_]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names of the output's columns: ``island=Dream``, ``mass=(missing)``, ``review (text 7)``."""
        if self.categories in RAW:
            return np.array(self.columns_, dtype=object)
        numbers = [self.columns_[i] for i in self.number_columns()]
        names = list(numbers)
        for (name, known), width in zip(
            self.known_categories().items(), self._category_widths(), strict=True
        ):
            if self.categories == "native":
                names.append(name)
            elif name in self.shares_:
                names += [f"{name} (class shares {i + 1})" for i in range(width)]
            else:
                names += [f"{name}={category or '(missing)'}" for category in known]
        names += [f"{numbers[i]}=(missing)" for i in self.gap_columns_]
        for name, model in zip(self.text_names(), self.text_models_, strict=True):
            names += [f"{name} (text {i + 1})" for i in range(len(model["scale"]))]
        return np.array(names, dtype=object)

    def to_user_units(self, values: Any) -> np.ndarray:
        """Undo the scaling of the number columns, for vectors in the model's space."""
        result = np.array(values, dtype=np.float64)
        result[..., : len(self.scale_)] *= self.scale_
        result[..., : len(self.scale_)] += self.offset_
        return result

    def _check_choices(self) -> None:
        check_choice("scaling", self.scaling, get_args(Scaling))
        check_choice("categories", self.categories, get_args(Categories))

    def check_state(self) -> None:
        """Refuse fitted state that does not fit together."""
        self._check_choices()
        worded = [*self.text_columns_, *self.free_text_columns_]
        width = self.n_features_in_ - len(worded)
        if self.bounds is not None and (worded or np.shape(self.bounds) != (2,)):
            raise ValueError("the bounds are not a range of number columns")
        if not isinstance(self.layout_, dict) or len(set(self.columns_)) < len(self.columns_):
            raise ValueError("the description of the training file is malformed")
        names = [*self.columns_, *(category for categories in self.categories_ for category in categories)]
        if len(self.columns_) != self.n_features_in_ or not all(isinstance(name, str) for name in names):
            raise ValueError("the column names do not match the columns")
        texts = 0 if self.categories in RAW else len(self.free_text_columns_)
        counts = len(self.text_columns_), texts, len(self.number_columns())
        if counts != (len(self.categories_), len(self.text_models_), width):
            raise ValueError("the text columns do not match their categories")
        for values in (self.fill_, self.offset_, self.scale_):
            if values.shape != (width,) or not np.isfinite(values).all():
                raise ValueError("the column statistics do not match the number columns")
        if not (self.scale_ > 0).all() or not set(self.gap_columns_) <= set(range(width)):
            raise ValueError("a column's scale is not positive, or a column with gaps does not exist")
        known = self.known_categories()
        for name, shares in self.shares_.items():
            if name not in known or shares.ndim != 2 or len(shares) != len(known[name]) + 1:
                raise ValueError("the class shares do not match their categories")
        for model in self.text_models_:
            if self.text_encoder is None:
                check_text_model(model)
            shape = model["components"].shape[1:] if self.text_encoder is None else (model["scale"].size,)
            if not model["offset"].shape == model["scale"].shape == shape:
                raise ValueError("the scale of a text column does not match its vectors")


def _median(values: np.ndarray) -> Any:
    """Along the last axis. Halved, so that the middle two can be added even near the largest float."""
    return 2 * np.median(
        values[..., :: values.shape[-1] // MEDIAN_ROWS + 1] / 2, axis=-1, overwrite_input=True
    )


def _without_attrs(X: Any) -> pd.DataFrame:
    """pandas would copy them for each column that is taken out."""
    return pd.DataFrame(X, copy=False) if X.attrs else X


def _strings(column: pd.Series) -> list[str]:
    return column.astype("str").fillna("").tolist()
