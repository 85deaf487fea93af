"""The columns of a training file, and of a test file beside it -> one DataFrame of features."""

from typing import Any

import numpy as np
import pandas as pd

from mlbench.cells.layout import describe, known_numbers, matching_columns
from mlbench.cells.parallel import MANY_ROWS, parallel_map
from mlbench.cells.table import Options, Table
from mlbench.cells.wording import listing
from mlbench.cells.words import Words, as_text
from mlbench.datasets.tables.features import ID, TARGET_AGAIN, Features, Roles, choose_features
from mlbench.datasets.tables.identifiers import has_repeats
from mlbench.datasets.tables.mirrors import MIRROR, TELLING, likeness
from mlbench.datasets.tables.subjects import SUBJECT_ID, subject_role
from mlbench.datasets.tables.target import Labels
from mlbench.schema import UserError


def read_frame(
    tables: list[Table], names: list[str], labels: Labels, roles: Roles, options: Options
) -> tuple[pd.DataFrame, Features]:
    """The features of all tables' rows. The first table alone decides what the columns are."""
    first = tables[0]
    features = choose_features(first, names, labels.codes[: len(first)], roles, options)
    names = [name for name in names if name not in features.left_out]
    parts = [first, *(matching_columns(table, names) for table in tables[1:])]

    def words(name: str) -> Words:
        return Words.of(*(part.columns[name] for part in parts)).without_missing().in_one_case(len(first))

    categories = dict(
        zip(features.categories, parallel_map(words, features.categories, len(first)), strict=True)
    )
    _leave_out_leaks(first, features, features.numbers | categories, labels, roles)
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


def _leave_out_leaks(
    table: Table, features: Features, columns: dict[str, Any], labels: Labels, roles: Roles
) -> None:
    """Mirrors of the target, and IDs that only their rows' behaviour shows."""
    rows, is_alone = len(table), len(columns) + len(features.text) == 1
    names = [name for name in columns if name not in roles.keep]
    verdicts = {name: likeness(name, columns, labels, rows, is_alone=is_alone) for name in names}
    ids = [name for name in table.columns if features.left_out.get(name) == ID]
    # Once the subjects are known, whatever is constant for each of them would look like another ID.
    has_subjects = roles.group or SUBJECT_ID in verdicts.values()
    if not (is_alone or has_subjects or any(has_repeats(table.columns[name]) for name in ids)):
        undecided = [name for name in names if verdicts[name] is None and name not in roles.categorical]
        found = {name: subject_role(name, columns, labels.codes[:rows]) for name in undecided}
        if SUBJECT_ID in found.values():
            verdicts |= {name: role for name, role in found.items() if role == SUBJECT_ID}
        else:
            traits = [name for name, role in found.items() if role]
            features.trait = max(traits, key=lambda name: len(pd.unique(columns[name])), default=None)
    features.telling = [name for name, verdict in verdicts.items() if verdict == TELLING]
    reasons = {MIRROR: TARGET_AGAIN, SUBJECT_ID: ID}
    features.left_out |= {name: reasons[verdict] for name, verdict in verdicts.items() if verdict in reasons}
    features.numbers = {name: v for name, v in features.numbers.items() if name not in features.left_out}
    features.categories = [name for name in features.categories if name not in features.left_out]
