"""The shell command that runs a row's cases again."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from mlbench.results.naming import typed_names
from mlbench.results.row import Row
from mlbench.schema import Result

_BARE = re.compile(r"(?!(?:null|true|false|inf|nan)$)[a-z_/][\w./+-]*", re.ASCII | re.IGNORECASE)
_USUAL = {"evaluate": "test", "metric": "accuracy", "positive": None, "tune": False, "calibrate": False}
_HARDWARE = {"threads": None, "simd": "auto", "device": "cpu"}
_GONE = object()


def command(row: Row, config: dict[str, Any]) -> str | None:
    """``config`` is one of its runs'. There is no command for a model or data given as a Python object."""
    record = row.record
    if record.environment.get("python_objects"):
        return None
    seeds = sorted({run.seed for run in row.records})
    words = ["mlbench", "run", *["-m"] * (len(seeds) > 1)]
    if folder := record.environment.get("config_dir"):
        words += ["--config-dir", str(folder)]
    words += _overrides(record, config)
    return shlex.join([*words, f"seed={','.join(map(str, seeds))}"])


def _overrides(record: Result, config: dict[str, Any]) -> Iterator[str]:
    def block(name: str) -> dict[str, Any]:
        return found if isinstance(found := config.get(name), dict) else {}

    def given(group: str, settings: dict[str, Any]) -> Iterator[str]:
        return (f"{group}.{name}={_value(value)}" for name, value in settings.items() if value is not None)

    yield f"model={_value(record.model)}"
    if record.features or "features" in block("model").get("meta", ()):
        yield f"features={_value(record.features or 'none')}"
    blocks = {"model": record.params | block("model"), "features": record.feature_params}
    for name in typed_names(record):
        key = name if name.startswith("features.") else f"model.{name}"
        value: Any = blocks
        for step in key.split("."):
            value = value.get(step, _GONE) if isinstance(value, dict) else _GONE
        yield f"~{key}" if value is _GONE else f"++{key}={_value(value)}"
    yield f"dataset={_value(record.environment.get('dataset_config') or record.dataset)}"
    yield from given("dataset", record.dataset_params)
    if record.protocol != "batch":
        yield f"protocol={_value(record.protocol)}"
        yield from given("protocol", record.protocol_params)
    if (hardware := record.hardware.partition(" ")[0]) != "auto":
        yield f"hardware={_value(hardware)}"
    yield from given("hardware", {k: v for k, v in block("hardware").items() if _HARDWARE.get(k, v) != v})
    chosen = vars(record) | {"positive": config.get("positive")}
    yield from (f"{name}={_value(chosen[name])}" for name, usual in _USUAL.items() if chosen[name] != usual)
    if record.train_accuracy is not None:
        yield "train_accuracy=true"


def _value(value: Any) -> str:
    """In Hydra's grammar, in which a comma sweeps and ``${`` interpolates unless they are quoted."""
    if isinstance(value, list):
        return f"[{','.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{_value(item)}' for key, item in value.items())}}}"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _BARE.fullmatch(value):
        return value
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + (m[2] and '\\"'), literal) + '"'
