"""What ``choose`` accepts, from the command line or from Python."""

import math
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlbench.runner.job import MODEL_FILE, Job
from mlbench.runner.sweep import Plan, check_writable
from mlbench.schema import UserError
from mlbench.selection import shortlist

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


def checked_budget(budget: Any) -> float:
    if budget is None:
        return BUDGET
    if isinstance(budget, bool) or not (isinstance(budget, int | float) and 0 < budget < math.inf):
        raise UserError(f"the budget must be a number of seconds above 0, not {budget!r}")
    return float(budget)


def default_features(dataset: Any) -> dict[str, str]:
    """A folder of pictures goes through the pretrained encoder, if that is installed."""
    is_folder = isinstance(dataset, str | Path) and Path(dataset).expanduser().is_dir()
    return {"features": "pretrained"} if is_folder and find_spec("transformers") else {}


def jobs_of(plan: Callable[[list[str] | None], Plan], given: Mapping[str, Any]) -> list[Job]:
    """A job for each model, then the baseline's. ``plan`` takes models' names, or None for the user's."""
    if refused := [key for key in NOT_FOR_CHOOSE if key in given]:
        raise UserError(f"choose settles {refused[0]} itself: use `run` to set it")
    planned = plan(None if "model" in given else [entry.name for entry in shortlist.installed()]).jobs
    jobs = [job for job in (*planned, *plan(["baseline"]).jobs) if not job.case.fold]
    if len({repr((job.case.dataset, job.case.seed, job.case.hardware, job.case.metric)) for job in jobs}) > 1:
        raise UserError(
            "choose compares models on one data set, seed, hardware and metric: sweep only the models"
        )
    check_writable(jobs[0].results_dir)
    for name in (MODEL_FILE, "report.html", "verdict.json"):
        if (path := jobs[0].results_dir / name).is_dir():
            raise UserError(f"{path} is a folder, and choose writes a file of that name")
    return jobs
