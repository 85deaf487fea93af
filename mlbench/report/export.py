"""The report for programs: its rows as CSV or a DataFrame, and its records as JSON."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mlbench.report.ranking import ranking_lines
from mlbench.results.metrics import METRICS
from mlbench.results.naming import describe
from mlbench.results.ranking import rank
from mlbench.results.row import Row
from mlbench.results.rows import Group, rows
from mlbench.results.spreadsheet import to_csv
from mlbench.results.store import Store
from mlbench.schema import Result

if TYPE_CHECKING:
    import pandas as pd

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
_TRAITS = ("online", "explainable", "beyond_studies", "hardware", "threads")


def _rows(groups: list[Group]) -> Iterator[tuple[Group, Row]]:
    return ((group, row) for group in groups for row in (*group.rows, *group.failures))


def _cells(group: Group, row: Row, details: list[str], published: list[str]) -> dict[str, Any]:
    record = vars(row.record)
    plain = row.by("accuracy")
    low, high = plain.interval or (None, None)
    cells = {
        "table": group.title,
        **{name: record[name] for name in _SHARED},
        "settings": describe(row.settings),
        "runs": len(row.records),
        "accuracy": row.accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "accuracy_sd": plain.spread,
        "distinct_test_rows": row.test_rows or None,
        "p_against_best": row.p_value,
        "tied_with_best": row.tied if row.best or row.p_value is not None else None,
        **{name: row.mean(name) for name in _MEANS},
        **{name: record[name] for name in _TRAITS},
        "params": json.dumps(row.record.params) if row.record.params else None,
        "shared_machine": row.shared_machine,
        "cpu": row.record.environment.get("cpu"),
        "metric": row.metric,
        "score": row.score,
        **dict(zip(("score_low", "score_high"), row.interval or (None, None), strict=True)),
        "score_sd": row.spread,
        "baseline": group.baseline,
        "beats_baseline": row.beats_baseline,
        **{name: row.mean(name) for name in METRICS},
        **{f"details.{name}": row.mean(name) for name in details},
    }
    for name in published:
        ours, theirs = row.mean(name), row.published.get(name)
        cells[f"published.{name}"] = theirs
        cells[f"difference.{name}"] = None if ours is None or theirs is None else ours - theirs
    return cells


def _numbers(details: dict[str, Any]) -> Iterator[str]:
    yield from (name for name, value in details.items() if type(value) in (int, float))
    if isinstance(stream := details.get("stream"), dict):
        yield from (f"stream.{name}" for name, value in stream.items() if type(value) in (int, float))


def table_lines(groups: list[Group]) -> list[dict[str, Any]]:
    """A mapping for each row of the tables, unrounded."""
    found = list(_rows(groups))
    numeric = sorted(
        {name for _, row in found for record in row.records for name in _numbers(record.details)}
    )
    published = sorted({name for _, row in found for name in row.published})
    return [_cells(group, row, numeric, published) for group, row in found]


def lines_csv(lines: list[dict[str, Any]]) -> str:
    return to_csv([*lines[:1], *(line.values() for line in lines)])


def lines_json(lines: Iterable[dict[str, Any]]) -> str:
    return "[\n" + ",\n".join(json.dumps(line, default=vars) for line in lines) + "\n]\n"


def records_json(groups: list[Group]) -> str:
    """Each case's latest record, one a line, in the order of the tables."""
    return lines_json(vars(record) for _, row in _rows(groups) for record in row.records)


def table_frame(records: Iterable[Result], store: Store | None, metric: str | None = None) -> "pd.DataFrame":
    return _frame(table_lines(rows(records, store, metric=metric)))


def ranking_frame(records: Iterable[Result], metric: str | None = None) -> "pd.DataFrame":
    return _frame(ranking_lines(rank(records, metric)))


def _frame(lines: list[dict[str, Any]]) -> "pd.DataFrame":
    """A column with nothing in it is of floats, as when pandas reads the CSV."""
    import pandas as pd

    frame = pd.DataFrame(lines)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})
