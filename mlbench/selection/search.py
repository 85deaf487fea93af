"""The steps of ``choose``: plan the comparison, race the models, then score, refit and deliver the winner."""

import pickle
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mlbench import atomic
from mlbench.cells.wording import counted
from mlbench.report import numbers, verdict
from mlbench.report.render import render
from mlbench.report.text import listed
from mlbench.report.verdict import Verdict
from mlbench.results.metrics import METRICS
from mlbench.results.rows import Group, rows
from mlbench.results.store import Store
from mlbench.runner.job import MODEL_FILE, Job
from mlbench.runner.supervisor import Supervisor
from mlbench.schema import Result, UserError
from mlbench.selection import design, shortlist
from mlbench.selection.candidate import Candidate
from mlbench.selection.optimism import optimism
from mlbench.selection.race import BEHIND, NO_TIME, TOO_SLOW, Race
from mlbench.selection.refit import refit

REPORT_FILE = "report.html"
LEFT_OUT = {
    BEHIND: "Dropped early, as clearly behind",
    TOO_SLOW: "Stopped, as too slow for the budget",
    NO_TIME: "Not tried, for lack of time",
}
WEIGHTED_METRICS = ("balanced_accuracy", "macro_f1", "mcc")  # class weights may raise these


@dataclass(frozen=True)
class Request:
    """``jobs`` has one for each model, then the baseline's. ``given`` are the keys that the user set.

    The budget began at ``start``, on the monotonic clock.
    """

    jobs: list[Job]
    given: Mapping[str, Any]
    budget: float
    start: float
    wants_model: bool = False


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
    *jobs, baseline = request.jobs
    for note in supervisor.check(jobs if "model" in request.given else jobs[:1]):
        say(note)
    data = supervisor.call(design.profile, jobs[0].without_data().case, job=jobs[0])
    metric, why = (jobs[0].case.metric, "") if "metric" in request.given else design.pick_metric(data)
    rungs = design.rungs(data, jobs[0].case, request.budget)
    deadline = request.start + request.budget + _encoding_seconds(jobs[0], data, supervisor, say)
    race = Race(
        supervisor, scratch, rungs, data.rows + data.test_rows, request.budget, deadline, _progress(say)
    )
    for job in jobs:
        race.enter(_candidate(job, metric, "model" in request.given))
    if not race.finishers():
        reasons = "; ".join(f"{each.name} ({each.stopped})" for each in race.candidates)
        raise UserError(f"no model gave a result: {reasons}")
    if request.given.get("tune") is not False:
        race.tune(_space)
    if race.rows(race.scored(race.finishers()[0]))[0].beats_baseline is False:
        race.enter(_candidate(baseline, metric, True), whatever_it_costs=True)
    winner = race.finishers()[0]

    held_out = race.scored(winner) if race.cross_validates else [_test(race, winner)]
    job = winner.job(scratch.root, None, evaluate="test", fold=None)
    calibrate = request.given.get("calibrate") is not False
    arguments = job.without_data(), held_out, calibrate, request.wants_model
    not_saved, pickled = supervisor.call(refit, *arguments, job=job)

    failures = [
        each.records[-1] for each in race.candidates if each.records and each.records[-1].status != "ok"
    ]
    compared = [record for each in race.finishers() for record in race.scored(each)]
    store = jobs[0].store
    records = _moved({r.id: r for r in (*compared, *failures, *held_out)}, scratch, store)
    answer = _verdict(race, winner, rows(compared, store)[0], held_out, store)
    method = [why, *_method(race, winner, held_out, data, calibrate)]
    answer = replace(answer, text=f"{answer.text}\n\n{' '.join(filter(None, method))}")
    _publish(answer, records, store, None if not_saved else held_out[-1])
    return Answer(answer, records, store, pickle.loads(pickled) if pickled else None, not_saved)


