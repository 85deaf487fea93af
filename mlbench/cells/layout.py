"""Reads new rows as the training rows were read: the same columns, decimal mark, units and spellings.

A layout is a mapping of JSON values that describes the training file. Saved models hold it.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.cells.in_memory import array_names, as_frame
from mlbench.cells.numbers import read_numbers, strays, units
from mlbench.cells.table import Options, Table, unnamed
from mlbench.cells.wording import counted, listing
from mlbench.cells.words import Words, as_text
from mlbench.schema import UserError


def describe(
    table: Table, numbers: dict[str, np.ndarray], decimal: str | None, target: str, text: list[str]
) -> dict[str, Any]:
    """The layout of a training table, whose number columns were read as ``numbers``."""
    marked = {name: found for name in numbers if (found := units(table.columns[name])) is not None}
    unit = {name: found.drop_null()[0].as_py() for name, found in marked.items()}
    percent = [name for name in unit if unit[name] == "%"]
    return {
        "header": table.has_header,
        "separator": table.separator,
        "decimal": decimal,
        "percent": percent,
        "largest": {name: float(np.nanmax(np.abs(numbers[name]))) for name in percent},
        "currency": {name: sign for name, sign in unit.items() if sign != "%"},
        "width": len(table.columns),
        "target": list(table.columns).index(target),
        "target_name": target,
        "text": text,
        "categorical": sorted(table.categorical),
    }


def check_layout(layout: dict[str, Any]) -> None:
    absent: dict[str, Any] = {"decimal": None, "percent": [], "largest": {}, "currency": {}}
    match absent | {"width": 0, "target": 0, "target_name": ""} | layout:
        case {
            "decimal": None | "point" | "comma",
            "percent": list(names),
            "largest": dict(largest),
            "currency": dict(signs),
            "width": int(),
            "target": int(),
            "target_name": str(),
        } if all(isinstance(text, str) for text in [*names, *signs.values()]):
            if all(isinstance(value, float) for value in largest.values()):
                return
    raise UserError("the model file is damaged: its description of the training file is malformed")


def matching_columns(table: Table, names: list[str]) -> Table:
    """The columns ``names`` of another file, under those names."""
    found = table.match(names)
    if absent := [name for name in names if name not in found]:
        raise UserError(
            f"{table.path.name} lacks columns that training had: {listing(absent)}. {table.offer()}"
        )
    for name in names:
        if f"{name} (2)" in table.columns and f"{name} (2)" not in found:
            raise UserError(f"{table.path.name} has two columns named {name}: rename one")
    return replace(table, columns={name: table.columns[found[name]] for name in names})


def with_names(table: Table, names: list[str], layout: dict[str, Any]) -> Table:
    """Names a table's columns by position, if it or the training rows had no names.

    They are then the features alone, or all of the training file's columns, with or without the target.
    """
    is_nameless = "array_width" in layout or (not layout and names == array_names(len(names)))
    if table.has_header and not (is_nameless and len(table.match(names)) < len(names)):
        return table
    width = len(table.columns)
    trained_width = layout.get("width", len(names) + 1)
    had_no_header = all(name.startswith(unnamed(0)[:-1]) for name in names)
    if layout.get("header") and not is_nameless:
        raise UserError(f"{table.path.name} needs a header, as columns are matched by name: {listing(names)}")
    if width == len(names):
        renamed = names
    elif width == layout.get("array_width"):
        renamed = array_names(width)
    elif had_no_header and width == trained_width:
        renamed = [unnamed(i) for i in range(width)]
    elif had_no_header and width == trained_width - 1 and "target" in layout:
        renamed = [unnamed(i) for i in range(trained_width) if i != layout["target"]]
    else:
        raise UserError(
            f"{table.path.name} has {counted(width, 'column')}, which cannot be matched by name, "
            f"and the model takes {len(names):,}: {listing(names, 6)}"
        )
    return replace(table, columns=dict(zip(renamed, table.columns.values(), strict=True)))


def used_columns(X: np.ndarray, names: list[str], layout: dict[str, Any]) -> np.ndarray | pd.DataFrame:
    """The columns ``names`` of an array like the training array, if some of that were left out."""
    if X.ndim != 2 or X.shape[1] != layout.get("array_width"):
        return X
    return as_frame(X)[names]


def read_as_trained(
    table: Table,
    names: list[str],
    categories: dict[str, list[str]],
    text: Collection[str],
    layout: dict[str, Any],
    options: Options,
) -> pd.DataFrame:
    """The columns ``names``: ``text`` as it is, ``categories`` in their known spellings, and else numbers."""
    table = matching_columns(table, names)
    numbers = [name for name in names if name not in categories and name not in text]
    columns: dict[str, Any] = known_numbers(table, numbers, options, layout)
    for name, known in categories.items():
        columns[name] = Words.of(table.columns[name]).spelled_as(known).without_missing().series()
    columns |= {name: as_text(table.columns[name]) for name in text}
    frame = pd.DataFrame({name: columns[name] for name in names})
    frame.attrs |= layout
    return frame


def known_numbers(
    table: Table, names: list[str], options: Options, layout: dict[str, Any]
) -> dict[str, np.ndarray]:
    """Columns that were numbers in training, and so must be here, in the same units."""
    trained = layout.get("decimal")
    is_alike = table.separator in (None, layout.get("separator"))
    columns = read_numbers(
        table, names, options, trained if is_alike else None, ask=trained == "comma"
    ).columns
    for name in names:
        if name not in columns:
            row = int(strays(table.columns[name])[0])
            raise UserError(f"{table.place(name, row)} is not a number, as that column was in training")
        _check_unit(table, name, columns[name], layout)
    return columns


def _check_unit(table: Table, name: str, values: np.ndarray, layout: dict[str, Any]) -> None:
    trained = "%" if name in layout.get("percent", ()) else layout.get("currency", {}).get(name)
    found = units(table.columns[name])
    if found is not None:
        unit = found.drop_null()[0].as_py()
        if unit != trained and (trained or unit == "%"):
            row = found.index(pa.scalar(unit)).as_py()
            was = f"in {trained}" if trained else "plain numbers"
            raise UserError(f"{table.place(name, row)} is in {unit}, but that column was {was} in training")
    if trained == "%":
        # A spreadsheet stores 12% as 0.12, so a bare number passes if it is a likely fraction.
        largest = layout.get("largest", {}).get(name, 1.0)
        unlikely = np.abs(values) > max(largest, min(1.5 * largest, 0.999))
        if found is not None:
            unlikely &= found.is_null().to_numpy()
        if unlikely.any():
            raise UserError(f"{table.place(name, unlikely.argmax())} lacks the % that it had in training")
