"""The comparison table of a group, and the tables of its protocol."""

from collections.abc import Callable
from typing import NamedTuple

from mlbench.report import numbers
from mlbench.report.document import Column, Table
from mlbench.results.row import Row, describe
from mlbench.results.rows import MACHINE_COSTS, Group, gather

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
_MOST_STEPS = 10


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
    parts = [record.environment.get("cpu"), threads, f"hardware={record.hardware}"]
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


def _point(title: str, curve: str, i: int, under: bool = False) -> Field:
    def value(row: Row) -> float | None:
        return next(iter(row.curve(curve)[i:]), None)

    if under:
        return Field(
            Column(title, under=True), lambda r: "" if (v := value(r)) is None else f"±{100 * v:.2f}"
        )
    return Field(Column(title), lambda row: numbers.percent(value(row)), value)


def _class_incremental(rows: list[Row]) -> list[Table]:
    fields = [*NAME, measure("accuracy"), measure("forgetting"), measure("learn_one_ms")]
    tables = [tabulate("After the last class", fields, rows)]
    if steps := max(len(row.curve("accuracy_by_step")) for row in rows):
        shown = sorted({round(i * (steps - 1) / (_MOST_STEPS - 1)) for i in range(_MOST_STEPS)})
        fields = [*NAME, *(_point(str(i + 1), "accuracy_by_step", i) for i in shown)]
        tables.append(tabulate("Accuracy after this many classes", fields, rows))
    return tables


def _few_shot(rows: list[Row]) -> list[Table]:
    tables = []
    for alike in gather(rows, lambda row: tuple(row.curve("shots"))):
        fields = list(NAME)
        for i, shots in enumerate(alike[0].curve("shots")):
            fields.append(_point(numbers.number(shots), "accuracy_by_shots", i))
            fields.append(_point("SD", "spread_by_shots", i, under=True))
        draws = numbers.number(alike[0].mean("draws"))
        tables.append(tabulate(f"Accuracy from this many rows per class, over {draws} draws", fields, alike))
    return tables


def protocol_tables(group: Group) -> list[Table]:
    build = {"class_incremental": _class_incremental, "few_shot": _few_shot}.get(group.protocol)
    return build(group.rows) if build else []
