"""``dataset=file``: the user's own table or arrays -> a Dataset, with a summary of what was read."""

import re
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.cells.in_memory import as_frame, from_frame, from_pair
from mlbench.cells.layout import matching_columns
from mlbench.cells.table import Options, Table, loosely
from mlbench.cells.wording import listing
from mlbench.datasets.duplicates import copies
from mlbench.datasets.groups import Groups, add_copies, named_groups, shared_ids
from mlbench.datasets.inputs import Inputs, as_pixels, from_blocks, from_columns
from mlbench.datasets.rounded_copies import rounded_copies
from mlbench.datasets.splits import select, source
from mlbench.datasets.summary import file_note, time_note
from mlbench.datasets.tables.arrays import PART
from mlbench.datasets.tables.features import ID, INDEX, Roles
from mlbench.datasets.tables.identifiers import is_named_id
from mlbench.datasets.tables.read import clean, read_table, read_tables
from mlbench.datasets.tables.target import USUAL_NAMES, Labels, read_labels
from mlbench.datasets.tables.totals import samples
from mlbench.datasets.time_order import TimeOrder, found_order, named_order
from mlbench.schema import Dataset, UserError


def read_dataset(
    path: Any,
    target: str | int | None = None,
    test_path: str | None = None,
    group: str | int | bool | None = None,
    drop: Any = None,
    keep: Any = None,
    categorical: Any = None,
    image_shape: list[int] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    time: Any = None,
    text: Any = None,
) -> Dataset:
    """The arguments are the ``dataset.*`` keys of docs/data.md. ``path`` may be a DataFrame or ``(X, y)``."""
    expected = () if target is None else (str(target),)
    options = Options(expected, header, decimal, None if sheet is None else str(sheet), encoding)

    def numeric(table: Table) -> set[str]:
        as_written = [
            _named(table, group, "group"),
            _named(table, categorical, "categorical"),
            _named(table, text, "text"),
        ]
        return set(table.columns).difference([_target(table, target)], *as_written)

    options = replace(options, numeric=numeric)
    keys = [group, time, drop, text, None if categorical == "y" else categorical]
    if (matrix := _matrix(path)) is not None and any(map(_items, keys)):
        path = as_frame(matrix), path[1]  # so that a key can name a column
    tables = _open(path, test_path, options)
    first = tables[0]
    label = _target(first, None if isinstance(path, tuple | list) else target)
    spared = [name for name in _items(keep) if first.block is not None and re.fullmatch(r"x\d+", str(name))]
    keep = [name for name in _items(keep) if name not in spared]
    roles = _roles(
        first, label, group=group, time=time, drop=drop, keep=keep, categorical=categorical, text=text
    )

    notes = [file_note(table) for table in tables] + [note for table in tables for note in table.notes]
    labels = _labels(tables, label, label in roles.used, options, notes)
    rows = np.split(labels.known, [len(first)])[: len(tables)]
    tables = [table.only(part) for table, part in zip(tables, rows, strict=True)]
    first, n = tables[0], len(tables[0])
    others = [name for name in first.columns if name != label and name not in roles.group]
    if roles.time:
        order: TimeOrder | None = named_order(first, roles.time)
    else:
        order = None if time is False else found_order(first, others)

    shape = tuple(image_shape or ()) or None
    if first.block is None:
        found = from_columns(tables, others, labels, roles, order, options, are_pixels=bool(shape))
    else:
        shape = shape or (first.block.shape[1:] if first.block.ndim in (3, 4) else None)
        found = from_blocks(tables, labels, roles, spared, are_pixels=bool(shape))
    X = as_pixels(found.X, shape) if shape else found.X
    if matrix is not None and isinstance(X, pd.DataFrame):
        X.attrs["array_width"] = matrix.shape[1]
    notes += found.notes

    groups = Groups() if group is False else _groups(tables, replace(found, X=X), labels, roles)
    notes += groups.notes
    if order is not None:
        notes.append(time_note(order, is_named=bool(roles.time), has_groups=bool(groups.columns)))
    facts = {
        "target": label,
        "text": found.text,
        "columns": found.names,
        "left_out": found.left_out,
        "group": ", ".join(groups.columns) or None,
        "time": order and ", ".join(order.columns),
    }

    del tables, first
    pa.default_memory_pool().release_unused()  # or the parsed text would count as the model's memory
    y = labels.classes.take(labels.codes)
    data = source(X[:n], y[:n], X[n:], y[n:], feature_names=tuple(found.names) or None, image_shape=shape)
    data = replace(data, train_ids=np.flatnonzero(rows[0]), notes=tuple(notes), facts=facts)
    if groups.codes is not None:
        data = replace(data, groups_train=groups.codes[:n], test_groups=groups.codes[n:])
    return data if order is None else _in_time(data, order)


