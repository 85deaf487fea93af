"""The report for programs: its rows as CSV, and its records as JSON."""

import json
from collections.abc import Iterator
from typing import Any

from mlbench.results.labels import describe
from mlbench.results.row import Row
from mlbench.results.rows import Group
from mlbench.results.spreadsheet import to_csv

_SHARED = ("dataset", "protocol", "evaluate", "model", "status", "error")
_MEANS = (
    "n_train",
    "n_test",
    "train_accuracy",
    "balanced_accuracy",
    "macro_f1",
    "parameters",
    "model_bytes",
    "train_seconds",
    "test_seconds",
    "latency_ms",
    "peak_memory_mb",
    "epochs",
)
_TRAITS = ("online", "explainable", "beyond_studies", "hardware", "threads", "params")


def _rows(groups: list[Group]) -> Iterator[tuple[Group, Row]]:
    return ((group, row) for group in groups for row in (*group.rows, *group.failures))


def _cells(group: Group, row: Row, details: list[str], published: list[str]) -> dict[str, Any]:
    record = vars(row.record)
    low, high = row.interval or (None, None)
    cells = {
        "table": group.title,
        **{name: record[name] for name in _SHARED},
        "settings": describe(row.settings),
        "runs": len(row.records),
        "accuracy": row.accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "accuracy_sd": row.spread,
        "distinct_test_rows": row.test_rows or None,
        "p_against_best": row.p_value,
        "tied_with_best": row.tied if row.best or row.p_value is not None else None,
        **{name: row.mean(name) for name in _MEANS},
        **{name: record[name] for name in _TRAITS},
        "shared_machine": row.shared_machine,
        "cpu": row.record.environment.get("cpu"),
        **{f"details.{name}": row.mean(name) for name in details},
    }
    for name in published:
        ours, theirs = row.mean(name), row.published.get(name)
        cells[f"published.{name}"] = theirs
        cells[f"difference.{name}"] = None if ours is None or theirs is None else ours - theirs
    return cells


def rows_csv(groups: list[Group]) -> str:
    """A line for each row of the tables, unrounded."""
    rows = list(_rows(groups))
    details = (item for _, row in rows for record in row.records for item in record.details.items())
    numeric = sorted({name for name, value in details if type(value) in (int, float)})
    published = sorted({name for _, row in rows for name in row.published})
    cells = [_cells(group, row, numeric, published) for group, row in rows]
    return to_csv([*cells[:1], *(each.values() for each in cells)])


def records_json(groups: list[Group]) -> str:
    """Each case's latest record, one a line, in the order of the tables."""
    lines = (json.dumps(vars(record), default=vars) for _, row in _rows(groups) for record in row.records)
    return "[\n" + ",\n".join(lines) + "\n]\n"
