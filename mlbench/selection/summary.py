"""What ``choose`` says at the end: the winner's score, and how it was found."""

import time
from collections.abc import Iterator

import numpy as np

from mlbench.cells.wording import counted
from mlbench.report import numbers, verdict
from mlbench.report.text import listed
from mlbench.report.verdict import Verdict
from mlbench.results.metrics import METRICS
from mlbench.results.rows import Group, rows
from mlbench.results.store import Store
from mlbench.schema import Result
from mlbench.selection import design
from mlbench.selection.candidate import Candidate
from mlbench.selection.optimism import optimism
from mlbench.selection.race import BEHIND, NO_TIME, TOO_SLOW, Race

LEFT_OUT = {
    BEHIND: "Dropped early, as clearly behind",
    TOO_SLOW: "Stopped, as too slow for the budget",
    NO_TIME: "Not tried, for lack of time",
}


def verdict_of(race: Race, winner: Candidate, group: Group, held_out: list[Result], store: Store) -> Verdict:
    """Its score is from the test rows, or else from the folds, less the luck of the choice."""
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


def method(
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
            yield f"{words}: {listed(sorted(names), most=20)}."
    is_calibrated = calibrate and "brier" in held_out[0].metrics
    calibrated = ", and calibrated on the held-out predictions" if is_calibrated else ""
    yield f"The chosen model was refitted on all {race.all_rows:,} rows{calibrated}."
    if (seconds := race.budget + time.monotonic() - race.deadline) > 1.2 * race.budget:
        yield f"This took {numbers.seconds(seconds)}: the budget was too small for this data and machine."
