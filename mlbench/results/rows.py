"""Records merged into rows, and rows sorted into the groups within which they may be compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from mlbench.results.cases import (
    data_settings,
    group_by,
    latest_runs,
    model_version,
    processors,
    setup_key,
    shuffled,
    task_key,
)
from mlbench.results.metrics import METRICS, named
from mlbench.results.naming import data_name, describe, differing, distinguishing, span
from mlbench.results.record import is_number
from mlbench.results.row import Row
from mlbench.results.statistics import ALPHA, holm
from mlbench.results.store import Store
from mlbench.results.tally import tally
from mlbench.schema import Result, UserError

STUDIES = ("circle_in_square", "figure6", "frontier", "paradigms", "vigilance")
MACHINE_COSTS = ("train_seconds", "test_seconds", "latency_ms", "peak_memory_mb")
SORTS = (*METRICS, "parameters", "model_bytes", *MACHINE_COSTS)


@dataclass(eq=False)
class Group:
    """Rows with the same data, subset, test rows, protocol and evaluation split.

    ``rows`` are the cases that ran. ``qualifier`` is whatever the title needs to tell this group from others
    on the same data set, and ``problems`` names predictions that are damaged.
    """

    rows: list[Row] = field(default_factory=list)
    failures: list[Row] = field(default_factory=list)
    qualifier: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def record(self) -> Result:
        return (self.rows or self.failures)[0].record

    @property
    def metric(self) -> str:
        return (self.rows or self.failures)[0].metric

    @property
    def baseline(self) -> float | None:
        return self.rows[0].baseline if self.rows else None

    @property
    def best(self) -> Row | None:
        """The first of the rows with the best score."""
        scored = [row for row in self.rows if row.score is not None]
        sign = METRICS[self.metric].sign
        return max(scored, key=lambda row: (sign * (row.score or 0), row.best), default=None)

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

    def names(self) -> dict[Row, str]:
        """Each row's model, with its settings only where the model has several rows."""
        counts = Counter(row.model for row in self.rows)
        return {row: row.label if counts[row.model] > 1 else row.model for row in self.rows}

    def by_machine(self) -> list[list[Row]]:
        """The sets of rows whose times may be compared."""
        return group_by(self.rows, lambda row: row.machine)


def rows(
    records: Iterable[Result], store: Store | None, sort: str | None = None, metric: str | None = None
) -> list[Group]:
    """Each case's latest record, merged, grouped, labelled and tested. ``records`` come oldest first.

    Unless ``metric`` says otherwise, a data set's groups go by the metric of its last run.
    """
    if sort is not None and sort not in SORTS:
        raise UserError(f"cannot sort by {sort!r}: choose from {', '.join(SORTS)}")
    groups = []
    for task in group_by(records, task_key):
        merged = [row for history in group_by(task, setup_key) for row in _merge_runs(history)]
        chosen = metric_of(task, metric)
        studied = any(record.published or record.experiment in STUDIES for record in task)
        for row in merged:
            row.metric, row.beyond_studies = chosen, studied and row.record.beyond_studies
        label(merged)
        groups += _split(_in_reading_order(merged), store)
    for group in groups:
        _set_baseline(group)
        _test(group)
        order(group, sort or (None if group.metric == "accuracy" else group.metric))
    qualify(groups)
    return groups


def metric_of(records: list[Result], asked: str | None = None) -> str:
    if asked:
        return named(asked).name
    return records[-1].metric if records[-1].metric in METRICS else "accuracy"


def _merge_runs(history: list[Result]) -> list[Row]:
    """A row of the runs that worked for each machine and version, and one for each reason for failing."""

    def outcome(run: Result) -> Hashable:
        return (processors(run), model_version(run)) if run.status == "ok" else (run.status, run.error)

    # A case keeps its published figures when it is run again outside the experiment that carries them.
    published = {name: value for record in history for name, value in record.published.items()}
    return [Row(records, published) for records in group_by(latest_runs(history), outcome)]


def label(merged: list[Row]) -> None:
    for row, settings in zip(merged, distinguishing([row.record for row in merged]), strict=True):
        row.settings = settings


def _in_reading_order(merged: list[Row]) -> list[Row]:
    """Models as they first ran, and each model's rows by their settings."""

    def settings(row: Row) -> list[tuple[str, float, str]]:
        return [(k, v, "") if is_number(v) else (k, 0, str(v)) for k, v in row.settings.items()]

    return [row for family in group_by(merged, lambda row: row.model) for row in sorted(family, key=settings)]


