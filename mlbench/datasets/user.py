"""``dataset=file``: the user's own table or arrays -> a Dataset, with a summary of what was read."""

import math
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.cells.in_memory import from_frame, from_pair
from mlbench.cells.layout import matching_columns
from mlbench.cells.table import Options, Table, loosely, unnamed
from mlbench.cells.wording import listing
from mlbench.datasets.duplicates import copies
from mlbench.datasets.groups import Groups, add_copies, named_groups, shared_ids
from mlbench.datasets.splits import select, source
from mlbench.datasets.summary import column_notes, file_note, time_note
from mlbench.datasets.tables.arrays import PART
from mlbench.datasets.tables.features import ID, INDEX, Roles
from mlbench.datasets.tables.frame import read_frame
from mlbench.datasets.tables.identifiers import ID_NAME, is_named_id
from mlbench.datasets.tables.read import clean, read_table, read_tables
from mlbench.datasets.tables.target import USUAL_NAMES, Labels, read_labels
from mlbench.datasets.tables.totals import samples
from mlbench.datasets.time_order import CALENDAR, TimeOrder, found_order, named_order, words_of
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

    if any(key is not None and key is not False for key in (group, time, drop, text)) or categorical not in (
        None,
        "y",
    ):
        path = _with_columns(path)
    tables = _open(path, test_path, replace(options, numeric=numeric))
    first = tables[0]
    label = _target(first, None if isinstance(path, tuple | list) else target)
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
    facts: dict[str, Any] = {"target": label, "text": [], "columns": [], "left_out": {}}
    if first.block is not None:
        X = _blocks(tables, roles.used - {label})
        shape = shape or (first.block.shape[1:] if first.block.ndim in (3, 4) else None)
        notes.append(f"Samples of shape {first.block.shape[1:]}, {first.block.dtype}")
    else:
        clock = _clock_columns(order, roles)
        names = [name for name in others if name not in roles.drop and name not in clock]
        X, features = read_frame(
            tables, names, labels, _with_pixels(first, names, roles) if shape else roles, options
        )
        features.left_out |= dict.fromkeys(clock, "the time")
        notes += column_notes(X, features)
        named = dict.fromkeys(roles.drop, "dropped") | dict.fromkeys(roles.group, "the group")
        facts |= {"text": features.text, "columns": list(X.columns), "left_out": features.left_out | named}
    if shape:
        X = _pixels(X, shape)

    groups = Groups() if group is False else _groups(tables, X, labels, roles, facts)
    notes += groups.notes
    if order is not None:
        notes.append(time_note(order, is_named=bool(roles.time), has_groups=bool(groups.columns)))
    facts |= {"group": ", ".join(groups.columns) or None, "time": order and ", ".join(order.columns)}

    del tables, first
    pa.default_memory_pool().release_unused()  # or the parsed text would count as the model's memory
    y, names = labels.classes.take(labels.codes), facts["columns"]
    data = source(X[:n], y[:n], X[n:], y[n:], feature_names=tuple(names) or None, image_shape=shape)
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


def _groups(tables: list[Table], X: Any, labels: Labels, roles: Roles, facts: dict[str, Any]) -> Groups:
    first, used = tables[0], {labels.name, *facts["columns"], *roles.time}
    if roles.group:
        groups = named_groups(tables, roles.group[0])
    else:
        unused = [name for name in first.columns if name not in used]
        ids = [
            name for name in unused if facts["left_out"].get(name) in (ID, INDEX) or is_named_id(first, name)
        ]
        groups = shared_ids(tables, ids, labels.codes)
    if (copied := copies(X, labels.codes, facts["text"])) is not None:
        add_copies(groups, copied, len(first))
    return groups


def _in_time(data: Dataset, order: TimeOrder) -> Dataset:
    """A test file is taken to be later, and in order."""
    train, test = np.arange(len(data.y_train)), np.arange(len(data.y_test))
    data = replace(data, times_train=order.ranks, test_times=len(train) + test)
    # Reversed, so that the rows of one time also come earliest first.
    return select(data, train[::-1], test, fixed_test=True) if order.is_reversed else data


def _with_pixels(table: Table, names: list[str], roles: Roles) -> Roles:
    """A pixel that never changes is still a pixel."""
    index = {*table.index, unnamed(0) if table.has_header else None}
    return replace(roles, keep=roles.keep + [n for n in names if n not in index and not ID_NAME.fullmatch(n)])


def _with_columns(data: Any) -> Any:
    """A matrix in ``(X, y)`` as a DataFrame, so that a key can name its columns: x0, x1, or 0, 1."""
    if (
        isinstance(data, tuple | list)
        and len(data) == 2
        and isinstance(data[0], np.ndarray)
        and data[0].ndim == 2
    ):
        return pd.DataFrame(data[0]).add_prefix("x"), data[1]
    return data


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


def _named(table: Table, value: Any, key: str) -> list[str]:
    items = value if isinstance(value, list | tuple) else [] if value is None or value is False else [value]
    return list(dict.fromkeys(table.find(item, f"dataset.{key}") for item in items))


def _labels(tables: list[Table], name: str, as_written: bool, options: Options, notes: list[str]) -> Labels:
    usable = np.concatenate([samples(table, name, options, notes) for table in tables])
    labels = read_labels(name, [matching_columns(table, [name]) for table in tables], usable, as_written)
    if not all(part.any() for part in np.split(labels.known, [len(tables[0])])[: len(tables)]):
        raise UserError(f"both the training and the test rows need labels in {name}")
    notes += labels.notes
    return labels


def _clock_columns(order: TimeOrder | None, roles: Roles) -> list[str]:
    """Later rows have times that training never saw, so those are no features. Months and hours recur."""
    recurring = CALENDAR[1:] if order and len(order.columns) > 1 else []
    names = [name for name in order.columns if name not in {*roles.used, *roles.drop}] if order else []
    return [name for name in names if not any(part.fullmatch(words_of(name)) for part in recurring)]


def _blocks(tables: list[Table], named: set[str]) -> Any:
    if named:
        raise UserError(
            f"{listing(sorted(named))}: only the array of samples in {tables[0].path.name} is used"
        )
    blocks = [table.samples() for table in tables]
    if len({block.shape[1] for block in blocks}) > 1:
        raise UserError(
            f"training samples have {blocks[0].shape[1]} values and test samples {blocks[1].shape[1]}"
        )
    return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]


def _pixels(X: Any, shape: tuple[int, ...]) -> np.ndarray:
    """One picture a row; bytes where that changes no value."""
    if math.prod(shape) != X.shape[1]:
        raise UserError(
            f"dataset.image_shape={list(shape)} makes {math.prod(shape):,} pixels, but a row has "
            f"{X.shape[1]:,} features; name any that are not pixels in dataset.drop"
        )
    if isinstance(X, pd.DataFrame) and len(text := X.select_dtypes(exclude="number").columns):
        raise UserError(f"with dataset.image_shape every feature must be a number, unlike {listing(text)}")
    pixels = np.asarray(X)
    if np.isnan(pixels.max()):
        raise UserError(f"picture {np.isnan(pixels).any(axis=1).argmax() + 1:,} has missing pixels")
    if pixels.min() >= 0 and pixels.max() <= 255:
        as_bytes = np.ascontiguousarray(pixels, np.uint8)
        if np.array_equal(as_bytes, pixels):
            return as_bytes
    return np.ascontiguousarray(pixels)
