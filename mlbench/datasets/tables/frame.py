"""The columns of a training file, and of a test file beside it -> one DataFrame of features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mlbench.datasets.parallel import parallel_map
from mlbench.datasets.tables.features import (
    Features,
    choose_features,
    known_numbers,
    layout_of,
    matching_columns,
)
from mlbench.datasets.tables.table import Options, Table, loosely
from mlbench.datasets.tables.target import Labels
from mlbench.datasets.tables.words import Words, folded
from mlbench.datasets.wording import listing
from mlbench.schema import UserError

WIDE = 100
LABEL_WORDS = {"class", "label", "target"}
HEAD = 200


def read_frame(
    tables: list[Table],
    rows: list[np.ndarray],
    names: list[str],
    labels: Labels,
    keep: set[str],
    categorical: set[str],
    options: Options,
) -> tuple[pd.DataFrame, Features]:
    """The features of the labelled ``rows`` of all tables. The first alone decides what the columns are."""
    first = tables[0]
    features = choose_features(first, names, rows[0], keep, categorical, options)
    names = [name for name in names if name not in features.left_out]
    parts = [matching_columns(table, names).only(part) for table, part in zip(tables, rows, strict=True)]
    trained = int(rows[0].sum())
    columns: dict[str, Any] = dict(features.numbers)
    layout = layout_of(first, features, labels.name)
    for test in parts[1:]:
        more = known_numbers(test, list(columns), options, layout)
        columns = {name: np.concatenate([values, more[name]]) for name, values in columns.items()}

    def words(name: str) -> Words:
        return Words.of(*(part.columns[name] for part in parts)).without_missing().in_one_case(trained)

    text = dict(zip(features.text, parallel_map(words, features.text, trained), strict=True))
    codes = columns | {name: column.codes for name, column in text.items()}
    classes = labels.codes[:trained]
    telling = [name for name in names if name not in keep and _pair_off(codes[name][:trained], classes)]
    copies = [name for name in telling if _restates(name, text.get(name), labels)]
    features = replace(
        features,
        numbers={name: values for name, values in features.numbers.items() if name not in copies},
        text=[name for name in features.text if name not in copies],
        left_out=features.left_out | dict.fromkeys(copies, "the target again"),
        telling=[name for name in telling if name not in copies],
    )
    if not (names := [name for name in names if name not in copies]):
        reasons = listing(f"{name} is {reason}" for name, reason in features.left_out.items())
        hint = f": {reasons}. Name columns in dataset.keep to use them" if reasons else ""
        raise UserError(f"{first.path.name} has no column to learn from{hint}")
    columns |= {name: column.series() for name, column in text.items()}
    # Pandas handles a wide table faster as one block, which a long one is not worth copying into.
    frame = pd.DataFrame({name: columns[name] for name in names}, copy=len(names) > WIDE)
    frame.attrs |= layout
    return frame, features


def _pair_off(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether each class has one value of its own."""
    for step in (len(classes) // HEAD + 1, 1):  # a sample first, which nearly every column fails
        value_of = np.zeros(classes[::step].max() + 1, values.dtype)
        value_of[classes[::step]] = values[::step]
        if (value_of[classes[::step]] != values[::step]).any():
            return False
    return len(np.unique(values)) == len(np.unique(classes)) > 1


def _restates(name: str, words: Words | None, labels: Labels) -> bool:
    """Whether a column that pairs off with the classes is named or spelled as they are."""
    target = loosely(labels.name)
    is_named = target in loosely(name).split() or (len(target) > 2 and target in loosely(name))
    is_spelled = words is not None and {*map(folded, words.values)} <= {
        folded(str(c)) for c in labels.classes
    }
    return is_named or is_spelled or not LABEL_WORDS.isdisjoint(loosely(name).split())
