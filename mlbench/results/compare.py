"""What changed between two results folders, and whether it is a regression."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from mlbench.results.cases import group_by, latest, machine_key, model_class, model_key, task_key
from mlbench.results.metrics import METRICS
from mlbench.results.naming import MACHINE_SETTINGS, common_settings, differing, model_settings
from mlbench.results.predictions import MAX_ROWS
from mlbench.results.row import Row
from mlbench.results.rows import Group, label, metric_of, qualify, read_tally, share_units
from mlbench.results.statistics import ALPHA, holm, mcnemar_bound
from mlbench.results.store import Store
from mlbench.schema import Result, UserError

TOLERANCE = 0.5
NOISE_SECONDS = 0.1
TIMES = ("train_seconds", "test_seconds")


@dataclass(eq=False)
class Change:
    """One case in both folders, over the seeds and folds that both have.

    ``old`` and ``new`` hold the runs that worked in both; if none did, ``old`` holds those that once worked.
    ``broken`` are the new runs that stopped working, ``fixed`` those that began to, and ``slower`` names the
    times past the tolerance. ``settings`` names those that differ, in a pair made by the model's name.
    """

    case: Row
    old: Row | None
    new: Row | None
    broken: list[Result]
    fixed: list[Result]
    p_value: float | None = None
    slower: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)

    @property
    def gain(self) -> float:
        """The new score less the old."""
        if self.old and self.new and self.old.score is not None and self.new.score is not None:
            return self.new.score - self.old.score
        return 0.0

    @property
    def worse(self) -> bool:
        return METRICS[self.case.metric].sign * self.gain < 0

    @property
    def one_draw(self) -> bool:
        """Whether it rests on a single run of a model that depends on its seed."""
        return any(row and row.estimate and row.estimate.one_draw for row in (self.old, self.new))

    @property
    def unscored(self) -> bool:
        """Whether it has lost its score, as when a model no longer gives probabilities."""
        return bool(self.old and self.new and self.old.score is not None and self.new.score is None)

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < ALPHA

    @property
    def untimed(self) -> str:
        """Why the times say nothing about the code, if they do not."""
        if not (self.old and self.new):
            return ""
        if self.old.machine != self.new.machine:
            return "other hardware"
        return "shared machine" if self.old.shared_machine or self.new.shared_machine else ""

    @property
    def regressed(self) -> bool:
        return bool(self.broken or self.slower or self.unscored or (self.significant and self.worse))


@dataclass
class Comparison:
    """``groups`` has a row for each paired case, and ``changes`` says what became of it.

    ``lost`` are those of ``only_old`` that worked, and whose case has no partner on any machine.
    """

    groups: list[Group]
    changes: dict[Row, Change]
    only_old: list[Result]
    only_new: list[Result]
    lost: list[Result]


def compare(old: Store, new: Store, tolerance: float = TOLERANCE, metric: str | None = None) -> Comparison:
    """Pair each case's latest runs by settings and data, whatever code made them."""
    history = new.records()
    before, after = latest(old.records()), latest(history)
    metrics = {task_key(task[0]): metric_of(task, metric) for task in group_by(history, task_key)}
    earlier = {_case(same[0]): group_by(same, machine_key) for same in group_by(before, _case)}
    renamed = _by_name(before, after)
    rerun = {(renamed.get(_case(record), _case(record)), record.hardware) for record in after}
    groups, changes, paired = [], {}, set()
    for task in group_by(after, task_key):
        group = Group()
        for runs in group_by(task, lambda record: (model_key(record), machine_key(record))):
            # Another hardware config stands in for this one only if it has no new runs of its own.
            case, hardware = renamed.get(_case(runs[0]), _case(runs[0])), runs[0].hardware
            free = [
                m
                for m in earlier.get(case, [])
                if m[0].hardware == hardware or (case, m[0].hardware) not in rerun
            ]
            if pairs := _pairs(free, runs):
                change = _change(pairs, old, new, tolerance, metrics[task_key(task[0])])
                change.settings = (
                    differing([_settings(run) for run in pairs[0]]) if case != _case(runs[0]) else []
                )
                changes[change.case] = change
                group.rows.append(change.case)
                paired |= {id(record) for pair in pairs for record in pair}
        label(group.rows)
        groups += [group] if group.rows else []
    if not changes:
        raise UserError(
            f"no case in {new.root} ({len(after)} found) has the settings, seed and data of one in "
            f"{old.root} ({len(before)} found), so there is nothing to compare"
        )
    qualify(groups)
    tested = {change: change.p_value for change in changes.values() if change.p_value is not None}
    for change, p in zip(tested, holm(list(tested.values())), strict=True):
        change.p_value = p
    only_old, only_new = ([r for r in side if id(r) not in paired] for side in (before, after))
    covered = {_run(record) for record in before if id(record) in paired}
    lost = [record for record in only_old if record.status == "ok" and _run(record) not in covered]
    return Comparison(groups, changes, only_old, only_new, lost)


