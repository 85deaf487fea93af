"""The tables of the protocols that measure more than one accuracy."""

from mlbench.report import numbers
from mlbench.report.comparison import NAME, Field, measure, tabulate
from mlbench.report.document import Column, Table
from mlbench.results.cases import group_by
from mlbench.results.row import Row, quantity
from mlbench.results.rows import Group
from mlbench.schema import Result

_MOST_STEPS = 10

Points = dict[Row, dict[float, float]]


def _points(rows: list[Row], name: str) -> tuple[Points, list[float]]:
    points = {row: row.points(name) for row in rows}
    return points, sorted({x for each in points.values() for x in each})


def _accuracy_at(x: float, points: Points) -> Field:
    column = Column(numbers.number(x), descending=True)
    return Field(column, lambda row: numbers.percent(points[row].get(x)), lambda row: points[row].get(x))


def _spread_at(x: float, points: Points) -> Field:
    def text(row: Row) -> str:
        return f"±{100 * points[row][x]:.2f}" if x in points[row] else ""

    return Field(Column("SD", under=True), text, lambda row: points[row].get(x))


def _class_incremental(rows: list[Row]) -> list[Table]:
    summary = [
        *NAME,
        measure("accuracy"),
        measure("forgetting", "Forgetting"),
        measure("learn_one_ms", "Learn one row"),
    ]
    points, steps = _points(rows, "accuracy_by_step")
    if len(steps) > _MOST_STEPS:
        steps = [steps[round(i * (len(steps) - 1) / (_MOST_STEPS - 1))] for i in range(_MOST_STEPS)]
    by_step = [*NAME, *(_accuracy_at(step, points) for step in steps)]
    return [
        tabulate("After the last class", summary, rows),
        tabulate("Accuracy on the classes so far, after this many", by_step, rows),
    ]


def _few_shot(rows: list[Row]) -> list[Table]:
    (means, shots), (spreads, _) = _points(rows, "accuracy_by_shots"), _points(rows, "spread_by_shots")
    fields = [*NAME, *(field for x in shots for field in (_accuracy_at(x, means), _spread_at(x, spreads)))]
    draws = numbers.number(rows[0].mean("draws"))
    table = tabulate(f"Accuracy from this many rows per class, over {draws} draws", fields, rows)
    left_out = [
        (str(reason), count, row.label)
        for row in rows
        if isinstance(reasons := row.record.details.get("shots_left_out"), dict)
        for count, reason in reasons.items()
    ]
    for alike in group_by(left_out, lambda each: each[0]):
        reason, counts, models = (", ".join(dict.fromkeys(column)) for column in zip(*alike, strict=True))
        table.notes.append(f"Not run at {counts} per class for {models}: {reason}")
    return [table]


def stream_order(record: Result) -> str:
    """How a stream's rows and labels arrived, to follow the word "rows"."""
    time, delay = record.data_facts.get("time"), quantity(record, "stream.delay") or 0
    order = f"in order of “{time}”" if time else "in the order given"
    late = f", with labels {delay:,} rows late" if delay > 1 else ""
    return f"{order}, each predicted before it is learned{late}"


def _stream(rows: list[Row]) -> list[Table]:
    fields = [
        *NAME,
        measure("accuracy"),
        measure("stream.kappa_temporal", "κ-temporal", descending=True),
        measure("stream.rows_per_second", "Rows/s", descending=True),
        measure("stream.row_ms_median", "Median row"),
        measure("stream.row_ms_p99", "99th pct", under=True),
        measure("model_bytes"),
    ]
    table = tabulate("Each row predicted, then learned", fields, rows)
    last, commonest = (
        numbers.percent(rows[0].mean(f"stream.{n}_accuracy")) for n in ("no_change", "majority")
    )
    table.notes.append(
        f"Repeating the last label scores {last}, and the commonest class so far {commonest}. κ-temporal is "
        "0 for the first of these, and 1 for no mistakes."
    )
    return [table]


def protocol_tables(group: Group) -> list[Table]:
    builders = {"class_incremental": _class_incremental, "few_shot": _few_shot, "stream": _stream}
    return builders[group.protocol](group.rows) if group.protocol in builders else []
