"""The comparison table of a group."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mlbench.report import numbers
from mlbench.report.document import Column, Table
from mlbench.report.text import listed, lower
from mlbench.results.cases import group_by
from mlbench.results.metrics import METRICS
from mlbench.results.naming import describe
from mlbench.results.row import Row
from mlbench.results.rows import MACHINE_COSTS, Group

BEYOND = "Beyond the studies"
TITLES = {
    **{name: metric.title for name, metric in METRICS.items()},
    "balanced_accuracy": "Balanced",
    "average_precision": "Avg precision",
    "parameters": "Params",
    "model_bytes": "Bytes",
    "train_seconds": "Train",
    "test_seconds": "Test",
    "latency_ms": "One row",
    "peak_memory_mb": "Peak MB",
    "epochs": "Epochs",
}
_COSTS = ("parameters", "train_seconds", "test_seconds")


class Field(NamedTuple):
    """A column, with the text and the sortable value that it takes from a row."""

    column: Column
    text: Callable[[Row], str]
    key: Callable[[Row], float | None] = lambda row: None


def _settings(row: Row) -> str:
    return f"{describe(row.settings)} {'(sliding window)' * row.sliding_window}".strip()


NAME = [
    Field(Column("Model", numeric=False), lambda row: row.model),
    Field(Column("Settings", numeric=False, under=True), _settings),
]


def tabulate(caption: str, fields: list[Field], rows: list[Row]) -> Table:
    cells = [[field.text(row) for field in fields] for row in rows]
    keys = [[field.key(row) for field in fields] for row in rows]
    return Table(caption, [field.column for field in fields], cells, keys=keys).without_empty_columns()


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


def measure(name: str, title: str = "", *, under: bool = False, descending: bool = False) -> Field:
    """A number of each row. A column that goes ``under`` another is blank where it has nothing to add."""
    show = numbers.format_of(name)
    timed = show in (numbers.seconds, numbers.milliseconds) or name.endswith("per_second")

    def text(row: Row) -> str:
        if (value := row.mean(name)) is None:
            return "" if under else numbers.MISSING
        return "†" * (timed and row.shared_machine) + show(value)

    descending = METRICS[name].greater_is_better if name in METRICS else descending
    return Field(Column(title or TITLES[name], True, under, descending), text, lambda row: row.mean(name))


_LEARNING = measure("learning_parameters", "Learning", under=True)


def _score(row: Row) -> str:
    marks = "!" * (row.beats_baseline is False) + ("?" if row.unsettled else "*" * row.tied)
    return marks + numbers.format_of(row.metric)(row.score)


def _spread(row: Row) -> str:
    if row.spread is None:
        return ""
    size = f"{100 * row.spread:.2f}" if METRICS[row.metric].percent else f"{row.spread:.3f}"
    return f"±{size} ({len(row.records)})"


def _shown(row: Row) -> str:
    counts = [row.mean(f"explanation_{name}") for name in ("references", "conditions")]
    return "" if counts == [None, None] else "/".join(numbers.number(count or 0) for count in counts)


def comparison(group: Group, sort: str | None, interactive: bool) -> Table:
    """An ``interactive`` table is one block, since its reader sorts it."""
    metric, rows = METRICS[group.metric], group.rows
    wanted = {"accuracy", *_COSTS, sort} - {metric.name}
    if interactive:
        wanted.add("latency_ms")
    elif metric.name == "accuracy" and group.protocol != "stream":
        wanted.add("epochs")
    best_first = metric.greater_is_better
    # Unsorted, the rows beyond the studies come last, under a heading.
    marked = interactive or [row.beyond_studies for row in rows] != sorted(row.beyond_studies for row in rows)
    fields = [
        NAME[0]._replace(text=lambda row: row.model + "‡" * (marked and row.beyond_studies)),
        NAME[1],
        Field(Column(TITLES[metric.name], descending=best_first), _score, lambda row: row.score),
        Field(
            Column("95% CI", under=True, descending=best_first),
            lambda row: numbers.interval(row.interval, metric.name),
            lambda row: row.score,
        ),
        Field(Column("SD (runs)", under=True), _spread, lambda row: row.spread),
    ]
    for name in filter(wanted.__contains__, TITLES):
        fields.append(measure(name))
        fields += [_LEARNING] * (name == "parameters" and not interactive)
    fields += [
        Field(Column("Online", numeric=False, descending=True), lambda row: numbers.trait(row.record.online)),
        Field(
            Column("Explainable", False, descending=True), lambda row: numbers.trait(row.record.explainable)
        ),
        Field(Column("Refs/conds", under=True), _shown, lambda row: row.mean("explanation_conditions")),
        measure("explanation_fidelity", "Fidelity", under=True, descending=True),
    ]
    table = tabulate("", fields, rows)
    by_machine, last = sort in MACHINE_COSTS and len(group.by_machine()) > 1, ""
    for i, row in enumerate(() if interactive else rows):
        parts = [BEYOND * (row.beyond_studies and not marked), machine(row) if by_machine else ""]
        if (heading := ": ".join(filter(None, parts))) != last:
            table.headings[i] = last = heading
    table.notes = [*_marks(group), *[f"‡ {BEYOND}."] * (marked and any(row.beyond_studies for row in rows))]
    if _LEARNING.column in table.columns:
        table.notes.append("Params: numbers stored to predict. Learning: more, kept to go on learning.")
    table.notes += _cautions(group)
    return table


def other_measurements(group: Group) -> Table:
    names = (*METRICS, "model_bytes", "peak_memory_mb", "epochs")
    wanted = [name for name in names if name not in (group.metric, "accuracy")]
    known = [name for name in wanted if any(row.mean(name) is not None for row in group.rows)]
    return tabulate(
        "Other measurements", [*NAME, *map(measure, known), _LEARNING], group.rows if known else []
    )


def baseline_name(group: Group) -> str:
    if METRICS[group.metric].needs_probabilities:
        return "guessing from how common each class is"
    if group.protocol == "stream" and group.metric == "accuracy":
        return "repeating the last label or guessing the commonest so far, whichever is better"
    return "always guessing the commonest class"


def _marks(group: Group) -> Iterator[str]:
    rows = group.rows
    units = {name: each.max() + 1 for row in rows if row.tally for name, each in row.tally.units.items()}
    if group.baseline is not None:
        line = f"Baseline: {numbers.format_of(group.metric)(group.baseline)}, by {baseline_name(group)}."
        if group.metric != "accuracy" and (accuracy := rows[0].by("accuracy").own_baseline()) is not None:
            line += f" Guessing has an accuracy of {numbers.percent(accuracy)}."
        yield line
    if any(row.beats_baseline is False for row in rows):
        yield "! Does not beat the baseline."
    if any(row.best for row in rows):
        yield "* The best, or not significantly worse (paired test at 5%, Holm-corrected)."
    if any(row.unsettled for row in rows):
        yield "? Behind in this one run, but another seed might close the gap: run more seeds."
    if single := [row.label for row in rows if row.estimate and row.estimate.one_draw]:
        names = listed(single) if len(single) <= 4 else f"{len(single)} randomised models"
        yield f"One run, so the interval leaves out how seeds vary: {names}."
    if units:
        kinds = {"groups": "groups", "times": "blocks of time"}
        counts = listed([f"{units[name]:,} {kinds[name]}" for name in sorted(units)])
        yield f"Intervals and tests rest on {counts}, since the rows within each are alike."
    if any(map(_shown, rows)):
        yield (
            "Refs/conds: how many references (examples, prototypes or rules) and conditions an explanation "
            "shows. Fidelity: the share of answers that follow from those alone."
        )


def _lacks(row: Row) -> str:
    """Why a row has no score."""
    if any(run.schema_version == 1 for run in row.records) or not METRICS[row.metric].needs_probabilities:
        return "a new run"
    return "probabilities, and test rows of two classes"


def _cautions(group: Group) -> Iterator[str]:
    rows, metric = group.rows, METRICS[group.metric]
    if group.protocol == "few_shot":
        yield "These figures are for the most rows per class, over all draws."
    positive = sorted({record.positive or "" for row in rows for record in row.records} - {""})
    if metric.name == "average_precision" and positive:
        mixed = " in others: name one with positive=" * (len(positive) > 1)
        yield f"The positive class is {' in some runs and '.join(positive)}{mixed}."
    for unscored in group_by([row for row in rows if row.score is None], _lacks):
        names = listed([row.label for row in unscored])
        yield f"No {lower(metric.title)} for {names}: it needs {_lacks(unscored[0])}."
    if ungrouped := [row.label for row in rows if row.lacks_groups]:
        yield f"No interval or test for {listed(ungrouped)}: an older mlbench kept no groups. Run it again."
    if len(rows) > 1 and (untested := [row.label for row in rows if row.tally is None]):
        yield f"Not tested, for lack of predictions: {', '.join(untested)}."
    if any(row.shared_machine for row in rows):
        yield "† Timed while other work shared the machine."
    if len(group.by_machine()) > 1:
        yield "Times come from different hardware: compare them only where it is the same."
    if len({str(r.environment.get("code_version")) for row in rows for r in row.records}) > 1:
        yield "These runs come from more than one version of the code."
    yield from group.problems
