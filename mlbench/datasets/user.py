"""``dataset=file``: the user's own table or arrays -> a Dataset, with a summary of what was read."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.datasets.duplicates import copies
from mlbench.datasets.splits import source
from mlbench.datasets.summary import column_notes, file_note, leak_notes
from mlbench.datasets.tables.arrays import PART
from mlbench.datasets.tables.features import matching_columns
from mlbench.datasets.tables.frame import read_frame
from mlbench.datasets.tables.identifiers import ID_NAME
from mlbench.datasets.tables.in_memory import from_frame, from_pair
from mlbench.datasets.tables.read import clean, read_table, read_tables
from mlbench.datasets.tables.table import Options, Table, loosely, unnamed
from mlbench.datasets.tables.target import read_labels
from mlbench.datasets.tables.words import Words
from mlbench.datasets.wording import counted, listing
from mlbench.schema import Dataset, UserError

ARRAY_TARGETS = ("y", "labels", "label", "target", "targets")
TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|std|stdev|min|max|count):?", re.IGNORECASE)


def read_dataset(
    path: Any,
    target: str | int | None = None,
    test_path: str | None = None,
    group: str | int | None = None,
    drop: Any = None,
    keep: Any = None,
    categorical: Any = None,
    image_shape: list[int] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """The arguments are the ``dataset.*`` keys of docs/data.md. ``path`` may be a DataFrame or ``(X, y)``."""
    expected: tuple[str, ...] = () if target is None else (str(target),)
    options = Options(expected, header, decimal, None if sheet is None else str(sheet), encoding)

    def numeric(table: Table) -> set[str]:
        return (
            table.columns.keys()
            - {_target(table, target)}
            - _named(table, group, "group")
            - _named(table, categorical, "categorical")
        )

    if isinstance(path, pd.DataFrame):
        tables = [clean(from_frame(path))]
    elif isinstance(path, tuple | list):
        table, target = from_pair(*path)
        tables = [clean(table)]
    else:
        tables = read_tables(path, replace(options, numeric=numeric))
    first = tables[0]
    if test_path is not None:
        if len(tables) > 1:
            raise UserError(f"{first.path.name} has test arrays of its own, so it takes no dataset.test_path")
        expected = tuple(first.columns) if first.has_header else ()
        tables.append(read_table(test_path, replace(options, expected=expected, header=first.has_header)))
    label = _target(first, target)
    subject = None if group is None else first.find(group, "dataset.group")
    dropped, kept, categories = (
        _named(first, drop, "drop"),
        _named(first, keep, "keep"),
        _named(first, categorical, "categorical"),
    )
    if subject == label or label in dropped or dropped & (kept | categories):
        raise UserError("a column cannot be both the target and the group, or both dropped and used")

    notes = [file_note(table) for table in tables] + [note for table in tables for note in table.notes]
    usable = np.concatenate([_samples(table, notes) for table in tables])
    if not first.has_header and len(tables[-1].columns) != len(first.columns):
        raise UserError(
            f"without a header, dataset.test_path needs all {len(first.columns)} training columns"
        )
    cells = [matching_columns(table, [label]).columns[label] for table in tables]
    labels = read_labels(label, cells, usable, as_written=label in kept | categories)
    rows = np.split(labels.known, [len(first)])[: len(tables)]
    if not all(part.any() for part in rows):
        raise UserError(f"both the training and the test rows need labels in {label}")
    notes += labels.notes

    shape = tuple(image_shape or ()) or None
    if first.block is not None:
        if unusable := dropped | (kept | categories) - {label}:
            raise UserError(
                f"{listing(sorted(unusable))}: only the array of samples in {first.path.name} is used"
            )
        X, names = _blocks(tables, rows), None
        shape = shape or (first.block.shape[1:] if first.block.ndim in (3, 4) else None)
        notes.append(f"Samples of shape {first.block.shape[1:]}, {first.block.dtype}")
    else:
        candidates = [name for name in first.columns if name not in {label, subject, *dropped, *first.index}]
        categories |= set(first.categorical)
        if shape:  # a pixel that never changes is still a pixel
            index = unnamed(0) if first.has_header else None
            kept |= {name for name in candidates if name != index and not ID_NAME.fullmatch(name)}
        X, features = read_frame(tables, rows, candidates, labels, kept, categories, options)
        notes += column_notes(X, features) + leak_notes(features, first, grouped=subject is not None)
        names = tuple(X.columns)
    if shape:
        X = _pixels(X, shape)

    n, y = int(rows[0].sum()), labels.classes.take(labels.codes)
    about: dict[str, Any] = {
        "feature_names": names,
        "image_shape": shape,
        "train_ids": np.flatnonzero(rows[0]),
        "facts": {
            "target": label,
            "group": subject,
            "time": None,
            "text": [],
            "columns": list(names or ()),
            "left_out": {} if first.block is not None else features.left_out,
        },
    }
    if subject is not None:
        about["groups_train"] = _groups(tables, rows, subject, notes)
    elif isinstance(X, pd.DataFrame) and (groups := copies(X, labels.codes)) is not None:
        about["groups_train"] = groups[:n]
        notes += _copy_notes(groups[:n], groups[n:])
    del tables, first, cells
    pa.default_memory_pool().release_unused()  # or the parsed text would count as the model's memory
    return source(X[:n], y[:n], X[n:], y[n:], notes=tuple(notes), **about)


def _target(table: Table, target: str | int | None) -> str:
    if not table.columns:
        raise UserError(f"{table.path.name} has no array of labels beside its samples")
    if table.separator and len(table.columns) == 1:
        raise UserError(
            f"{table.path.name} has one column: separate cells by commas, semicolons, tabs or bars"
        )
    if target is not None:
        name = table.find(target if table.block is None else PART.sub("", str(target)), "dataset.target")
        if f"{name} (2)" in table.columns:
            raise UserError(f"{table.path.name} has two columns named {name}: rename one")
        return name
    if table.block is not None:
        usual = [name for name in table.columns if loosely(name) in ARRAY_TARGETS] or list(table.columns)
        if len(usual) == 1:
            return usual[0]
    raise UserError(
        f"set dataset.target to the column of {table.path.name} that holds the labels. {table.offer()}"
    )


def _named(table: Table, value: Any, key: str) -> set[str]:
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return {table.find(item, f"dataset.{key}") for item in items}


def _samples(table: Table, notes: list[str]) -> np.ndarray:
    """Which rows are samples, unlike a remark alone in its row or last rows of totals."""
    usable = table.filled() > (len(table.columns) > 2)
    if remarks := int((~usable).sum()):
        notes.append(f"Left out {counted(remarks, 'row')} with at most one cell filled")
    for last in np.flatnonzero(usable)[::-1] if table.block is None else ():
        cells = next(cells for cells in table.columns.values() if cells[last].is_valid)
        word = cells[last].as_py()
        if not (
            isinstance(word, str) and TOTAL.fullmatch(word.strip()) and cells.index(word).as_py() == last
        ):
            break
        usable[last] = False
        notes.append(f"Left out the row at the end that starts with {word}")
    return usable


def _blocks(tables: list[Table], rows: list[np.ndarray]) -> Any:
    blocks = [table.only(labelled).samples() for table, labelled in zip(tables, rows, strict=True)]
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


def _copy_notes(train: np.ndarray, test: np.ndarray) -> list[str]:
    counts = {
        "Copies of an earlier row, kept on its side of a split": len(train) - len(np.unique(train)),
        "In dataset.test_path, copies of a training row": int(np.isin(test, train).sum()),
    }
    return [f"{what}: {counted(count, 'row')}" for what, count in counts.items() if count]


def _groups(tables: list[Table], rows: list[np.ndarray], name: str, notes: list[str]) -> np.ndarray:
    cells = [
        matching_columns(table, [name]).only(part).columns[name]
        for table, part in zip(tables, rows, strict=True)
    ]
    words = Words.of(*cells).without_missing().in_one_case(len(cells[0]))
    train, test = np.split(words.codes, [len(cells[0])])
    if missing := int((words.codes < 0).sum()):
        raise UserError(
            f"dataset.group={name} is missing in {counted(missing, 'row')}, which could be anyone's"
        )
    if len(shared := np.intersect1d(train, test)):
        both = listing(words.values[code] for code in shared)
        raise UserError(f"dataset.group={name} must keep a group on one side, but both sides have {both}")
    notes.append(f"Each of the {len(words.values):,} groups in {name} stays on one side of a split")
    return train
