"""Picks a model's settings from its grid, on validation rows."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from mlbench.datasets.splits import hold_out
from mlbench.results.scores import score
from mlbench.runner.trial import Outcome, Trial
from mlbench.schema import Case


def candidates(case: Case) -> list[dict[str, Any]]:
    grid = case.meta.grid
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def with_params(case: Case, params: dict[str, Any]) -> Case:
    return replace(case, model=replace(case.model, params=case.model.params | params))


def tune(trial: Trial, protocol: Callable[[Trial], Outcome]) -> dict[str, Any]:
    """Run the protocol for each candidate without the test rows.

    A tie goes to the model's own settings if they are among the best, and otherwise to the earliest.
    """
    points = candidates(trial.case)
    if len(points) == 1:
        return {"chosen": points[0], "seconds": 0.0, "scores": []}
    start = time.perf_counter()
    data = hold_out(trial.data, trial.case.seed)
    scores: list[dict[str, Any]] = []
    for number, params in enumerate(points, 1):
        watcher = partial(_watch, trial, f"tuning {number}/{len(points)}")
        attempt = Trial(with_params(trial.case, params), data, trial.threads, watcher)
        try:
            accuracy = score(protocol(attempt).predictions(data)).accuracy
            scores.append({"params": params, "accuracy": accuracy})
        except ValueError as error:  # such as more neighbours than rows
            scores.append({"params": params, "accuracy": None, "error": str(error)})
            failure = error
    usable = [tried for tried in scores if tried["accuracy"] is not None]
    if not usable:
        raise failure
    own = trial.case.model.params
    best = max(usable, key=lambda tried: (tried["accuracy"], own | tried["params"] == own))
    return {"chosen": best["params"], "seconds": time.perf_counter() - start, "scores": scores}


def _watch(trial: Trial, point: str, stage: str, fraction: float | None) -> None:
    trial.watcher(f"{point}, {stage}", fraction)