def _encoding_seconds(
    job: Job, data: design.Profile, supervisor: Supervisor, say: Callable[[str], None]
) -> float:
    """A pretrained encoder's work is done once, before the race and outside its budget."""
    if not (job.case.features and job.case.features.name == "pretrained"):
        return 0.0
    say(f"Encoding {data.rows + data.test_rows:,} rows, unless they are cached. That is outside the budget.")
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
        outcome = candidate.stopped or numbers.format_of(candidate.base.case.metric)(candidate.score)
        say(f"{candidate.label}: {outcome}")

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


def _verdict(race: Race, winner: Candidate, group: Group, held_out: list[Result], store: Store) -> Verdict:
    row = next(row for row in group.rows if row.record.id in {record.id for record in winner.records})
    if not race.cross_validates:
        return verdict.verdict(group, row, tested=rows(held_out, store)[0])
    metric = METRICS[row.metric]
    merits = np.full((len(race.candidates), len(race.rungs)), np.nan)
    for i, candidate in enumerate(race.candidates):
        for fold, record in enumerate(candidate.records):
            merits[i, fold] = metric.sign * record.metrics.get(metric.name, np.nan)
    luck = 0.0 if winner.name == "baseline" else optimism(merits, race.candidates.index(winner))
    return verdict.verdict(group, row, float(np.clip((row.score or 0) - metric.sign * luck, *metric.bounds)))


def _method(
    race: Race, winner: Candidate, held_out: list[Result], data: design.Profile, calibrate: bool
) -> Iterator[str]:
    tried = [each for each in race.candidates if each.seconds]
    what = f"{counted(len(tried), 'setting')} of {counted(len({each.name for each in tried}), 'model')}"
    unit = "time" if data.facts.get("time") else data.facts.get("group")
    by = f" by {unit}" if unit else ""
    if not race.cross_validates:
        yield f"The search tried {what} on {winner.records[-1].n_test:,} validation rows held out{by}."
        yield f"The score above is from {held_out[0].n_test:,} test rows that played no part in the choice."
    else:
        yield f"The search tried {what} on {len(race.rungs)} folds{by}."
        if len(tried) > 1:
            raw = numbers.format_of(winner.base.case.metric)(winner.score)
            yield f"The winner scored {raw} there; the score above allows for the luck of picking the best."
    finished = {each.name for each in race.finishers()}
    for reason, words in LEFT_OUT.items():
        if names := {each.name: None for each in race.candidates if each.stopped == reason}.keys() - finished:
            yield f"{words}: {listed(sorted(names))}."
    is_calibrated = calibrate and "brier" in held_out[0].metrics
    calibrated = ", and calibrated on the held-out predictions" if is_calibrated else ""
    yield f"The chosen model was refitted on all {race.all_rows:,} rows{calibrated}."
    if (seconds := race.budget + time.monotonic() - race.deadline) > 1.2 * race.budget:
        yield f"This took {numbers.seconds(seconds)}: the budget was too small for this data and machine."


def _moved(records: dict[str, Result], scratch: Store, store: Store) -> list[Result]:
    store.runs.mkdir(parents=True, exist_ok=True)
    for id in records:  # under a hidden name first, as the scratch folder may be on another disk
        Path(shutil.move(scratch.folder(id), store.root / f".{id}")).rename(store.folder(id))
    store.heal_csv(store.read()[0])
    return list(records.values())


def _publish(answer: Verdict, records: list[Result], store: Store, with_model: Result | None) -> None:
    page = render(records, store, "html", verdict=answer)
    if with_model:
        saved = store.folder(with_model.id) / MODEL_FILE
        with saved.open("rb") as model, atomic.replacing(store.root / MODEL_FILE) as copy:
            shutil.copyfileobj(model, copy)
    else:  # or an earlier winner, which stays in its run's folder, would pass for this one
        (store.root / MODEL_FILE).unlink(missing_ok=True)
    atomic.write(store.root / REPORT_FILE, page)
    verdict.save(answer, store)
