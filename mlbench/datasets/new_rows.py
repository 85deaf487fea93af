"""Reads rows to be labelled, in the columns and the manner of the rows that a model was trained on."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.cells.in_memory import from_frame
from mlbench.cells.layout import check_layout, read_as_trained, used_columns, with_names
from mlbench.cells.table import Options, Table, loosely
from mlbench.cells.wording import counted, listing
from mlbench.datasets.tables.read import is_sheet, read_table
from mlbench.datasets.tables.target import USUAL_NAMES, known_labels
from mlbench.datasets.tables.totals import without_totals
from mlbench.schema import UserError

MIN_ROWS_WITH_TOTALS = 4  # in a shorter file, a row that starts with Total is labelled like any other


@dataclass(frozen=True)
class NewRows:
    """``X`` is for the model. ``others`` are the remaining columns, such as an ID or the labels.

    If the column ``target`` is among them, ``labels`` has each row's class, or None for a row without one.
    """

    X: pd.DataFrame | np.ndarray
    others: dict[str, list[Any]]
    target: str | None
    labels: np.ndarray | None
    notes: list[str]


def read_new_rows(
    source: Any,
    prepare: Any,
    *,
    classes: Any = (),
    target: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> NewRows:
    """The rows of a file or DataFrame for the fitted Preprocessor ``prepare``, with labels as in ``classes``.

    ``target`` is needed only where the layout lacks it, as it does after training on arrays.
    """
    names, layout = prepare.columns_, prepare.layout_
    categories, text = prepare.known_categories(), prepare.text_names()
    check_layout(layout)
    numbers = [name for name in names if name not in categories and name not in text]
    if header is None and "array_width" not in layout:
        header = layout.get("header")
    options = Options(tuple(names), header, decimal, sheet, encoding, prefix="--")

    def numeric(table: Table) -> set[str]:
        return set(table.match(numbers).values()) if table.has_header else set()

    is_frame = isinstance(source, pd.DataFrame)
    table = from_frame(source) if is_frame else read_table(source, replace(options, numeric=numeric))
    notes = list(table.notes)
    X: Any
    if table.block is not None:
        X, used = used_columns(table.samples(), names, layout), set()
        if len(numbers) < len(names) or X.shape[1] != len(names):
            takes = f"{counted(len(names), 'column')}{', some of text' if len(numbers) < len(names) else ''}"
            raise UserError(
                f"{table.path.name} has {X.shape[1]:,} numbers a sample, but the model takes {takes}"
            )
    else:
        if is_sheet(table) and len(table) >= MIN_ROWS_WITH_TOTALS:
            table = table.only(without_totals(table, table.filled() > 0, "", options, notes))
        table = with_names(table, names, layout)
        X = read_as_trained(table, names, categories, text, layout, options)
        used = set(table.match(names).values())
        for name, known in categories.items():
            if unseen := sorted(set(X[name].cat.categories) - set(known)):
                notes.append(f"The model has no category for these values of {name}: {listing(unseen, 5)}")
    target = _target(table, target or layout.get("target_name"), layout, used)
    labels = None if target is None else known_labels(table.columns[target], np.asarray(classes).tolist())
    others = {
        name: _whole(cells).to_pylist()
        for name, cells in table.columns.items()
        if name not in used and cells.null_count < len(cells)
    }
    return NewRows(X, others, target, labels, notes)


def _target(table: Table, name: str | None, layout: dict[str, Any], used: set[str]) -> str | None:
    unused = [column for column in table.columns if column not in used]
    if name is not None:
        found = [column for column in unused if loosely(column) == loosely(name)]
    elif len(table.columns) == layout.get("width"):  # a layout of format 1 knows only the position
        found = [
            column for i, column in enumerate(table.columns) if i == layout.get("target") and column in unused
        ]
    else:
        found = [column for column in unused if loosely(column) in USUAL_NAMES]
    return name if name in found else next(iter(found), None)


def _whole(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet stores the ID 7 as 7.0."""
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64()) if pa.types.is_floating(cells.type) else cells
    return cells
