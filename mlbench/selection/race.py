"""Races candidates against a deadline: first each model once, then other settings for the leaders."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from mlbench.results.metrics import METRICS
from mlbench.results.row import Row
from mlbench.results.rows import paired_p, rows
from mlbench.results.store import Store
from mlbench.runner.supervisor import Supervisor
from mlbench.schema import Result
from mlbench.selection.candidate import Candidate
from mlbench.selection.design import Rung
from mlbench.selection.shortlist import BOOSTED

LEADER_SHARES = (2, 1, 1)  # of the tuning time
TUNING_SHARE = 0.9
CHEAP_SHARE = 0.015  # of the budget: a model that costs less is measured in full, for the report
CLEARLY_WORSE, PROBABLY_WORSE = 0.02, 0.3  # p-values that drop a model, and other settings of a leader
WRAP_UP_SECONDS = 0.8  # saving the model and writing the report
TOO_SLOW, BEHIND, NO_TIME = "too slow for the budget", "clearly behind", "no time to try it"


@dataclass
class Race:
    """``all_rows`` is the number that the winner must be refitted on before ``deadline``."""

    supervisor: Supervisor
    store: Store
    rungs: list[Rung]
    all_rows: int
    budget: float
    deadline: float
    on_result: Callable[[Candidate], None]
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def cross_validates(self) -> bool:
        return self.rungs[0].fold is not None

    def finishers(self) -> list[Candidate]:
        """Each model's best candidate that reached the last rung, best first."""
        best: dict[str, Candidate] = {}
        for candidate in sorted(self.candidates, key=lambda each: (-each.merit, each.name != "baseline")):
            if candidate.score is not None:
                best.setdefault(candidate.name, candidate)
        return list(best.values())

    def scored(self, candidate: Candidate, count: int | None = None) -> list[Result]:
        """The records that make up its score after ``count`` rungs: all the folds, or the largest run."""
        records = candidate.records[:count]
        return records if self.cross_validates else records[-1:]

    def enter(self, candidate: Candidate, whatever_it_costs: bool = False) -> None:
        """A model's first settings. The first that works runs whatever it costs: one must win."""
        leader = next(iter(self.finishers()), None)
        if leader is None or whatever_it_costs:
            self._climb(candidate, None, None, 0)
            return
        allowance = candidate.entry.share * self.spare()
        if self._likely_seconds(candidate) >= allowance:
            candidate.stopped = NO_TIME
            self.candidates.append(candidate)
            self.on_result(candidate)
        else:
            self._climb(candidate, allowance, leader, CLEARLY_WORSE)

    def tune(self, space_of: Callable[[Candidate], dict[str, list[Any]]]) -> None:
        """Hill climbing: each step changes one setting of a leader's best candidate to the next value."""
        spent: dict[str, float] = defaultdict(float)
        turns: Counter[tuple[str, str]] = Counter()  # so that each setting of a model gets its turn
        # A pilot run is too small to show the worth of a larger model.
        alpha = PROBABLY_WORSE if self.cross_validates else CLEARLY_WORSE
        while True:
            options = [
                ((spent[leader.name] / share, turns[leader.name, key]), key, params, leader)
                for leader, share in zip(self.finishers(), LEADER_SHARES, strict=False)
                if sum(leader.seconds) < TUNING_SHARE * min(self.spare(), self.spare(leader))
                for key, params in self._untried(leader, space_of(leader))
            ]
            if not options:
                return
            _, key, params, leader = min(options, key=lambda option: option[0])
            step = Candidate(leader.entry, leader.base, params)
            self._climb(step, TUNING_SHARE * self.spare(), leader, alpha)
            spent[leader.name] += sum(step.seconds)
            turns[leader.name, key] += 1

    def spare(self, winner: Candidate | None = None) -> float:
        """The seconds left once time is set aside to finish with ``winner``, by default the leader."""
        winner = winner or self.finishers()[0]
        finishing = winner.training_seconds(self.all_rows) * 1.2 + WRAP_UP_SECONDS
        if not self.cross_validates:  # the test rows are still to be scored
            finishing += 2 * winner.run_seconds(self.rungs[-1].rows)
        return self.deadline - time.monotonic() - finishing

    def _untried(
        self, leader: Candidate, space: dict[str, list[Any]]
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Its settings with one changed to a neighbouring value. An unlisted value neighbours all."""
        alike = [each for each in self.candidates if each.base is leader.base]
        own = alike[0].records[0].effective_params | leader.base.case.model.params
        tried = [own | each.params for each in alike]
        for key, values in space.items():
            current = (own | leader.params).get(key)
            for i, value in enumerate(values):
                params = leader.params | {key: value}
                if own | params not in tried and (
                    current not in values or abs(i - values.index(current)) == 1
                ):
                    yield key, params

    def _likely_seconds(self, candidate: Candidate) -> float:
        """For all the rungs: what the cheapest model took, plus this one's guessed training time."""
        measured = [each for each in self.candidates if each.score is not None]
        boosted = next((each for each in measured if each.name in BOOSTED), None)
        training = sum(boosted.training_seconds(rung.rows) for rung in self.rungs) if boosted else 0
        return min(sum(each.seconds) for each in measured) + candidate.entry.cost * training

    def _climb(
        self, candidate: Candidate, allowance: float | None, rival: Candidate | None, alpha: float
    ) -> None:
        """Run it up the rungs, within ``allowance`` seconds and for as long as it keeps up with ``rival``."""
        self.candidates.append(candidate)
        while not candidate.stopped and (later := self.rungs[len(candidate.records) :]):
            left = None if allowance is None else allowance - sum(candidate.seconds)
            if candidate.records and rival and left is not None:
                needed = sum(candidate.run_seconds(rung.rows) for rung in later)
                if needed > min(1.25 * left, self.spare(candidate)):
                    candidate.stopped = TOO_SLOW
                elif needed > CHEAP_SHARE * self.budget and self._loses(candidate, rival, alpha):
                    candidate.stopped = BEHIND
            if not candidate.stopped:
                self._run(candidate, later, left)
        if not candidate.stopped and allowance is not None and self.spare(candidate) < 0:
            candidate.stopped = TOO_SLOW
        if not candidate.stopped:
            candidate.score = self.rows(self.scored(candidate))[0].score
            if candidate.score is None:
                candidate.stopped = f"the held-out rows do not define {candidate.base.case.metric}"
        self.on_result(candidate)

    def _run(self, candidate: Candidate, later: list[Rung], left: float | None) -> None:
        """Run the first of the ``later`` rungs, with more than its share of the time that is ``left``."""
        timeout = candidate.base.case.timeout
        if left is not None:
            timeout = max(0.05, min(timeout or left, left * min(1.0, 2.4 / (len(later) + 1))))
        job = candidate.job_on(later[0], len(self.rungs), self.store.root, timeout)
        if not any(each.seconds for each in self.candidates if each.base is candidate.base):
            self.supervisor.call(int, job=job)  # loads its library, which the later runs will not wait for
        start = time.monotonic()
        record = self.supervisor.run(job)
        candidate.seconds.append(time.monotonic() - start)
        if record.status == "timeout":
            candidate.stopped = TOO_SLOW
            return
        candidate.records.append(record)
        if record.status != "ok":
            candidate.stopped = f"{record.status}: {record.error}"

    def _loses(self, candidate: Candidate, rival: Candidate, alpha: float) -> bool:
        """By the paired test, on the rungs that it has run."""
        count = len(candidate.records)
        ours, theirs = (self.rows(self.scored(each, count))[0] for each in (candidate, rival))
        if ours.score is None or theirs.score is None:
            return False
        if METRICS[ours.metric].sign * (ours.score - theirs.score) >= 0:
            return False
        return (p := paired_p(ours, theirs, fits=True)) is not None and p < alpha

    def rows(self, records: list[Result]) -> list[Row]:
        return rows(records, self.store)[0].rows
