"""Translates the model's inputs back into the user's columns, units and category names."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from mlbench.figures.explain.subject import Subject
from mlbench.models.common.preprocessing import RAW
from mlbench.report.numbers import MISSING
from mlbench.report.text import listed, plain

EXCERPT, BRIEF = 60, 16  # characters of a text, and of a category among many
LEAST_SHARE, SURE_SHARE = 0.005, 0.9  # of a category in a point that averages rows


def in_full(value: float, figures: int = 5) -> str:
    """A value of the user's, to more figures than a measurement gets. A large one keeps every figure."""
    return f"{value:,.0f}" if 10**figures <= abs(value) < 1e15 else f"{value + 0.0:.{figures}g}"


def excerpt(words: Any, width: int = EXCERPT) -> str:
    line = "" if pd.isna(words) else " ".join(str(words).split())
    return f"“{plain(line[:width])}{'…' * (len(line) > width)}”"


@dataclass(frozen=True)
class Column:
    """The user's column at ``position``, which became the model's ``inputs``.

    A ``category`` has a 0/1 input for each of ``values``. A ``coded`` one's inputs have no such meaning.
    """

    name: str
    kind: Literal["number", "category", "coded", "text"]
    position: int
    inputs: list[int]
    values: tuple[str, ...] = ()


class Columns(list[Column]):
    """The user's columns, in the order of the Preprocessor's output."""

    def __init__(self, subject: Subject) -> None:
        self.prepare = prepare = subject.prepare
        self.input_names = prepare.get_feature_names_out().tolist()
        if shape := subject.image_shape:
            self.input_names = [f"pixel {place}" for place in np.ndindex(*shape)]
        if prepare.categories in RAW:  # the model takes the columns as they are
            kinds: dict[int, Any] = dict.fromkeys(prepare.text_columns_, "coded")
            kinds |= dict.fromkeys(prepare.free_text_columns_, "text")
            self.extend(
                Column(name, kinds.get(i, "number"), i, [i]) for i, name in enumerate(self.input_names)
            )
        else:
            self._add_encoded(prepare)
        self.owner = {i: column for column in self for i in column.inputs}

    def _add_encoded(self, prepare: Any) -> None:
        numbers, names = prepare.number_columns(), prepare.columns_
        self.extend(Column(self.input_names[i], "number", at, [i]) for i, at in enumerate(numbers))
        free = iter(range(len(numbers), len(self.input_names)))

        def next_inputs(count: int) -> list[int]:
            return [next(free) for _ in range(count)]

        for at, known in zip(prepare.text_columns_, prepare.categories_, strict=True):
            if prepare.categories == "native":
                self.append(Column(names[at], "coded", at, next_inputs(1)))
            elif (shares := prepare.shares_.get(names[at])) is not None:
                self.append(Column(names[at], "coded", at, next_inputs(shares.shape[1])))
            else:
                values = tuple(value or "missing" for value in known)
                self.append(Column(names[at], "category", at, next_inputs(len(known)), values))
        for i in prepare.gap_columns_:
            self[i].inputs.extend(next_inputs(1))
        for at, model in zip(prepare.free_text_columns_, prepare.text_models_, strict=True):
            self.append(Column(names[at], "text", at, next_inputs(len(model["scale"]))))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """A number for each input, added up by column."""
        return np.array([values[column.inputs].sum() for column in self])

    def is_flag(self, i: int) -> bool:
        """Whether an input says that a column has a certain category, or is missing."""
        column = self.owner[i]
        return column.kind == "category" or (column.kind == "number" and i != column.inputs[0])

    def units(self, i: int, value: Any) -> Any:
        """Values of one input in the user's units, with rounding errors around zero removed."""
        if i >= len(self.prepare.scale_) or self.prepare.categories in RAW:
            return value
        scale = self.prepare.scale_[i]
        value = np.asarray(value, float) * scale + self.prepare.offset_[i]
        return np.where(abs(value) < 1e-9 * scale, 0.0, value)[()]

    def cell(self, column: Column, row: Any) -> str:
        """A column's value in ``row``, which is one row as it was read."""
        value = row.iloc[0, column.position] if hasattr(row, "iloc") else row[0, column.position]
        if column.kind == "text":
            return excerpt(value)
        if column.kind != "number":
            return "missing" if pd.isna(value) or value == "" else plain(value)
        if pd.isna(value) and self.prepare.categories == "one_hot":
            return f"missing, so {in_full(self.prepare.fill_[column.inputs[0]])}"
        return "missing" if pd.isna(value) else in_full(float(value))

    def span(self, column: Column, lower: np.ndarray, upper: np.ndarray, figures: int = 5) -> str:
        """What a box or point of the model's space holds of a column."""
        low, high = lower[column.inputs], upper[column.inputs]
        if column.kind == "number":
            ends = (in_full(self.units(column.inputs[0], end[0]), figures) for end in (low, high))
            return " to ".join(dict.fromkeys(ends))
        if column.kind != "category":
            return MISSING
        if (low != high).any():
            values = [plain(value) for value, held in zip(column.values, high, strict=True) if held > 0]
            return listed(values, "or", 4) or MISSING
        top = int(high.argmax())
        if high[top] < LEAST_SHARE:
            return "another value"
        share = high[top] / max(high.sum(), 1)
        return plain(column.values[top]) + f" ({share:.0%})" * bool(share < SURE_SHARE)

    def brief(self, column: Column, point: np.ndarray) -> str:
        """As ``span`` for a point, in a narrow cell."""
        values = point[column.inputs]
        if column.kind != "category" or values.max() < LEAST_SHARE:
            return self.span(column, point, point, 3)
        name = plain(column.values[values.argmax()])
        unsure = bool(values.max() < SURE_SHARE * max(values.sum(), 1))
        return "~" * unsure + (name if len(name) <= BRIEF else f"{name[: BRIEF - 1]}…")
