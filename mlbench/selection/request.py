"""What ``choose`` accepts, from the command line or from Python."""

import math
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlbench.config.compose import Composer
from mlbench.config.overrides import Setting, Sweep
from mlbench.config.plan import make_plan
from mlbench.runner.job import Job
from mlbench.runner.sweep import check_writable
from mlbench.schema import UserError
from mlbench.selection import publish, shortlist

BUDGET = 60.0
NOT_FOR_CHOOSE = (
    "suite",
    "experiment",
    "protocol",
    "evaluate",
    "refit",
    "resume",
    "save_model",
    "hydra/launcher",
)


@dataclass(frozen=True)
class Request:
    """``jobs`` has one for each model: the user's if ``names_models``, and otherwise the shortlist's.

    ``metric`` is None unless the user named one. The budget began at ``start``, on the monotonic clock.
    """

    jobs: list[Job]
    baseline: Job
    names_models: bool
    metric: str | None
    tune: bool
    calibrate: bool
    budget: float
    start: float
    wants_model: bool


def request_for(
    composer: Composer, sweep: Sweep, budget: Any, start: float, wants_model: bool = False
) -> Request:
    """``sweep`` holds the user's settings. Raises UserError for any that ``choose`` cannot take."""
    budget = _checked_budget(budget)
    if refused := [key for key in NOT_FOR_CHOOSE if key in sweep]:
        raise UserError(f"choose settles {refused[0]} itself: use `run` to set it")
    if "model" not in sweep and (loose := [key for key in sweep if _is_one_models(key)]):
        raise UserError(f"{loose[0]} is a setting of one model: name it too, with model=NAME")
    listed = {"model": [Setting("model", entry.name) for entry in shortlist.installed()]}
    shared = {key: values for key, values in sweep.items() if not key.startswith("model.")}
    jobs = _jobs(composer, listed | sweep)
    [baseline, *_] = _jobs(composer, shared | {"model": [Setting("model", "baseline")]})
    if len({repr((job.case.dataset, job.case.seed, job.case.hardware, job.case.metric)) for job in jobs}) > 1:
        raise UserError(
            "choose compares models on one data set, seed, hardware and metric: sweep only the models"
        )
    check_writable(baseline.results_dir)
    for name in publish.FILES:
        if (path := baseline.results_dir / name).is_dir():
            raise UserError(f"{path} is a folder, and choose writes a file of that name")
    return Request(
        jobs,
        baseline,
        names_models="model" in sweep,
        metric=baseline.case.metric if "metric" in sweep else None,
        tune=baseline.case.tune or "tune" not in sweep,
        calibrate=baseline.case.calibrate or "calibrate" not in sweep,
        budget=budget,
        start=start,
        wants_model=wants_model,
    )


def default_features(dataset: Any) -> dict[str, str]:
    """A folder of pictures goes through the pretrained encoder, if that is installed."""
    is_folder = isinstance(dataset, str | Path) and Path(dataset).expanduser().is_dir()
    return {"features": "pretrained"} if is_folder and find_spec("transformers") else {}


def _checked_budget(budget: Any) -> float:
    if budget is None:
        return BUDGET
    if isinstance(budget, bool) or not (isinstance(budget, int | float) and 0 < budget < math.inf):
        raise UserError(f"the budget must be a number of seconds above 0, not {budget!r}")
    return float(budget)


def _is_one_models(key: str) -> bool:
    return key.startswith("model.") and not key.startswith("model.meta.")


def _jobs(composer: Composer, sweep: Sweep) -> list[Job]:
    """One for each case, whatever its folds."""
    return [job for job in make_plan(composer, sweep, multirun=True).jobs if not job.case.fold]
