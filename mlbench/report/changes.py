"""The tables of ``mlbench compare``."""

from collections import Counter

from mlbench.report import numbers
from mlbench.report.comparison import TITLES
from mlbench.report.document import Column, Section, Table
from mlbench.report.sections import reason
from mlbench.report.text import listed, lower
from mlbench.results.cases import group_by
from mlbench.results.compare import TIMES, Change, Comparison
from mlbench.results.metrics import METRICS
from mlbench.results.naming import data_name
from mlbench.schema import Result

_COLUMNS = [
    Column("was", under=True),
    Column("p"),
    Column("Train"),
    Column("was", under=True),
    Column("Test"),
    Column("was", under=True),
    Column("Verdict", numeric=False),
]


def _verdict(change: Change) -> str:
    words = [f"stopped working ({run.status}: {reason(run)})" for run in change.broken[:1]]
    metric = change.case.metric
    title, gain = lower(METRICS[metric].title), numbers.difference(change.gain, metric)
    if change.significant:
        moved = "fell" if change.gain < 0 else "rose"
        words.append(f"{title} {moved} ({gain})" + " with this one seed" * change.one_draw)
    words += [f"no {title} any more"] * change.unscored
    words += [f"{name.removesuffix('_seconds')} time grew" for name in change.slower]
    words += ["works now"] * bool(change.fixed)
    if not words:
        words.append("ok" if change.new else f"still {change.case.record.status}")
    words += [f"times not compared ({change.untimed})"] * bool(change.untimed)
    words += [f"changed: {listed(change.settings)}"] * bool(change.settings)
    return "REGRESSION: " * change.regressed + ", ".join(words)


def _cells(change: Change) -> list[str]:
    score, train, test = (
        [numbers.format_of(name)(row.mean(name) if row else None) for row in (change.new, change.old)]
        for name in (change.case.metric, *TIMES)
    )
    return [change.case.label, *score, numbers.p_value(change.p_value), *train, *test, _verdict(change)]


def _unpaired(side: str, records: list[Result]) -> list[list[str]]:
    runs = Counter((record.model, data_name(record)) for record in records)
    return [[model, dataset, side, f"{n:,}"] for (model, dataset), n in runs.items()]


def _table(changes: list[Change]) -> Table:
    columns = [Column("Model", numeric=False), Column(TITLES[changes[0].case.metric]), *_COLUMNS]
    return Table("", columns, list(map(_cells, changes)))


def change_sections(comparison: Comparison, allow_missing: bool = False) -> list[Section]:
    changes = comparison.changes
    sections = [
        Section(
            group.title,
            "",
            [_table([changes[row] for row in rows]) for rows in group_by(group.rows, lambda row: row.metric)],
        )
        for group in comparison.groups
    ]
    if unpaired := _unpaired("old", comparison.only_old) + _unpaired("new", comparison.only_new):
        columns = [*(Column(title, numeric=False) for title in ("Model", "Data", "Only in")), Column("Runs")]
        about = "The other folder has no run with the same settings, seed and data."
        sections.append(Section("Not compared", about, [Table("", columns, unpaired)]))
    regressions = sum(change.regressed for change in changes.values())
    summary, advice = f"Cases paired: {len(changes):,}. Regressed: {regressions:,}.", ""
    if comparison.lost and not allow_missing:
        summary += f" Old runs with no new one: {len(comparison.lost):,}."
        advice = "A regression could hide among those. Run them again, or pass --allow-missing."
    return [*sections, Section(summary, advice, [], answer=True)]
