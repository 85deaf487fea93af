"""The tables of ``mlbench compare``."""

from collections import Counter

from mlbench.report import numbers
from mlbench.report.document import Column, Section, Table
from mlbench.report.sections import reason
from mlbench.results.compare import TIMES, Change, Comparison
from mlbench.schema import Result

_COLUMNS = [
    Column("Model", numeric=False),
    Column("Accuracy"),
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
    if change.significant:
        words.append(f"accuracy {'fell' if change.gain < 0 else 'rose'} ({numbers.points(change.gain)})")
    words += [f"{name.removesuffix('_seconds')} time grew" for name in change.slower]
    words += ["works now"] * bool(change.fixed)
    if not (words or change.new):
        words.append(f"still {change.case.record.status}")
    words += [f"times not compared ({change.untimed})"] * bool(change.untimed)
    return "REGRESSION: " * change.regressed + (", ".join(words) or "ok")


def _cells(change: Change) -> list[str]:
    accuracy, train, test = (
        [numbers.format_of(name)(row.mean(name) if row else None) for row in (change.new, change.old)]
        for name in ("accuracy", *TIMES)
    )
    return [change.case.label, *accuracy, numbers.p_value(change.p_value), *train, *test, _verdict(change)]


def _unpaired(side: str, records: list[Result]) -> list[list[str]]:
    runs = Counter((record.model, record.dataset) for record in records)
    return [[model, dataset, side, f"{n:,}"] for (model, dataset), n in runs.items()]


def change_sections(comparison: Comparison) -> list[Section]:
    changes = comparison.changes
    sections = [
        Section(group.title, "", [Table("", _COLUMNS, [_cells(changes[row]) for row in group.rows])])
        for group in comparison.groups
    ]
    if unpaired := _unpaired("old", comparison.only_old) + _unpaired("new", comparison.only_new):
        columns = [*(Column(title, numeric=False) for title in ("Model", "Data", "Only in")), Column("Runs")]
        about = "The other folder has no run with the same settings, seed and data."
        sections.append(Section("Not compared", about, [Table("", columns, unpaired)]))
    regressions = sum(change.regressed for change in changes.values())
    return [*sections, Section(f"Cases paired: {len(changes):,}. Regressed: {regressions:,}.", "", [])]
