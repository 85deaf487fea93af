"""From the arguments of ``mlbench.run`` to the jobs that they ask for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlbench.config import groups
from mlbench.config.compose import Composer
from mlbench.config.objects import Estimator, data_payload
from mlbench.config.overrides import NAME_LIST_KEYS, Setting, Sweep, spread, written
from mlbench.config.plan import make_plan
from mlbench.runner.sweep import Plan
from mlbench.schema import UserError
from mlbench.spelling import unknown

LIST_KEYS = (*NAME_LIST_KEYS, "dataset.time", "dataset.image_shape", "model.meta.probes")


def plan_call(composer: Composer, *arguments: Any, **named: Any) -> Plan:
    """The arguments are those of ``sweep_of``."""
    return make_plan(composer, sweep_of(composer, *arguments, **named), multirun=True)


def sweep_of(
    composer: Composer,
    model: Any = None,
    dataset: Any = None,
    target: Any = None,
    overrides: Mapping[str, Any] | None = None,
    results_dir: str | os.PathLike[str] | None = None,
) -> Sweep:
    """An argument that is None leaves the config's default."""
    if not isinstance(overrides, Mapping | None) or not all(isinstance(key, str) for key in overrides or ()):
        raise UserError('overrides must be a dictionary such as {"dataset.folds": 5}')
    if getattr(target, "ndim", 0):
        raise UserError("target takes a column's name or position; give labels of your own as dataset=(X, y)")
    values = dict(overrides or {})
    named = {"model": model, "dataset": dataset, "dataset.target": target, "results_dir": results_dir}
    for key, value in named.items():
        if value is not None and key in values:
            raise UserError(f"{key} is given twice: as an argument, and in overrides")
    values = {key: value for key, value in named.items() if value is not None} | values
    sweep: Sweep = {}
    if "model" in values:
        sweep["model"] = [_model(each) for each in _listed("model", values.pop("model"))]
    if "dataset" in values:
        sweep |= _dataset(values.pop("dataset"), composer.folder)
    for key in values.keys() & groups.GROUPS:
        sweep[key] = [written(key, each) for each in _listed(key, values.pop(key))]
    for key, value in values.items():
        each = [value] if _is_one_list(key.lstrip("+"), value, composer, sweep) else _listed(key, value)
        sweep[key.lstrip("+~")] = [written(key, item) for item in each]
    return sweep


def _listed(key: str, value: Any) -> list[Any]:
    values = list(value) if _is_list(value) else [value]
    if not values:
        raise UserError(f"{key} is an empty list, which gives no cases")
    return values


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (hasattr(value, "tolist") and value.ndim > 0)


def _is_one_list(key: str, value: Any, composer: Composer, sweep: Sweep) -> bool:
    """For a key that takes a list, only a list of lists sweeps."""
    if not _is_list(value) or (len(value) and all(map(_is_list, value))):
        return False
    if key in LIST_KEYS or key.startswith("model.meta.grid."):
        return True
    choices = spread({group: sweep[group] for group in groups.GROUPS[:-1] if group in sweep})
    return "." in key and any(isinstance(composer.defaults(choice).get(key), list) for choice in choices)


def _model(model: Any) -> Setting:
    if isinstance(model, str):
        return Setting("model", model)
    estimator = Estimator(model)
    return Setting("model", estimator.name, given=estimator)


def _dataset(data: Any, config_dir: Path | None) -> Sweep:
    is_text = [
        isinstance(each, str | os.PathLike) for each in (data if isinstance(data, list | tuple) else [data])
    ]
    if not all(is_text):
        if hasattr(data, "columns") or (
            isinstance(data, list | tuple) and len(data) == 2 and not any(is_text)
        ):
            name, data = ("DataFrame", data) if hasattr(data, "columns") else ("arrays", tuple(data))
            return {"dataset": [Setting("dataset", name, given=data_payload(data))]}
        raise UserError(f"dataset must be a name, a path, a DataFrame or (X, y), not a {type(data).__name__}")
    items, known = _listed("dataset", data), groups.options("dataset", config_dir)
    if all(item in known for item in items):
        return {"dataset": [Setting("dataset", name) for name in items]}
    for item in items:
        if isinstance(item, str) and item.isidentifier() and not Path(item).exists():
            if item in known:
                raise UserError("dataset takes names or paths, not both: list them in a suite's YAML file")
            raise unknown("dataset", item, known)
    kind = "images" if Path(items[0]).expanduser().is_dir() else "file"
    return {
        "dataset": [Setting("dataset", kind)],
        "dataset.path": [written("dataset.path", item) for item in items],
    }
