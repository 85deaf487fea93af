"""The steps of ``choose``: plan the comparison, race the models, then score, refit and deliver the winner."""

import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

from mlbench.cells.wording import counted
from mlbench.report import numbers
from mlbench.report.text import lower
from mlbench.report.verdict import Verdict
from mlbench.results.metrics import METRICS
from mlbench.results.rows import rows
from mlbench.results.store import Store
from mlbench.runner.job import Job
from mlbench.runner.supervisor import Supervisor
from mlbench.schema import Result, UserError
from mlbench.selection import design, shortlist, summary
from mlbench.selection.candidate import Candidate
from mlbench.selection.publish import move_records, publish
from mlbench.selection.race import NO_TIME, Race
from mlbench.selection.refit import refit
from mlbench.selection.request import Request

WEIGHTED_METRICS = ("balanced_accuracy", "macro_f1", "mcc")  # class weights may raise these


@dataclass(frozen=True)
class Answer:
    """``not_saved`` says why there is no model file, if there is none."""

    verdict: Verdict
    records: list[Result]
    store: Store
    model: Any
    not_saved: str | None


def search(request: Request, supervisor: Supervisor, scratch: Store, say: Callable[[str], None]) -> Answer:
    """The race keeps its records in ``scratch``. Each model's best go to the jobs' folder at the end."""
    store = request.baseline.store
    # With the race's folder, these share its warm workers.
    first, *others = (replace(job, results_dir=scratch.root.absolute()) for job in request.jobs)
    checked = [first, *others] if request.names_models else [first]
    # What the end of the search will import loads now, while the workers start.
    needed = partial(import_module, "sklearn.pipeline" if request.wants_model else "scipy.special")
    for note in supervisor.check(checked, meanwhile=needed):
        say(note)
    data = supervisor.call(design.profile, first.without_data().case, job=first)
    metric, why = (request.metric, "") if request.metric else design.pick_metric(data)
    rungs = design.rungs(data, first.case, request.budget)
    deadline = request.start + request.budget + _encoding_seconds(first, data, supervisor, say)
    race = Race(
        supervisor, scratch, rungs, data.rows + data.test_rows, request.budget, deadline, _progress(say)
    )
    if data.has_encoder and not request.names_models:  # trees are slow and weak on an encoder's vectors
        jobs = sorted(request.jobs, key=lambda job: job.case.model.name in shortlist.TREES)
        request = replace(request, jobs=jobs)
    winner = _winner(race, request, metric)

    held_out = race.scored(winner) if race.cross_validates else [_test(race, winner)]
    job = winner.job(scratch.root, None, evaluate="test", fold=None)
    arguments = job.without_data(), held_out, request.calibrate, request.wants_model
    final = supervisor.call(refit, *arguments, job=job)

    last = [each.records[-1] for each in race.candidates if each.records]
    compared = [record for each in race.finishers() for record in race.scored(each)]
    failed = [record for record in last if record.status != "ok"]
    records = move_records([*compared, *failed, *held_out], scratch, store)
    verdict = summary.verdict_of(race, winner, rows(compared, store)[0], held_out, store)
    method = [why, *summary.method(race, winner, held_out, data, request.calibrate)]
    paragraphs = verdict.text, final.advice, " ".join(filter(None, method))
    verdict = replace(verdict, text="\n\n".join(filter(None, paragraphs)))
    publish(verdict, records, store, None if final.not_saved else held_out[-1])
    return Answer(verdict, records, store, final.pickled and pickle.loads(final.pickled), final.not_saved)


def _winner(race: Race, request: Request, metric: str) -> Candidate:
    for job in request.jobs:
        race.enter(_candidate(job, metric, request.names_models))
    if not race.finishers():
        reasons = "; ".join(f"{each.name} ({each.stopped})" for each in race.candidates)
        raise UserError(f"no model gave a result: {reasons}")
    if request.tune:
        race.tune(_space)
    if race.rows(race.scored(race.finishers()[0]))[0].beats_baseline is False:
        race.enter(_candidate(request.baseline, metric, True), whatever_it_costs=True)
    return race.finishers()[0]


def _encoding_seconds(
    job: Job, data: design.Profile, supervisor: Supervisor, say: Callable[[str], None]
) -> float:
    """A pretrained encoder's work is done once, before the race and outside its budget."""
    if not data.has_encoder:
        return 0.0
    what = counted(data.rows + data.test_rows, "text" if data.facts.get("text") else "picture")
    say(f"Encoding {what}, which may take minutes the first time. That is outside the budget.")
    start = time.monotonic()
    supervisor.call(design.encode_all, job.without_data().case, job.threads, job=job)
    return time.monotonic() - start


def _candidate(job: Job, metric: str, is_named: bool) -> Candidate:
    """Its records say ``refit``, since a model that is saved beside one has learned from all the rows."""
    name, meta = job.case.model.name, replace(job.case.meta, probes=[])
    case = replace(
        job.case, metric=metric, meta=meta, refit=True, save_model=False, tune=False, calibrate=False
    )
    config = job.config | {"metric": metric, "refit": True, "tune": False, "calibrate": False}
    entry = shortlist.entry(name, is_named)
    params = dict(entry.start)
    if metric == "balanced_accuracy" and case.model.params.get("class_weight", ...) is None:
        params["class_weight"] = "balanced"
    params = {key: value for key, value in params.items() if key not in job.typed}
    return Candidate(entry, replace(job, case=case, config=config), params)


def _space(candidate: Candidate) -> dict[str, list[Any]]:
    """The settings to tune. Those that the user gave are left alone."""
    case = candidate.base.case
    space = candidate.entry.space or case.meta.grid
    if case.metric in WEIGHTED_METRICS and "class_weight" in case.model.params:
        space = {"class_weight": [None, "balanced"]} | space
    return {key: values for key, values in space.items() if key not in candidate.base.typed}


def _progress(say: Callable[[str], None]) -> Callable[[Candidate], None]:
    def report(candidate: Candidate) -> None:
        metric = METRICS[candidate.base.case.metric]
        if not candidate.stopped:
            say(f"{candidate.label}: {lower(metric.title)} {numbers.format_of(metric.name)(candidate.score)}")
        elif candidate.stopped != NO_TIME:  # the verdict lists those
            say(f"{candidate.label}: {candidate.stopped}")

    return report


def _test(race: Race, winner: Candidate) -> Result:
    """Score the winner on the test rows, trained on all the others if there is time."""
    asked = winner.base.case.dataset.params
    has_time = race.spare() > 1.2 * winner.run_seconds(race.all_rows)
    size = asked.get("train_size") if has_time else race.rungs[-1].train_size
    test_size = asked.get("test_size") or max(design.FEWEST_ROWS, race.rungs[-1].rows)
    job = winner.job(race.store.root, None, evaluate="test", fold=None, train_size=size, test_size=test_size)
    record = race.supervisor.run(job)
    if record.status != "ok":
        raise UserError(
            f"{winner.label} won on the validation rows, but failed on the test rows: {record.error}"
        )
    return record
