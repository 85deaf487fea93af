"""Records as CSV rows that a spreadsheet opens without running anything."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from mlbench.schema import Result

_SINCE_FORMAT_2 = [
    *("suite", "target_class", "effective_params", "calibrate", "refit", "randomised"),
    *("metric", "positive", "metrics", "baseline"),
]
_APART = {"classes", "confusion", "data_facts", "details", "environment", *_SINCE_FORMAT_2}
_FIELDS = [f.name for f in fields(Result) if f.name not in _APART]
_ENVIRONMENT = ["cpu", "time", "git_commit", "code_version"]
FORMAT_1_COLUMNS = [*_FIELDS, "details", *_ENVIRONMENT]
COLUMNS = [*FORMAT_1_COLUMNS, *_SINCE_FORMAT_2]

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def cell(value: Any) -> Any:
    """Text goes on one line, behind an apostrophe if it would start a formula. Mappings become JSON."""
    if isinstance(value, str):
        text = value if value.isprintable() else _CONTROLS.sub(" ", value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, dict | list):
        return json.dumps(value) if value else ""
    return value


def to_csv(rows: Iterable[Iterable[Any]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return out.getvalue()


def record_row(result: Result) -> list[Any]:
    """A value for each of COLUMNS. Of the details it keeps the single values, and leaves out curves."""
    details = {key: value for key, value in result.details.items() if not isinstance(value, dict | list)}
    values = vars(result) | {"details": details, "baseline": result.baseline.get(result.metric)}
    return [result.environment.get(name) if name in _ENVIRONMENT else values[name] for name in COLUMNS]
