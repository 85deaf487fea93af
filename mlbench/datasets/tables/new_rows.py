"""Reads rows to be labelled, in the columns and the manner of the rows that a model was trained on."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.datasets.tables.features import known_numbers, matching_columns
from mlbench.datasets.tables.read import read_table
from mlbench.datasets.tables.table import Options, Table, unnamed
from mlbench.datasets.tables.words import Words
from mlbench.datasets.wording import counted, listing
from mlbench.schema import UserError


@dataclass(frozen=True)
class NewRows:
    """``X`` is for the model. ``others`` are the file's remaining columns, such as an ID."""

    X: pd.DataFrame | np.ndarray
    others: dict[str, list[Any]]
    notes: list[str]


def read_new_rows(
    path: Path, names: list[str], categories: dict[str, list[str]], layout: dict[str, Any], options: Options
) -> NewRows:
    """``names`` are the training columns and ``layout`` their file's; ``categories`` are by text column."""
    _check_layout(layout)
    is_nameless = names == [f"x{i}" for i in range(len(names))] and not layout
    header = layout.get("header") if options.header is None else options.header
    numbers = [name for name in names if name not in categories]
    options = replace(options, expected=tuple(names), header=header)
    table = read_table(
        path,
        replace(
            options, numeric=lambda table: set(table.match(numbers).values()) if table.has_header else set()
        ),
    )
    if table.block is not None:
        X = table.samples()
        if categories or X.shape[1] != len(names):
            takes = f"{counted(len(names), 'column')}{', some of text' if categories else ''}"
            raise UserError(
                f"{table.path.name} has {X.shape[1]:,} numbers a sample, but the model takes {takes}"
            )
        return NewRows(X, _others(table, set()), table.notes)
    if not table.has_header or (is_nameless and len(table.match(names)) < len(names)):
        table = _by_position(table, names, layout)
    used = matching_columns(table, names)
    for name in names:
        if f"{name} (2)" in table.columns and f"{name} (2)" not in used.columns:
            raise UserError(f"{table.path.name} has two columns named {name}: rename one")
    columns: dict[str, Any] = known_numbers(used, numbers, options, layout)
    notes = list(table.notes)
    for name, known in categories.items():
        words = Words.of(used.columns[name]).without_missing().spelled_as(known)
        columns[name] = words.series()
        if unseen := sorted(set(words.values) - set(known)):
            notes.append(f"The model has no category for these values of {name}: {listing(unseen, 5)}")
    frame = pd.DataFrame({name: columns[name] for name in names})
    return NewRows(frame, _others(table, set(table.match(names).values())), notes)


def _check_layout(layout: dict[str, Any]) -> None:
    match {"decimal": None, "percent": [], "width": 0, "target": 0} | layout:
        case {"decimal": None | "point" | "comma", "percent": list(names), "width": int(), "target": int()}:
            if all(isinstance(name, str) for name in names):
                return
    raise UserError("the model file is damaged: its description of the training file is malformed")


def _by_position(table: Table, names: list[str], layout: dict[str, Any]) -> Table:
    """Name the columns as in training. They are the features alone, or the training file's, target or not."""
    width = len(table.columns)
    trained_width = layout.get("width", len(names) + 1)
    had_no_header = all(name.startswith(unnamed(0)[:-1]) for name in names)
    if layout.get("header"):
        raise UserError(f"{table.path.name} needs a header, as columns are matched by name: {listing(names)}")
    if width == len(names):
        renamed = names
    elif had_no_header and width == trained_width:
        renamed = list(table.columns)
    elif had_no_header and width == trained_width - 1 and "target" in layout:
        renamed = [unnamed(i) for i in range(trained_width) if i != layout["target"]]
    else:
        raise UserError(
            f"{table.path.name} has {counted(width, 'column')}, which cannot be matched by name, "
            f"and the model takes {len(names):,}: {listing(names, 6)}"
        )
    return replace(table, columns=dict(zip(renamed, table.columns.values(), strict=True)))


def _whole(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet stores the ID 7 as 7.0."""
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64()) if pa.types.is_floating(cells.type) else cells
    return cells


def _others(table: Table, used: set[str]) -> dict[str, list[Any]]:
    return {
        name: _whole(cells).to_pylist()
        for name, cells in table.columns.items()
        if name not in used and cells.null_count < len(cells)
    }
