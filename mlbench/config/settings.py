"""Turns a composed config into a Case, checking all that can be checked without importing a model."""

import math
from collections.abc import Collection
from dataclasses import fields
from typing import Any, get_args

from mlbench.results.metrics import METRICS
from mlbench.schema import Case, Categories, Component, Hardware, ModelMeta, Scaling, UserError
from mlbench.spelling import hint, unknown

SWITCHES = ("tune", "calibrate", "refit", "train_accuracy", "save_model", "resume")
MAX_SEED = 2**32 - 1
MAX_THREADS = 1024


def to_case(config: dict[str, Any], names: dict[str, str], fixed: Collection[str]) -> Case:
    """``names`` has each group's choice. ``fixed`` are the model's settings that tuning must leave alone."""
    for key in SWITCHES:
        _require(isinstance(config[key], bool), key, config[key], "true or false", ("true", "false"))
    seed, timeout = config["seed"], config["timeout"]
    _require(
        type(seed) is int and 0 <= seed <= MAX_SEED, "seed", seed, f"a whole number from 0 to {MAX_SEED}"
    )
    is_time = timeout is None or (type(timeout) in (int, float) and 0 < timeout < math.inf)
    _require(is_time, "timeout", timeout, "a number of seconds above 0")
    _choose("evaluate", config["evaluate"], ("test", "validation"))
    _choose("metric", config["metric"], tuple(METRICS))
    _require(not isinstance(config["positive"], list | dict), "positive", config["positive"], "one class")
    _require(isinstance(config["results_dir"], str), "results_dir", config["results_dir"], "a path")
    model = dict(config["model"])
    meta = _meta(model.pop("meta", None) or {}, fixed)
    has_features = config["features"].get("_target_") is not None
    return Case(
        dataset=_component("dataset", names["dataset"], config["dataset"]),
        model=_component("model", names["model"], model),
        protocol=_component("protocol", names["protocol"], config["protocol"]),
        features=_component("features", names["features"], config["features"]) if has_features else None,
        meta=meta,
        hardware=_hardware(names["hardware"], config["hardware"]),
        evaluate=config["evaluate"],
        seed=seed,
        metric=config["metric"],
        positive=None if config["positive"] is None else str(config["positive"]),
        tune=config["tune"],
        calibrate=config["calibrate"],
        refit=config["refit"],
        train_accuracy=config["train_accuracy"],
        save_model=config["save_model"] or config["refit"],
        timeout=timeout,
    )


def _component(group: str, name: str, block: dict[str, Any]) -> Component:
    if not isinstance(block.get("_target_"), str):
        raise UserError(f"{group}/{name}.yaml needs a line `_target_: package.module.Name`")
    return Component(name, block["_target_"], {k: v for k, v in block.items() if k != "_target_"})


def _meta(block: Any, fixed: Collection[str]) -> ModelMeta:
    _require(isinstance(block, dict), "model.meta", block, "a block of keys")
    _known_keys("model.meta", block, [field.name for field in fields(ModelMeta)] + ["features"])
    meta = ModelMeta(**{k: v for k, v in block.items() if k != "features" and v is not None})
    for key in ("online", "explainable", "randomised", "beyond_studies"):
        _require(
            isinstance(block.get(key), bool | None), f"model.meta.{key}", block.get(key), "true or false"
        )
    _choose("model.meta.scaling", meta.scaling, get_args(Scaling))
    _choose("model.meta.categories", meta.categories, get_args(Categories))
    is_grid = isinstance(meta.grid, dict) and all(isinstance(v, list) and v for v in meta.grid.values())
    _require(is_grid, "model.meta.grid", meta.grid, "a list of values for each setting")
    are_names = isinstance(meta.probes, list) and all(isinstance(probe, str) for probe in meta.probes)
    _require(are_names, "model.meta.probes", meta.probes, "a list of functions' dotted names")
    for key in fixed:
        meta.grid.pop(key, None)
    return meta


def _hardware(name: str, block: dict[str, Any]) -> Hardware:
    _known_keys("hardware", block, ["threads", "simd", "device"])
    hardware = Hardware(name, **block)
    threads = hardware.threads
    is_count = threads is None or (type(threads) is int and 1 <= threads <= MAX_THREADS)
    _require(is_count, "hardware.threads", threads, f"a whole number from 1 to {MAX_THREADS}")
    _choose("hardware.simd", hardware.simd, ("auto", "scalar", "avx2", "avx512"))
    _choose("hardware.device", hardware.device, ("cpu", "cuda"))
    return hardware


def _known_keys(where: str, block: dict[str, Any], known: list[str]) -> None:
    for key in block:
        if key not in known:
            raise unknown(f"{where} key", key, known)


def _choose(key: str, value: Any, choices: tuple[str, ...]) -> None:
    _require(value in choices, key, value, " or ".join(choices), choices)


def _require(holds: bool, key: str, value: Any, wanted: str, choices: tuple[str, ...] = ()) -> None:
    if not holds:
        raise UserError(f"{key} must be {wanted}, not {value!r}.{hint(value, choices)}")
