"""The comparison table of a group."""

from collections.abc import Callable
from typing import NamedTuple

from mlbench.report import numbers
from mlbench.report.document import Column, Table
from mlbench.results.labels import describe
from mlbench.results.row import Row
from mlbench.results.rows import MACHINE_COSTS, Group

BEYOND = "Beyond the studies"
TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced",
    "macro_f1": "Macro F1",
    "parameters": "Params",
    "model_bytes": "Bytes",
    "train_seconds": "Train",
    "test_seconds": "Test",
    "latency_ms": "One row",
    "peak_memory_mb": "Peak MB",
    "epochs": "Epochs",
    "forgetting": "Forgetting",
    "learn_one_ms": "Learn one row",
}
_COSTS = ("parameters", "train_seconds", "test_seconds", "epochs")
_MORE = ("balanced_accuracy", "macro_f1", "latency_ms")


class Field(NamedTuple):
    """A column, with the text and the sortable value that it takes from a row."""

    column: Column
    text: Callable[[Row], str]
    key: Callable[[Row], float | None] = lambda row: None


NAME = [
    Field(Column("Model", numeric=False), lambda row: row.model),
    Field(Column("Settings", numeric=False, under=True), lambda row: describe(row.settings)),
]


def tabulate(caption: str, fields: list[Field], rows: list[Row], machines: bool = False) -> Table:
    """Headings keep apart the rows beyond the studies and, with ``machines``, each kind of hardware."""
    headings, last = {}, ""
    for i, row in enumerate(rows):
        parts = [BEYOND if row.beyond_studies else "", machine(row) if machines else ""]
        if (heading := ": ".join(filter(None, parts))) != last:
            headings[i] = last = heading
    cells = [[field.text(row) for field in fields] for row in rows]
    keys = [[field.key(row) for field in fields] for row in rows]
    return Table(caption, [field.column for field in fields], cells, headings, keys).without_empty_columns()


def machine(row: Row) -> str:
    record = row.record
    threads = record.threads and f"{record.threads} thread{'s' * (record.threads > 1)}"
    parts = [
        record.environment.get("gpu"),
        record.environment.get("cpu"),
        threads,
        f"hardware={record.hardware}",
    ]
    return ", ".join(str(part) for part in parts if part)


def measure(name: str) -> Field:
    show, timed = numbers.format_of(name), name.endswith(("_seconds", "_ms"))

    def text(row: Row) -> str:
        value = row.mean(name)
        return ("†" if timed and value is not None and row.shared_machine else "") + show(value)

    return Field(Column(TITLES[name]), text, lambda row: row.mean(name))


def _spread(row: Row) -> str:
    return "" if row.spread is None else f"±{100 * row.spread:.2f} ({len(row.records)})"


def comparison(group: Group, sort: str | None, interactive: bool) -> Table:
    """Wherever the rows are or may be ranked by time, each kind of hardware has a part of its own."""
    rows, apart = group.rows, (interactive or sort in MACHINE_COSTS) and len(group.by_machine()) > 1
    if apart:
        rows = sorted(
            (row for part in group.by_machine() for row in part), key=lambda row: row.beyond_studies
        )
    extra = _MORE if interactive else ()
    fields = [
        *NAME,
        Field(Column("Accuracy"), lambda r: "*" * r.tied + numbers.percent(r.accuracy), lambda r: r.accuracy),
        Field(Column("95% CI", under=True), lambda r: numbers.interval(r.interval), lambda r: r.accuracy),
        Field(Column("SD (runs)", under=True), _spread, lambda row: row.spread),
        *(measure(name) for name in TITLES if name != "accuracy" and name in (*_COSTS, *extra, sort)),
        Field(Column("Online", numeric=False), lambda row: numbers.trait(row.record.online)),
        Field(Column("Explainable", numeric=False), lambda row: numbers.trait(row.record.explainable)),
    ]
    table = tabulate("", fields, rows, apart)
    table.notes = _notes(group)
    return table


def _notes(group: Group) -> list[str]:
    rows, notes = group.rows, []
    if group.protocol == "few_shot":
        notes.append("These figures are for the most rows per class, over all draws.")
    if any(row.best for row in rows):
        notes.append("* The most accurate, or not told from it at 5% (McNemar, Holm-corrected).")
    if rows[1:] and (untested := [row.label for row in rows if row.tally is None]):
        notes.append(f"Not tested, for lack of predictions: {', '.join(untested)}.")
    if any(row.shared_machine for row in rows):
        notes.append("† Timed while other cases shared the machine.")
    if len(group.by_machine()) > 1:
        notes.append("Times come from different hardware: compare them only where it is the same.")
    if len({str(r.environment.get("code_version")) for row in rows for r in row.records}) > 1:
        notes.append("These runs come from more than one version of the code.")
    return notes + group.problems