def _roles(table: Table, target: str, **keys: Any) -> Roles:
    roles = Roles(**{key: _named(table, value, key) for key, value in keys.items()})
    if target in {*roles.group, *roles.drop, *roles.time, *roles.text}:
        raise UserError(f"{target} cannot be both the target and the group, the time, text or dropped")
    if both := roles.used.intersection(roles.drop) | set(roles.text).intersection(roles.categorical):
        raise UserError(f"{listing(sorted(both))} cannot be both dropped and used, or text and categories")
    if len(roles.group) > 1:
        raise UserError(f"dataset.group takes one column, not {listing(roles.group)}")
    return roles


def _groups(tables: list[Table], found: Inputs, labels: Labels, roles: Roles) -> Groups:
    first, used = tables[0], {labels.name, *found.names, *roles.time}
    if roles.group:
        groups = named_groups(tables, roles.group[0])
    else:
        unused = [name for name in first.columns if name not in used]
        ids = [name for name in unused if found.left_out.get(name) in (ID, INDEX) or is_named_id(first, name)]
        groups = shared_ids(tables, [*ids, found.trait] if found.trait else ids, labels.codes)
    if (copied := copies(found.X, labels.codes, found.text)) is not None:
        add_copies(groups, copied, len(first), "copies")
    if (copied := rounded_copies(found.X, labels.codes)) is not None:
        add_copies(groups, copied, len(first), "rounded copies")
    return groups


def _in_time(data: Dataset, order: TimeOrder) -> Dataset:
    """A test file is taken to be later, and in order."""
    train, test = np.arange(len(data.y_train)), np.arange(len(data.y_test))
    data = replace(data, times_train=order.ranks, test_times=len(train) + test)
    # Reversed, so that the rows of one time also come earliest first.
    return select(data, train[::-1], test, fixed_test=True) if order.is_reversed else data


def _matrix(data: Any) -> np.ndarray | None:
    """The X of ``(X, y)``, if it is a 2-D array."""
    is_pair = isinstance(data, tuple | list) and len(data) == 2
    return data[0] if is_pair and isinstance(data[0], np.ndarray) and data[0].ndim == 2 else None


def _open(path: Any, test_path: str | None, options: Options) -> list[Table]:
    """The training table, and after it the test table if there is one."""
    if isinstance(path, pd.DataFrame):
        tables = [clean(from_frame(path))]
    elif isinstance(path, tuple | list) and len(path) == 2:
        tables = [clean(from_pair(*path))]
    elif isinstance(path, str | int | PathLike):
        tables = read_tables(path, options)
    else:
        raise UserError(f"a data set is a path, a DataFrame or (X, y), not a {type(path).__name__}")
    first = tables[0]
    if test_path is not None:
        if len(tables) > 1:
            raise UserError(f"{first.path.name} has test arrays of its own, so it takes no dataset.test_path")
        expected = tuple(first.columns) if first.has_header else ()
        options = replace(options, expected=expected, header=first.has_header, numeric=None)
        tables.append(read_table(test_path, options))
    if not first.has_header and len(tables[-1].columns) != len(first.columns):
        raise UserError(
            f"without a header, dataset.test_path needs all {len(first.columns)} training columns"
        )
    return tables


def _target(table: Table, target: str | int | None) -> str:
    if not table.columns:
        raise UserError(f"{table.path.name} has no array of labels beside its samples")
    if table.separator and len(table.columns) == 1:
        raise UserError(
            f"{table.path.name} has one column: separate cells by commas, semicolons, tabs or bars, or in "
            "every row by spaces"
        )
    if target is not None:
        name = table.find(target if table.block is None else PART.sub("", str(target)), "dataset.target")
        if f"{name} (2)" in table.columns:
            raise UserError(f"{table.path.name} has two columns named {name}: rename one")
        return name
    if table.target is not None:
        return table.target
    if table.block is not None:
        usual = [name for name in table.columns if loosely(name) in USUAL_NAMES] or list(table.columns)
        if len(usual) == 1:
            return usual[0]
    raise UserError(
        f"set dataset.target to the column of {table.path.name} that holds the labels. {table.offer()}"
    )


def _items(value: Any) -> list[Any]:
    return (
        list(value) if isinstance(value, list | tuple) else [] if value is None or value is False else [value]
    )


def _named(table: Table, value: Any, key: str) -> list[str]:
    return list(dict.fromkeys(table.find(item, f"dataset.{key}") for item in _items(value)))


def _labels(tables: list[Table], name: str, as_written: bool, options: Options, notes: list[str]) -> Labels:
    usable = np.concatenate([samples(table, name, options, notes) for table in tables])
    labels = read_labels(name, [matching_columns(table, [name]) for table in tables], usable, as_written)
    if not all(part.any() for part in np.split(labels.known, [len(tables[0])])[: len(tables)]):
        raise UserError(f"both the training and the test rows need labels in {name}")
    notes += labels.notes
    return labels
