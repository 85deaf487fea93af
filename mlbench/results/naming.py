"""The few words that tell a row from its neighbours."""

import json
from collections.abc import Iterable
from typing import Any

from mlbench.results.cases import (
    data_settings,
    group_by,
    meta_settings,
    model_class,
    model_params,
    model_version,
    setting_key,
    shuffled,
)
from mlbench.schema import Result

MACHINE_SETTINGS = ("hardware", "threads", "cpu", "gpu")  # among the common settings


def describe(settings: dict[str, Any]) -> str:
    """Settings as they are typed: ``rho=0.9 metric=mean``."""
    return " ".join(f"{name}={_typed(value)}" for name, value in settings.items())


def _typed(value: Any) -> str:
    if isinstance(value, float):
        return str(float(f"{value:.12g}"))
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def span(numbers: Iterable[int]) -> str:
    """``0-4,7`` for 0, 1, 2, 3, 4 and 7."""
    runs = group_by(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    return ",".join(f"{run[0][1]}-{run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs)


def differing(settings: list[dict[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for each in settings for name in each)
    return [
        name for name in names if len({name in each and setting_key(each[name]) for each in settings}) > 1
    ]


def distinguishing(records: list[Result]) -> list[dict[str, Any]]:
    """For each record, the settings that were typed or differ within its model, then those among all."""
    found: list[dict[str, Any]] = [{} for _ in records]
    for family in group_by(range(len(records)), lambda i: records[i].model):
        own = [model_settings(records[i]) for i in family]
        # Lacking a setting is no difference where tuning or other features explain it.
        names = [name for name in differing(own) if len({setting_key(s[name]) for s in own if name in s}) > 1]
        for alike in group_by(family, lambda i: (records[i].tune, records[i].features)):
            names += differing([model_settings(records[i]) for i in alike])
        codes = [_code(records[i]) for i in family]
        changed = differing(codes)
        for i, settings, code in zip(family, own, codes, strict=True):
            shown = [*names, *typed_names(records[i])]
            found[i] = {name: settings[name] for name in shown if name in settings}
            found[i] |= {name: code[name] for name in changed if code[name]}
    common = [common_settings(record) for record in records]
    names = differing(common)
    return [
        mine | {name: settings[name] for name in names if settings[name] is not None}
        for mine, settings in zip(found, common, strict=True)
    ]


def _code(record: Result) -> dict[str, str | None]:
    return {"_target_": model_class(record), "version": model_version(record)}


def typed_names(record: Result) -> list[str]:
    """The model's settings that a command line or an experiment overrode."""
    typed = record.details.get("typed")
    return [name for name in typed if isinstance(name, str)] if isinstance(typed, list) else []


def data_name(record: Result) -> str:
    """The name of the user's file, or else of the data set. A suite names its own."""
    path = None if record.suite else record.dataset_params.get("path")
    return str(path or record.dataset).rstrip("/").rpartition("/")[2]


def captions(records: list[Result]) -> list[str]:
    """Each run of a sweep in a few words: ``artmap rho=0.9 seed=1 on iris``."""
    own = distinguishing(records)
    for family in group_by(range(len(records)), lambda i: records[i].dataset):
        runs = [_run_settings(records[i]) for i in family]
        names = differing(runs)
        for i, run in zip(family, runs, strict=True):
            own[i] |= {name: run[name] for name in names if run.get(name) is not None}
    return [
        f"{record.model} {describe(settings)}".rstrip() + f" on {data_name(record)}"
        for record, settings in zip(records, own, strict=True)
    ]


def _run_settings(record: Result) -> dict[str, Any]:
    names = ("protocol", "evaluate", "seed", "fold")
    return data_settings(record) | {name: getattr(record, name) for name in names}


def model_settings(record: Result) -> dict[str, Any]:
    blocks = {"": model_params(record), "meta.": meta_settings(record), "features.": record.feature_params}
    return {prefix + name: value for prefix, block in blocks.items() for name, value in block.items()}


def common_settings(record: Result) -> dict[str, Any]:
    return {
        "features": record.features,
        "tune": record.tune or None,
        "tuned_for": record.metric if record.tune and record.metric != "accuracy" else None,
        "calibrate": record.calibrate or None,
        "shuffle": shuffled(record),
        "hardware": record.hardware,
        "threads": record.threads,
        "cpu": record.environment.get("cpu"),
        "gpu": record.environment.get("gpu"),
    }
