"""The records that a figure shows: the user's own if there are any that suit it, and otherwise fresh ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlbench.datasets.options import PATH_KEYS
from mlbench.figures.drawing.style import series, text
from mlbench.figures.source import Source
from mlbench.report.comparison import machine
from mlbench.results.row import Row
from mlbench.results.rows import Group, rows
from mlbench.results.store import Store
from mlbench.runner.job import Job
from mlbench.schema import Case, Result, Unsupported, UserError

QUICK_MODELS = ("artmap", "nn_manhattan", "nn_euclidean", "bayes", "svm", "mlp")
MOST_GROUPS = 4
_SETTINGS = {
    "dataset": "dataset_params",
    "model": "params",
    "features": "feature_params",
    "protocol": "protocol_params",
}
_ABSENT = object()


@dataclass(frozen=True)
class Wanted:
    """What suits a figure: the rows that ``keep`` leaves of each comparable group.

    The records of ``experiment`` are preferred. Where nothing suits, ``recipes`` are run on ``dataset``.
    """

    recipes: Sequence[str]
    dataset: str = "mnist"
    any_model: bool = True
    protocol: str | None = None
    experiment: str | None = None
    keep: Callable[[list[Row]], list[Row]] = list
    compares: bool = False  # a group of one row is drawn only if there is no larger one


def groups(source: Source, wanted: Wanted) -> tuple[list[Group], str]:
    """The groups to draw, largest first, and a sentence about any that are left out."""
    store = Store(source.results_dir)

    def cases() -> list[Case]:
        return source.cases(
            wanted.dataset, wanted.recipes, any_model=wanted.any_model, protocol=wanted.protocol
        )

    def suitable(records: list[Result]) -> list[Group]:
        found = rows(records, store, metric=source.metric)
        for group in found:
            group.rows = wanted.keep(group.rows)
        several = [group for group in found if wanted.compares and len(group.rows) > 1]
        return several or [group for group in found if group.rows]

    own = own_records(source, wanted.protocol, cases)
    experiment = source.experiment or wanted.experiment
    found = suitable([record for record in own if experiment and record.experiment == experiment])
    if source.experiment and not found:
        raise Unsupported(f"{store.root} has no records of experiment={experiment} that suit it")
    if not (found := found or suitable(own)):
        fresh = run_cases(source, cases())
        if not (found := suitable(fresh)):
            reasons = [f"{record.model}: {record.error}" for record in fresh if record.error]
            names = ", ".join(dict.fromkeys(record.model for record in fresh))
            raise Unsupported(reasons[0] if reasons else f"the records of {names} give it too little to show")
    found.sort(key=lambda group: (-len(group.rows), -(group.record.n_train or 0)))
    extra = len(found) - MOST_GROUPS
    note = f"Smaller comparisons left out: {extra:,}; overrides such as dataset=NAME choose among them."
    return found[:MOST_GROUPS], note if extra > 0 else ""


def own_records(source: Source, protocol: str | None, cases: Callable[[], list[Case]]) -> list[Result]:
    """The user's records that agree with ``cases`` in every key that was typed."""
    own = source.records()
    if protocol or "protocol" not in source.typed:
        own = [record for record in own if record.protocol == (protocol or "batch")]
    if keys := [key for key in source.typed if key not in ("results_dir", "metric")]:
        asked = [Job.of(case, source.results_dir).blank_record("") for case in cases()]
        own = [record for record in own if all(_agrees(record, asked, key) for key in keys)]
        if "model" in keys and not source.experiment and {r.model for r in asked} - {r.model for r in own}:
            return []
    return own


def run_cases(source: Source, cases: list[Case]) -> list[Result]:
    records = []
    for case in cases:
        folds = None if case.protocol.name == "stream" else case.dataset.params.get("folds")
        for fold in range(folds) if folds else [None]:
            records.append(record := source.recorded(replace(case, fold=fold)))
            if record.status in ("failed", "timeout"):
                raise UserError(f"{record.model} on {record.dataset}: {record.error}")
    if any(record.status == "ok" for record in records):
        for words in dict.fromkeys(f"{r.model} on {r.dataset}: {r.error}" for r in records if r.error):
            source.say(f"Left out {words}")
    return records


def _value(record: Result, key: str) -> Any:
    """What a record says of a config key."""
    group, _, name = key.partition(".")
    if group == "dataset" and name in PATH_KEYS:
        return record.source_hash
    if name and group in _SETTINGS:
        return getattr(record, _SETTINGS[group]).get(name.partition(".")[0], _ABSENT)
    return _ABSENT if key == "train_accuracy" else getattr(record, name or key, _ABSENT)


def _agrees(record: Result, asked: list[Result], key: str) -> bool:
    value = _value(record, key)
    if value is _ABSENT and not key.startswith("dataset."):
        return True
    return any(value == _value(each, key) for each in asked)


def by_machine(found: list[Group]) -> list[tuple[str, list[Row]]]:
    """The groups' rows in sets whose times may be compared, each with a title of two lines."""

    def title(group: Group, row: Row) -> str:
        size = f"{row.mean('n_train') or 0:,.0f} training rows"
        return f"{text(group.title, 60)} ({size})\n{text(machine(row), 80)}"

    return [(title(group, part[0]), part) for group in found for part in group.by_machine()]


def limit_rows(found: list[Group], most: int) -> tuple[list[tuple[str, Row]], str]:
    """Up to ``most`` rows with their groups' titles, one of each model before any second; and a note."""
    everything = [(group.title, row) for group in found for row in group.rows]
    first = {(title, row.model): row for title, row in reversed(everything)}
    ranked = sorted(everything, key=lambda item: first[item[0], item[1].model] is not item[1])[:most]
    extra = len(everything) - most
    note = f"Rows left out: {extra:,}; model=NAME chooses among them. " if extra > 0 else ""
    return [item for item in everything if item in ranked], note


def looks(shown: list[Row]) -> dict[str, dict[str, Any]]:
    """Each label's line. Those beyond the studies are dashed."""
    beyond = {row.label: row.beyond_studies for row in shown}
    return {
        label: series(i) | {"linestyle": "--" if beyond[label] else "-"} for i, label in enumerate(beyond)
    }


def footnotes(shown: list[Row], *, times: bool = False, dashes: bool = False) -> str:
    """What a reader must know of these rows' ``times``, and of the ``dashes`` that ``looks`` gives them."""
    notes = ""
    if times and any(row.shared_machine for row in shown):
        notes += "Some times were taken while other cases shared the machine. "
    if dashes and any(row.beyond_studies for row in shown):
        notes += "Dashed models are beyond the studies. "
    return notes