def read_tally(row: Row, store: Store | None) -> None:
    """Give a row its tally, if all of its runs have predictions."""
    hits = [store.hits(record.id) for record in row.records] if store else []
    if hits and all(hits):
        row.tally, row.store = tally([each for each in hits if each]), store


def share_units(alike: list[Row]) -> None:
    """Format 1 stored no groups or times, so its rows borrow those of newer runs on the same test rows."""
    known = {row.tally.rows: row.tally.units for row in alike if row.tally and row.tally.units}
    for row in alike:
        if row.tally and row.tally.rows in known:
            row.tally = replace(row.tally, units=known[row.tally.rows])


def _split(merged: list[Row], store: Store | None) -> list[Group]:
    """One task's rows, kept apart where seeds, missing folds or a changed loader gave them other data.

    Rows belong together if they ran on the very same data. They also do if they were tested on the same rows
    and agree on the data of each run that they share, as when one of them shuffles its training rows.
    """
    by_data: dict[Hashable, Group] = {}
    by_test_rows: dict[Hashable, list[tuple[Group, dict[Hashable, Hashable]]]] = defaultdict(list)
    home: dict[Hashable, Group] = {}
    for row in merged:
        if row.record.status != "ok":
            continue
        problems = []
        try:
            read_tally(row, store)
        except UserError as error:
            problems.append(str(error))
        runs: dict[Hashable, Hashable] = {(r.seed, r.fold, shuffled(r)): r.data_hash for r in row.records}
        # Average precision is another question for another positive class.
        positive = {r.positive for r in row.records} - {None} if row.metric == "average_precision" else ()
        # On a stream, each model decides how many rows it learns from.
        learned = frozenset(record.n_train for record in row.records if record.protocol != "stream")
        sizes = row.test_rows, learned, frozenset(positive)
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
    for row in merged:
        if row.record.status != "ok":
            home.get(setup_key(row.record), groups[0]).failures.append(row)
    return groups


def paired_p(first: Row, second: Row, fits: bool = False) -> float | None:
    """The p-value that two rows score the same, if both have predictions for the same test rows.

    With ``fits``, it is about these fitted models, whatever other seeds or training rows would give.
    """
    a, b = first.estimate, second.estimate
    return a.p_value(b, seeds=not fits, folds=not fits) if a and b else None


def _set_baseline(group: Group) -> None:
    """One for the table, from a record that measured it rather than one upgraded from format 1."""
    newest_first = sorted(group.rows, key=lambda row: -min(r.schema_version for r in row.records))
    baseline = next((value for row in newest_first if (value := row.own_baseline()) is not None), None)
    for row in group.rows:
        row.baseline = baseline


def _test(group: Group) -> None:
    """Test every row against the best."""
    share_units(group.rows)
    for row in group.rows:
        try:
            row.interval  # noqa: B018  (reads the probabilities, which may be damaged)
        except UserError as error:
            row.estimate = None
            group.problems.append(str(error))
    if (best := group.best) is None:
        return
    tests = {row: p for row in group.rows if row is not best and (p := paired_p(best, row)) is not None}
    best.best = bool(tests)
    for row, p in zip(tests, holm(list(tests.values())), strict=True):
        row.p_value = p
    single = {row for row in (best, *tests) if row.estimate and row.estimate.one_draw}
    if single:
        fitted = [paired_p(best, row, fits=True) or 0.0 for row in tests]
        for row, p in zip(tests, holm(fitted), strict=True):
            row.unsettled = row.tied and p < ALPHA and bool(single & {row, best})


def order(group: Group, sort: str | None, whole: bool = False) -> None:
    """Put the best first, or with no ``sort`` only the rows beyond the studies last.

    Times are sorted for each kind of hardware, unless the table is to be sorted ``whole``.
    """
    if sort is None:
        group.rows.sort(key=lambda row: row.beyond_studies)
        return
    sign = -METRICS[sort].sign if sort in METRICS else 1

    def rank(row: Row) -> tuple[bool, float]:
        value = row.mean(sort)
        return value is None, sign * (value or 0)

    parts = group.by_machine() if sort in MACHINE_COSTS and not whole else [group.rows]
    group.rows = [row for part in parts for row in sorted(part, key=rank)]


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
        lambda group: {"positive": group.record.positive},
        lambda group: {"data": (group.record.data_hash or "")[:8] or None},
    ]
    for mark in marks:
        for namesakes in group_by(groups, lambda group: group.title):
            settings = [mark(group) for group in namesakes]
            names = differing(settings)
            for group, own in zip(namesakes, settings, strict=True):
                group.qualifier |= {name: own[name] for name in names if own.get(name) is not None}