def _by_name(before: list[Result], after: list[Result]) -> dict[Hashable, Hashable]:
    """A new case's old partner, where a model has just one case without a partner on each side."""

    def cases(records: list[Result]) -> dict[Hashable, set[Hashable]]:
        named = group_by(records, lambda record: (task_key(record), record.model))
        return {(task_key(runs[0]), runs[0].model): set(map(_case, runs)) for runs in named}

    olds, found = cases(before), {}
    for name, news in cases(after).items():
        added, gone = news - olds.get(name, set()), olds.get(name, set()) - news
        if len(added) == len(gone) == 1:
            found[added.pop()] = gone.pop()
    return found


def _settings(record: Result) -> dict[str, Any]:
    common = {name: value for name, value in common_settings(record).items() if name not in MACHINE_SETTINGS}
    return model_settings(record) | common | {"_target_": model_class(record)}


def _run(record: Result) -> Hashable:
    return _case(record), record.hardware, record.seed, record.fold


def _case(record: Result) -> Hashable:
    return task_key(record), model_key(record)


def _pairs(machines: list[list[Result]], runs: list[Result]) -> list[tuple[Result, Result]]:
    """Each new run with the old one of its seed and fold, from the most similar machine that has any."""

    def similarity(old: list[Result]) -> tuple[bool, ...]:
        return tuple(a == b for a, b in zip(machine_key(old[0]), machine_key(runs[0]), strict=True))

    for old in sorted(machines, key=similarity, reverse=True):
        by_run = {(record.seed, record.fold): record for record in old}
        found = [(by_run[run.seed, run.fold], run) for run in runs if (run.seed, run.fold) in by_run]
        if pairs := [(a, b) for a, b in found if len({a.data_hash, b.data_hash} - {None}) < 2]:
            return pairs
    return []


def _change(
    pairs: list[tuple[Result, Result]], old: Store, new: Store, tolerance: float, metric: str
) -> Change:
    both = [(a, b) for a, b in pairs if a.status == "ok" == b.status]
    if both and Row([a for a, _ in both]).mean(metric) is None:  # as in format 1, which kept no probabilities
        metric = "accuracy"
    case = Row([b for _, b in pairs], metric=metric)
    broken = [b for a, b in pairs if a.status == "ok" != b.status]
    fixed = [b for a, b in pairs if a.status != "ok" == b.status]
    if not both:
        worked = [a for a, _ in pairs if a.status == "ok"]
        return Change(case, Row(worked, metric=metric) if worked else None, None, broken, fixed)
    was, now = Row([a for a, _ in both], metric=metric), Row([b for _, b in both], metric=metric)
    read_tally(was, old)
    read_tally(now, new)
    share_units([was, now])
    change = Change(case, was, now, broken, fixed)
    if was.estimate and now.estimate:
        # Both had the same training rows and seeds, so unchanged code gives no difference at all.
        change.p_value = was.estimate.p_value(now.estimate, folds=False, assume=False)
    if (
        change.p_value is None
        and not change.unscored
        and was.accuracy is not None
        and now.accuracy is not None
    ):
        for row in (case, was, now):  # without predictions, only accuracy can be tested
            row.metric, row.score = "accuracy", row.accuracy
        change.p_value = mcnemar_bound(was.accuracy, now.accuracy, min(now.test_rows, MAX_ROWS))
    for name in () if change.untimed else TIMES:
        a, b = was.mean(name), now.mean(name)
        if a is not None and b is not None and b - a > max(tolerance * a, NOISE_SECONDS):
            change.slower.append(name)
    return change
