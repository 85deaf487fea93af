"""Records folded into rows, and rows gathered into the groups within which they may be compared."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from mlbench.results.cases import cpu, data_settings, gather, latest_runs, setup_key, shuffled, task_key
from mlbench.results.labels import data_name, describe, differing, distinguishing, span
from mlbench.results.record import is_number
from mlbench.results.row import Row
from mlbench.results.statistics import holm, mcnemar, tally
from mlbench.results.store import Store
from mlbench.schema import Result, UserError

SCORES = ("accuracy", "balanced_accuracy", "macro_f1")
MACHINE_COSTS = ("train_seconds", "test_seconds", "latency_ms", "peak_memory_mb")
SORTS = (*SCORES, "parameters", "model_bytes", *MACHINE_COSTS)


@dataclass(eq=False)
class Group:
    """Rows with the same data, subset, test rows, protocol and evaluation split.

    ``rows`` are the cases that ran, those beyond the studies last. ``qualifier`` is whatever the title needs
    to tell this group from others on the same data set, and ``problems`` names predictions that are damaged.
    """

    rows: list[Row] = field(default_factory=list)
    failures: list[Row] = field(default_factory=list)
    qualifier: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def record(self) -> Result:
        return (self.rows or self.failures)[0].record

    @property
    def dataset(self) -> str:
        return self.record.dataset

    @property
    def protocol(self) -> str:
        return self.record.protocol

    @property
    def title(self) -> str:
        parts = [
            data_name(self.record),
            describe(self.qualifier),
            "" if self.protocol == "batch" else self.protocol,
            "" if self.record.evaluate == "test" else f"scored on {self.record.evaluate} rows",
        ]
        return ", ".join(filter(None, parts))

    def by_machine(self) -> list[list[Row]]:
        """The sets of rows whose times may be compared."""
        return gather(self.rows, lambda row: row.machine)


def rows(records: Iterable[Result], store: Store | None, sort: str | None = None) -> list[Group]:
    """Each case's latest record, folded, grouped, labelled and tested. ``records`` come oldest first."""
    if sort is not None and sort not in SORTS:
        raise UserError(f"cannot sort by {sort!r}: choose from {', '.join(SORTS)}")
    groups = []
    for task in gather(records, task_key):
        folded = [row for history in gather(task, setup_key) for row in _fold(history)]
        label(folded)
        groups += _split(_in_reading_order(folded), store)
    for group in groups:
        _test(group)
        _sort(group, sort)
    qualify(groups)
    return groups


def _fold(history: list[Result]) -> list[Row]:
    """A row of the runs that worked on each CPU, and one for each reason why others did not."""
    # A case keeps its published figures when it is run again outside the experiment that carries them.
    published = {name: value for record in history for name, value in record.published.items()}
    outcomes = gather(latest_runs(history), lambda r: cpu(r) if r.status == "ok" else (r.status, r.error))
    return [Row(records, published) for records in outcomes]


def label(folded: list[Row]) -> None:
    for row, settings in zip(folded, distinguishing([row.record for row in folded]), strict=True):
        row.settings = settings


def _in_reading_order(folded: list[Row]) -> list[Row]:
    """Models as they first ran, and each model's rows by their settings."""

    def settings(row: Row) -> list[tuple[str, float, str]]:
        return [(k, v, "") if is_number(v) else (k, 0, str(v)) for k, v in row.settings.items()]

    return [row for family in gather(folded, lambda row: row.model) for row in sorted(family, key=settings)]


def read_tally(row: Row, store: Store | None) -> None:
    """Give a row its tally, if all of its runs have predictions."""
    hits = [store.hits(record.id) for record in row.records] if store else []
    if hits and all(hits):
        row.tally = tally([each for each in hits if each])


def _split(folded: list[Row], store: Store | None) -> list[Group]:
    """One task's rows, kept apart where seeds, missing folds or a changed loader gave them other data.

    Rows belong together if they ran on the very same data. They also do if they were tested on the same rows
    and agree on the data of each run that they share, as when one of them shuffles its training rows.
    """
    by_data: dict[Hashable, Group] = {}
    by_test_rows: dict[Hashable, list[tuple[Group, dict[Hashable, Hashable]]]] = defaultdict(list)
    home: dict[Hashable, Group] = {}
    for row in folded:
        if row.record.status != "ok":
            continue
        problems = []
        try:
            read_tally(row, store)
        except UserError as error:
            problems.append(str(error))
        runs: dict[Hashable, Hashable] = {(r.seed, r.fold, shuffled(r)): r.data_hash for r in row.records}
        sizes = row.test_rows, frozenset(record.n_train for record in row.records)
        data = frozenset(runs.values()), sizes
        if data not in by_data:
            others = by_test_rows[row.tally.rows, sizes] if row.tally else []
            agreeing = (o for o in others if all(o[1].get(run, seen) == seen for run, seen in runs.items()))
            if (found := next(agreeing, None)) is None:
                others.append(found := (Group(), {}))
            by_data[data], known = found
            known.update(runs)
        group = home[setup_key(row.record)] = by_data[data]
        group.rows.append(row)
        group.problems += problems
    groups = sorted(dict.fromkeys(by_data.values()), key=lambda group: -len(group.rows)) or [Group()]
    for row in folded:
        if row.record.status != "ok":
            home.get(setup_key(row.record), groups[0]).failures.append(row)
    return groups


def paired_p(first: Row, second: Row) -> float | None:
    """McNemar's p-value, if both rows have predictions for the same test rows."""
    a, b = first.tally, second.tally
    return mcnemar(a.right, b.right) if a and b and a.rows == b.rows else None


def _test(group: Group) -> None:
    """Test every row against the most accurate."""
    scored = [row for row in group.rows if row.accuracy is not None]
    if len(scored) < 2:
        return
    best = max(scored, key=lambda row: row.accuracy or 0)
    tests = {row: p for row in scored if row is not best and (p := paired_p(best, row)) is not None}
    best.best = bool(tests)
    for row, p in zip(tests, holm(list(tests.values())), strict=True):
        row.p_value = p


def _sort(group: Group, sort: str | None) -> None:
    def rank(row: Row) -> tuple[bool, float]:
        value = row.mean(sort) if sort else None
        return value is None, (value or 0) * (-1 if sort in SCORES else 1)

    parts = group.by_machine() if sort in MACHINE_COSTS else [group.rows]
    ranked = [row for part in parts for row in sorted(part, key=rank)]
    group.rows = sorted(ranked, key=lambda row: row.beyond_studies)


def qualify(groups: list[Group]) -> None:
    """Add to titles until no two are equal: settings first, then seeds and folds, then the data's hashes."""

    def runs(group: Group) -> list[Result]:
        return [record for row in group.rows or group.failures for record in row.records]

    marks: list[Callable[[Group], dict[str, Any]]] = [
        lambda group: data_settings(group.record),
        lambda group: group.record.protocol_params,
        lambda group: {"content": (group.record.source_hash or "")[:8] or None},
        lambda group: {"seed": span(record.seed for record in runs(group))},
        lambda group: {"fold": span(r.fold for r in runs(group) if r.fold is not None) or None},
        lambda group: {"n_train": group.record.n_train},
        lambda group: {"data": (group.record.data_hash or "")[:8] or None},
    ]
    for mark in marks:
        for namesakes in gather(groups, lambda group: group.title):
            settings = [mark(group) for group in namesakes]
            names = differing(settings)
            for group, own in zip(namesakes, settings, strict=True):
                group.qualifier |= {name: own[name] for name in names if own.get(name) is not None}
