"""The columns of a training file, and of a test file beside it -> one DataFrame of features."""

from typing import Any

import numpy as np
import pandas as pd

from mlbench.cells.layout import describe, known_numbers, matching_columns
from mlbench.cells.parallel import MANY_ROWS, parallel_map
from mlbench.cells.table import Options, Table
from mlbench.cells.wording import listing
from mlbench.cells.words import Words, as_text
from mlbench.datasets.tables.features import ID, Features, Roles, choose_features
from mlbench.datasets.tables.mirrors import MIRROR, TELLING, likeness
from mlbench.datasets.tables.target import Labels
from mlbench.schema import UserError


def read_frame(
    tables: list[Table], names: list[str], labels: Labels, roles: Roles, options: Options
) -> tuple[pd.DataFrame, Features]:
    """The features of all tables' rows. The first table alone decides what the columns are."""
    first = tables[0]
    features = choose_features(first, names, roles, options)
    names = [name for name in names if name not in features.left_out]
    parts = [first, *(matching_columns(table, names) for table in tables[1:])]

    def words(name: str) -> Words:
        return Words.of(*(part.columns[name] for part in parts)).without_missing().in_one_case(len(first))

    categories = dict(
        zip(features.categories, parallel_map(words, features.categories, len(first)), strict=True)
    )
    _leave_out_mirrors(features, features.numbers | categories, labels, len(first), set(roles.keep))
    if not (names := [name for name in names if name not in features.left_out]):
        reasons = listing(f"{name} is {reason}" for name, reason in features.left_out.items())
        hint = f": {reasons}. Name columns in dataset.keep or dataset.text to use them" if reasons else ""
        raise UserError(f"{first.path.name} has no column to learn from{hint}")
    columns: dict[str, Any] = dict(features.numbers)
    layout = describe(first, features.numbers, features.decimal, labels.name, features.text)
    for test in parts[1:]:
        more = known_numbers(test, list(columns), options, layout)
        columns = {name: np.concatenate([values, more[name]]) for name, values in columns.items()}
    columns |= {name: categories[name].series() for name in features.categories}
    columns |= {name: as_text(*(part.columns[name] for part in parts)) for name in features.text}
    # Pandas handles a table faster as one block, which a long one is not worth copying into.
    frame = pd.DataFrame({name: columns[name] for name in names}, copy=len(first) < MANY_ROWS)
    frame.attrs |= layout
    return frame, features


def _leave_out_mirrors(
    features: Features, columns: dict[str, Any], labels: Labels, rows: int, keep: set[str]
) -> None:
    is_alone = len(columns) + len(features.text) == 1
    for name in columns:
        verdict = None if name in keep else likeness(name, columns, labels, rows, is_alone=is_alone)
        if verdict == TELLING:
            features.telling.append(name)
        elif verdict is not None:
            features.left_out[name] = "the target again" if verdict == MIRROR else ID
            features.numbers.pop(name, None)
    features.categories = [name for name in features.categories if name not in features.left_out]
