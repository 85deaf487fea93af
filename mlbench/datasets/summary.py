"""The lines that say what was read from a user's file."""

import numpy as np
import pandas as pd

from mlbench.datasets.tables.features import NAMED_ID, Features
from mlbench.datasets.tables.table import Table
from mlbench.datasets.wording import counted, listing

MAX_CATEGORIES = 100  # as many as the Preprocessor encodes


def file_note(table: Table) -> str:
    columns = f", {counted(len(table.columns), 'column')}" if table.block is None else ""
    header = "" if table.has_header else ", no header"
    return f"Read {table.path.name}: {counted(len(table), 'row')}{columns}{header}"


def column_notes(frame: pd.DataFrame, features: Features) -> list[str]:
    comma = ", with decimal commas" if features.decimal == "comma" else ""
    distinct = {name: len(frame[name].cat.categories) for name in features.text}
    missing = {name: int(np.count_nonzero(np.isnan(values))) for name, values in features.numbers.items()}
    missing |= {name: int(frame[name].isna().sum()) for name in features.text}
    lists = {
        f"Numbers ({len(features.numbers):,}{comma})": list(features.numbers),
        f"Categories ({len(distinct):,})": [f"{name} ({count:,})" for name, count in distinct.items()],
        f"Only the {MAX_CATEGORIES} commonest values are told apart in": [
            name for name, count in distinct.items() if count > MAX_CATEGORIES
        ],
        "Missing cells": [f"{name} ({count:,})" for name, count in missing.items() if count],
    }
    notes = [f"{title}: {listing(items, 6)}" for title, items in lists.items() if items]
    if features.left_out:
        reasons = listing(f"{name} ({reason})" for name, reason in features.left_out.items())
        notes.append(f"Left out: {reasons}; dataset.keep overrules this")
    return notes


def leak_notes(features: Features, table: Table, *, grouped: bool) -> list[str]:
    """What would flatter the scores, if it is what it looks like. Only the user can tell."""
    notes = []
    if features.telling:
        notes.append(
            f"Enough alone to tell the class: {listing(features.telling)}; dataset.drop leaves one out"
        )
    ids = [name for name, reason in features.left_out.items() if reason == NAMED_ID and not grouped]
    if shared := [name for name in ids if 3 * len(table.columns[name].unique()) <= 2 * len(table)]:
        notes.append(f"Rows share values of {listing(shared)}; dataset.group keeps such rows on one side")
    return notes
