"""The lines that say what was read from a user's file."""

import numpy as np
import pandas as pd

from mlbench.cells.table import Table
from mlbench.cells.wording import counted, listing
from mlbench.cells.words import MAX_CATEGORIES
from mlbench.datasets.tables.features import Features
from mlbench.datasets.time_order import TimeOrder


def file_note(table: Table) -> str:
    columns = f", {counted(len(table.columns), 'column')}" if table.block is None else ""
    header = "" if table.has_header else ", no header"
    return f"Read {table.path.name}: {counted(len(table), 'row')}{columns}{header}"


def column_notes(frame: pd.DataFrame, features: Features) -> list[str]:
    comma = ", with decimal commas" if features.decimal == "comma" else ""
    distinct = {name: len(frame[name].cat.categories) for name in features.categories}
    missing = {name: int(np.count_nonzero(np.isnan(values))) for name, values in features.numbers.items()}
    missing |= {name: int(frame[name].isna().sum()) for name in features.categories + features.text}
    lists = {
        f"Numbers ({len(features.numbers):,}{comma})": list(features.numbers),
        f"Categories ({len(distinct):,})": [f"{name} ({count:,})" for name, count in distinct.items()],
        f"Free text ({len(features.text):,})": features.text,
        f"Only the {MAX_CATEGORIES} commonest values are told apart in": [
            name for name, count in distinct.items() if count > MAX_CATEGORIES
        ],
        "Missing cells": [f"{name} ({count:,})" for name, count in missing.items() if count],
    }
    advised = {
        "Used as numbers, though they could be dates: {}; see dataset.time": features.doubtful,
        "Enough alone to tell the class: {}; dataset.drop leaves one out": features.telling,
    }
    notes = [f"{title}: {listing(items, 6)}" for title, items in lists.items() if items]
    notes += [left_out_note(features.left_out)] if features.left_out else []
    return notes + [line.format(listing(items)) for line, items in advised.items() if items]


def left_out_note(reasons: dict[str, str]) -> str:
    columns = listing(f"{name} ({why})" for name, why in reasons.items())
    return f"Left out: {columns}; dataset.keep overrules this"


def time_note(order: TimeOrder, *, is_named: bool, has_groups: bool) -> str:
    columns = listing(order.columns)
    groups = " of other groups" if has_groups else ""
    tested = f"in order of {columns}, so the run tests on later rows{groups}"
    return (
        f"The rows are put {tested}"
        if is_named
        else f"The rows are {tested}; dataset.time=false turns this off"
    )
