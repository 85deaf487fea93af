"""A model with one choice of settings, and what has been measured of it so far."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mlbench.results.metrics import METRICS
from mlbench.results.naming import describe
from mlbench.runner.job import Job
from mlbench.runner.tuning import with_params
from mlbench.schema import Result
from mlbench.selection.design import Rung
from mlbench.selection.shortlist import Entry

MOST_FIXED = 0.8  # of a run's training time


@dataclass(eq=False)
class Candidate:
    """``base`` is the model's job as configured, and ``params`` are the settings that overrule it.

    ``seconds`` has each run's wall time. ``stopped`` says why it did not reach the last rung, if it did not.
    """

    entry: Entry
    base: Job
    params: dict[str, Any]
    records: list[Result] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    stopped: str | None = None
    score: float | None = None

    @property
    def name(self) -> str:
        return self.base.case.model.name

    @property
    def label(self) -> str:
        return f"{self.name} {describe(self.params)}".rstrip()

    @property
    def merit(self) -> float:
        """The score, signed so that greater is better."""
        return float("-inf") if self.score is None else METRICS[self.base.case.metric].sign * self.score

    def job(
        self,
        folder: Path,
        timeout: float | None,
        *,
        evaluate: Literal["test", "validation"],
        fold: int | None,
        **data: Any,
    ) -> Job:
        """``data`` are the ``dataset.*`` keys to change."""
        case = with_params(self.base.case, self.params)
        dataset = replace(case.dataset, params=case.dataset.params | data)
        case = replace(case, dataset=dataset, evaluate=evaluate, fold=fold, timeout=timeout)
        config = deepcopy(self.base.config)
        config["evaluate"] = evaluate
        config["model"] |= self.params
        config["dataset"] |= data
        return Job.of(case, folder, config, typed=(*self.base.typed, *self.params), origin=self.base.origin)

    def job_on(self, rung: Rung, folds: int, folder: Path, timeout: float | None) -> Job:
        if rung.fold is None:
            return self.job(folder, timeout, evaluate="validation", fold=None, train_size=rung.train_size)
        return self.job(folder, timeout, evaluate="test", fold=rung.fold, folds=folds)

    def training_seconds(self, rows: int) -> float:
        """An estimate from the runs so far.

        Two sizes tell the fixed cost from the cost of a row. Of a lone pilot run, most is taken to be fixed,
        so that the model gets the run that will tell.
        """
        (n0, t0), (n1, t1) = (
            (r.n_train or 1, r.train_seconds or 0.0) for r in (self.records[0], self.records[-1])
        )
        fixed = t0 - (t1 - t0) / (n1 - n0) * n0 if n1 > 2 * n0 else t1 if rows > 2 * n1 else 0.0
        fixed = min(max(fixed, 0.0), MOST_FIXED * t1)
        return fixed + (t1 - fixed) * (rows / n1) ** self.entry.growth

    def run_seconds(self, rows: int) -> float:
        """An estimate of a whole case's wall time. Testing and scoring grow about as the rows do, at most."""
        last = self.records[-1]
        testing = 2 * (last.test_seconds or 0.0)  # labels, then probabilities
        other = max(self.seconds[-1] - (last.train_seconds or 0.0) - testing, 0)
        return self.training_seconds(rows) + testing * min(rows / (last.n_train or 1), 8) + other
