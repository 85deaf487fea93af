"""What changed between two results folders, and whether it is a regression."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from mlbench.results.cases import cpu, gather, latest, model_key, task_key
from mlbench.results.predictions import MAX_ROWS
from mlbench.results.row import Row
from mlbench.results.rows import Group, label, paired_p, qualify, read_tally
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
    times past the tolerance.
    """

    case: Row
    old: Row | None
    new: Row | None
    broken: list[Result]
    fixed: list[Result]
    p_value: float | None = None
    slower: list[str] = field(default_factory=list)

    @property
    def gain(self) -> float:
        """The new accuracy less the old."""
        if self.old and self.new and self.old.accuracy is not None and self.new.accuracy is not None:
            return self.new.accuracy - self.old.accuracy
        return 0.0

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
        return bool(self.broken or self.slower or (self.significant and self.gain < 0))


@dataclass
class Comparison:
    """``groups`` has a row for each paired case, and ``changes`` says what became of it."""

    groups: list[Group]
    changes: dict[Row, Change]
    only_old: list[Result]
    only_new: list[Result]


def compare(old: Store, new: Store, tolerance: float = TOLERANCE) -> Comparison:
    """Pair each case's latest runs by settings and data, whatever code made them."""
    before, after = latest(old.records()), latest(new.records())
    earlier = {_case(same[0]): gather(same, _machine) for same in gather(before, _case)}
    rerun = {(_case(record), record.hardware) for record in after}
    groups, changes, paired = [], {}, set()
    for task in gather(after, task_key):
        group = Group()
        for runs in gather(task, lambda record: (model_key(record), _machine(record))):
            # Another hardware config stands in for this one only if it has no new runs of its own.
            case, hardware = _case(runs[0]), runs[0].hardware
            free = [
                m
                for m in earlier.get(case, [])
                if m[0].hardware == hardware or (case, m[0].hardware) not in rerun
            ]
            if pairs := _pairs(free, runs):
                change = _change(pairs, old, new, tolerance)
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
    return Comparison(groups, changes, only_old, only_new)


def _case(record: Result) -> Hashable:
    return task_key(record), model_key(record)


def _machine(record: Result) -> tuple[Hashable, ...]:
    return record.hardware, record.threads, cpu(record)


def _pairs(machines: list[list[Result]], runs: list[Result]) -> list[tuple[Result, Result]]:
    """Each new run with the old one of its seed and fold, from the likest machine that has any."""

    def likeness(old: list[Result]) -> tuple[bool, ...]:
        return tuple(a == b for a, b in zip(_machine(old[0]), _machine(runs[0]), strict=True))

    for old in sorted(machines, key=likeness, reverse=True):
        by_run = {(record.seed, record.fold): record for record in old}
        found = [(by_run[run.seed, run.fold], run) for run in runs if (run.seed, run.fold) in by_run]
        if pairs := [(a, b) for a, b in found if len({a.data_hash, b.data_hash} - {None}) < 2]:
            return pairs
    return []


def _change(pairs: list[tuple[Result, Result]], old: Store, new: Store, tolerance: float) -> Change:
    case = Row([b for _, b in pairs])
    broken = [b for a, b in pairs if a.status == "ok" != b.status]
    fixed = [b for a, b in pairs if a.status != "ok" == b.status]
    both = [(a, b) for a, b in pairs if a.status == "ok" == b.status]
    if not both:
        worked = [a for a, _ in pairs if a.status == "ok"]
        return Change(case, Row(worked) if worked else None, None, broken, fixed)
    was, now = Row([a for a, _ in both]), Row([b for _, b in both])
    read_tally(was, old)
    read_tally(now, new)
    change = Change(case, was, now, broken, fixed, paired_p(was, now))
    if change.p_value is None and was.accuracy is not None and now.accuracy is not None:
        change.p_value = mcnemar_bound(was.accuracy, now.accuracy, min(now.test_rows, MAX_ROWS))
    for name in () if change.untimed else TIMES:
        a, b = was.mean(name), now.mean(name)
        if a is not None and b is not None and b - a > max(tolerance * a, NOISE_SECONDS):
            change.slower.append(name)
    return change
