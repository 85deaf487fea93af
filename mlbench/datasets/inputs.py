"""The user's tables or arrays -> the rows of features that a model is given."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mlbench.cells.in_memory import as_frame
from mlbench.cells.table import Options, Table, unnamed
from mlbench.cells.wording import listing
from mlbench.datasets.summary import column_notes, left_out_note
from mlbench.datasets.tables.dates import CALENDAR, words_of
from mlbench.datasets.tables.features import Roles
from mlbench.datasets.tables.frame import read_frame
from mlbench.datasets.tables.identifiers import ID_NAME
from mlbench.datasets.tables.mirrors import array_leaks
from mlbench.datasets.tables.target import Labels
from mlbench.datasets.time_order import TimeOrder
from mlbench.schema import UserError


@dataclass(frozen=True)
class Inputs:
    """``X`` has the training rows and then any test rows. An array used whole has no ``names``."""

    X: Any
    notes: list[str]
    names: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # each column's reason
    text: list[str] = field(default_factory=list)
    trait: str | None = None  # a feature that tells subjects apart


def from_columns(
    tables: list[Table],
    names: list[str],
    labels: Labels,
    roles: Roles,
    order: TimeOrder | None,
    options: Options,
    *,
    are_pixels: bool,
) -> Inputs:
    clock = _clock_columns(order, roles)
    names = [name for name in names if name not in roles.drop and name not in clock]
    roles = _with_pixels(tables[0], names, roles) if are_pixels else roles
    X, features = read_frame(tables, names, labels, roles, options)
    features.left_out |= dict.fromkeys(clock, "the time")
    named = dict.fromkeys(roles.drop, "dropped") | dict.fromkeys(roles.group, "the group")
    notes = column_notes(X, features)
    return Inputs(X, notes, list(X.columns), features.left_out | named, features.text, features.trait)


def from_blocks(
    tables: list[Table], labels: Labels, roles: Roles, keep: list[str], *, are_pixels: bool
) -> Inputs:
    """Arrays of samples. ``keep`` names columns x0, x1, ... to use even if they leak the class."""
    first = tables[0]
    assert first.block is not None
    if named := roles.used - {labels.name}:
        raise UserError(f"{listing(sorted(named))}: only the array of samples in {first.path.name} is used")
    blocks = [table.samples() for table in tables]
    if len({block.shape[1] for block in blocks}) > 1:
        raise UserError(
            f"training samples have {blocks[0].shape[1]} values and test samples {blocks[1].shape[1]}"
        )
    X = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
    notes = [f"Samples of shape {first.block.shape[1:]}, {first.block.dtype}"]
    leaks = {} if are_pixels else array_leaks(blocks[0], labels)
    if not (left_out := {name: why for name, why in leaks.items() if name not in keep}):
        return Inputs(X, notes)
    frame = as_frame(X).drop(columns=list(left_out))
    frame.attrs["array_width"] = X.shape[1]
    return Inputs(frame, [*notes, left_out_note(left_out)], list(frame.columns), left_out)


def _with_pixels(table: Table, names: list[str], roles: Roles) -> Roles:
    """A pixel that never changes is still a pixel."""
    index = {*table.index, unnamed(0) if table.has_header else None}
    return replace(roles, keep=roles.keep + [n for n in names if n not in index and not ID_NAME.fullmatch(n)])


def _clock_columns(order: TimeOrder | None, roles: Roles) -> list[str]:
    """Later rows have times that training never saw, so those are no features. Months and hours recur."""
    recurring = CALENDAR[1:] if order and len(order.columns) > 1 else []
    names = [name for name in order.columns if name not in {*roles.used, *roles.drop}] if order else []
    return [name for name in names if not any(part.fullmatch(words_of(name)) for part in recurring)]


def as_pixels(X: Any, shape: tuple[int, ...]) -> np.ndarray:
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
