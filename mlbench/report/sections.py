"""A report's sections. Each group's has the comparison, then published figures, details and failures."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mlbench.report import numbers
from mlbench.report.comparison import NAME, Field, comparison, machine, measure, other_measurements, tabulate
from mlbench.report.details import consensus, details_of
from mlbench.report.divergence import divergence_table
from mlbench.report.document import Column, Section, Table
from mlbench.report.protocols import protocol_tables, stream_order
from mlbench.report.ranking import ranking_section
from mlbench.report.verdict import Verdict
from mlbench.results.naming import describe, span
from mlbench.results.ranking import Ranking, rank
from mlbench.results.record import is_number
from mlbench.results.row import Row
from mlbench.results.rows import Group, rows
from mlbench.results.store import Store
from mlbench.schema import Result, UserError

_LABEL = Field(Column("Model", numeric=False), lambda row: row.label)


def leading_ranking(records: list[Result], asked: bool, metric: str | None) -> Ranking | None:
    """The ranking that was asked for, or else that of a suite which has enough models and data sets."""
    if asked:
        return rank(records, metric)
    with suppress(UserError):
        found = rank([record for record in records if record.suite], metric)
        return found if min(found.scores.shape) > 1 else None
    return None


def report_sections(
    records: list[Result],
    store: Store | None,
    sort: str | None = None,
    ranking: bool = False,
    verdict: Verdict | None = None,
    metric: str | None = None,
) -> Iterator[Section]:
    if ranked := leading_ranking(records, ranking, metric):
        yield ranking_section(ranked, with_scores=not ranking)
    if not ranking:
        yield from (section(group, sort) for group in rows(records, store, sort, metric))
        if verdict:
            yield Section("Verdict", verdict.text, [], answer=True)


def section(group: Group, sort: str | None = None, interactive: bool = False) -> Section:
    """An ``interactive`` section has more figures, and is ready for its reader to sort it by any of them."""
    tables = [comparison(group, sort, interactive), *protocol_tables(group)] if group.rows else []
    tables += [other_measurements(group)] if interactive and group.rows else []
    tables += [build(group.rows) for build in (_encoders, _published, _tuning, _details, divergence_table)]
    tables.append(_failures(group.failures))
    return Section(group.title, _about(group), [table for table in tables if table.rows])


def _about(group: Group) -> str:
    def size(name: str) -> str:
        sizes = [size for row in group.rows for size in row.values(name)] or [0]
        return "–".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))

    if not group.rows:
        return ""
    first = group.rows[0]
    text = f"{size('n_train')} training and {size('n_test')} {first.record.evaluate} rows"
    if group.protocol == "stream":
        text = f"{size('n_test')} rows {stream_order(first.record)}"
    elif first.test_rows > max(first.values("n_test"), default=0):
        text += f" a run, {first.test_rows:,} distinct {first.record.evaluate} rows in all"
    return text + (f"; {machine(first)}" if len(group.by_machine()) == 1 else "")


def _encoder(row: Row) -> str:
    name, revision = (str(row.record.details.get(key) or "") for key in ("encoder", "encoder_revision"))
    return f"{name}@{revision[:8]}" if revision else name


def _encoders(rows: list[Row]) -> Table:
    fields = [
        _LABEL,
        Field(Column("Encoder", numeric=False), _encoder),
        measure("encoder_seconds", "Encoding"),
        measure("encoder_rows", "Rows", under=True),
        measure("encoder_parameters", "Params"),
        measure("encoder_bytes", "Bytes"),
    ]
    encoded = [row for row in rows if row.values("encoder_seconds")]
    table = tabulate("The encoder's time and size, on top of the model's", fields, encoded)
    if len(encoded) == len(rows) > 1 and all(cells[1:] == table.rows[0][1:] for cells in table.rows):
        return Table(table.caption, table.columns, [["Each", *table.rows[0][1:]]])
    return table


def _difference(name: str, ours: float | None, published: float) -> str:
    """Of the figures as they are rounded beside it, so that the line adds up."""
    show = numbers.format_of(name)
    if ours is None:
        return numbers.MISSING
    if show in (numbers.percent, numbers.number):
        ours, published = (float(show(value).rstrip("%").replace(",", "")) for value in (ours, published))
    if show is numbers.percent:
        return numbers.points((ours - published) / 100)
    return "0" if ours == published else "+-"[ours < published] + show(abs(ours - published))


def _published(rows: list[Row]) -> Table:
    cells = []
    for row in rows:
        for i, name in enumerate(sorted(row.published, key=lambda name: name != "accuracy")):
            ours, theirs, show = row.mean(name), row.published[name], numbers.format_of(name)
            figures = [show(ours), show(theirs), _difference(name, ours, theirs)]
            cells.append(["" if i else row.label, name, *figures])
    names = [Column("Model", numeric=False), Column("Quantity", numeric=False)]
    columns = [*names, Column("Ours"), Column("Published"), Column("Difference")]
    table = Table("Beside the published figures", columns, cells)
    if any(name.endswith("seconds") for row in rows for name in row.published):
        table.notes.append("Published times were measured on the study's hardware, not on ours.")
    return table


def _tunings(row: Row) -> list[dict[str, Any]]:
    return [tuning for record in row.records if isinstance(tuning := record.details.get("tuning"), dict)]


def _chosen(row: Row) -> str:
    choices = [tuning.get("chosen") for tuning in _tunings(row)]
    return consensus(
        [describe(c) or "its defaults" for c in choices if isinstance(c, dict)], len(row.records)
    )


def _tuning_seconds(row: Row) -> float | None:
    times = [seconds for tuning in _tunings(row) if is_number(seconds := tuning.get("seconds", ""))]
    return sum(times) / len(times) if times else None


def _tuning(rows: list[Row]) -> Table:
    time = Field(
        Column("Tuning time"),
        lambda row: "†" * row.shared_machine + numbers.seconds(_tuning_seconds(row)),
        _tuning_seconds,
    )
    fields = [_LABEL, Field(Column("Chosen", numeric=False), _chosen), time]
    return tabulate("Tuned on validation rows", fields, [row for row in rows if _tunings(row)])


def _details(rows: list[Row]) -> Table:
    details = {row: text for row in rows if (text := details_of(row))}
    return tabulate("", [_LABEL, Field(Column("Details", numeric=False), details.__getitem__)], list(details))


def _runs(row: Row) -> str:
    seeds = {record.seed for record in row.records}
    folds = {record.fold for record in row.records if record.fold is not None}
    parts = {"seed": span(seeds) if seeds != {0} or folds else "", "fold": span(folds)}
    return describe({name: text for name, text in parts.items() if text})


def reason(record: Result) -> str:
    return (record.error or "none recorded").strip().partition("\n")[0]


def _failures(rows: list[Row]) -> Table:
    fields = [
        *NAME,
        Field(Column("Runs", numeric=False, under=True), _runs),
        Field(Column("Status", numeric=False), lambda row: row.record.status),
        Field(Column("Reason", numeric=False), lambda row: reason(row.record)),
    ]
    return tabulate("Without a result", fields, rows)
