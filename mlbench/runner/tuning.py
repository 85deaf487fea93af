"""Picks a model's settings from its grid, on validation rows."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import cloudpickle

from mlbench.datasets.splits import hold_out
from mlbench.results.metrics import METRICS, evaluate
from mlbench.results.scores import positive_class
from mlbench.runner.answers import completed
from mlbench.runner.trial import Outcome, Trial
from mlbench.schema import Case, Payload, Unsupported


def candidates(case: Case) -> list[dict[str, Any]]:
    grid = case.meta.grid
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def with_params(case: Case, params: dict[str, Any]) -> Case:
    payload = case.model.payload
    if payload and params:
        payload = Payload(cloudpickle.dumps(payload.load().set_params(**params)), payload.digest)
    return replace(case, model=replace(case.model, params=case.model.params | params, payload=payload))


def tune(trial: Trial, protocol: Callable[[Trial], Outcome]) -> dict[str, Any]:
    """Run the protocol for each candidate without the test rows, and go by the case's metric.

    A tie goes to the model's own settings if they are among the best, and otherwise to the earliest.
    """
    case, points = trial.case, candidates(trial.case)
    if len(points) == 1:
        return {"chosen": points[0], "seconds": 0.0, "scores": []}
    if not len(trial.data.y_test):
        raise Unsupported(f"protocol={case.protocol.name} scores every row, so none is left for tune=true")
    start = time.perf_counter()
    data, positive = hold_out(trial.data, case.seed), positive_class(trial.data.y_train, case.positive)
    scores: list[dict[str, Any]] = []
    failure: ValueError = Unsupported(f"the validation rows have too few classes to tune by {case.metric}")
    for number, params in enumerate(points, 1):
        watcher = partial(_watch, trial, f"tuning {number}/{len(points)}")
        attempt = replace(trial, case=with_params(case, params), data=data, watcher=watcher)
        try:
            predictions = completed(attempt, protocol(attempt))
            values = {name: evaluate(name, predictions, positive) for name in ("accuracy", case.metric)}
            scores.append({"params": params, **values})
        except ValueError as error:  # such as more neighbours than rows
            scores.append({"params": params, "accuracy": None, "error": str(error)})
            failure = error
    usable = [tried for tried in scores if tried.get(case.metric) is not None]
    if not usable:
        raise failure
    own, sign = case.model.params, METRICS[case.metric].sign
    best = max(usable, key=lambda tried: (sign * tried[case.metric], own | tried["params"] == own))
    return {"chosen": best["params"], "seconds": time.perf_counter() - start, "scores": scores}


def _watch(trial: Trial, point: str, stage: str, fraction: float | None) -> None:
    trial.watcher(f"{point}, {stage}", fraction)
