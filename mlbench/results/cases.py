"""Which records measure the same thing. Unlike ``Result.identity``, these keys ignore the code's version."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from mlbench.schema import Result

T = TypeVar("T")

_ADDED_DEFAULTS = [("class_weight", None)]
_canonical = json.JSONEncoder(sort_keys=True, default=str).encode


def setting_key(value: Any) -> str:
    """A setting as a key. A mapping's order does not count, but 1 is not 1.0: ``max_features`` takes both."""
    return _canonical(value) if value and isinstance(value, dict | list) else repr(value)


def data_settings(record: Result) -> dict[str, Any]:
    """The data set's settings that choose rows. A file is known by its content, wherever it lies."""
    ignored = ("shuffle", "path", "test_path") if record.source_hash else ("shuffle",)
    return {k: v for k, v in record.dataset_params.items() if k not in ignored and v is not None}


def task_key(record: Result) -> Hashable:
    """What a model is measured on: data, subset, protocol and evaluation split."""
    data = record.dataset, record.source_hash, setting_key(data_settings(record))
    protocol = {name: value for name, value in record.protocol_params.items() if value is not None}
    return *data, record.protocol, setting_key(protocol), record.evaluate


def model_key(record: Result) -> Hashable:
    """The model with all of its settings, the order of its training rows among them."""
    features = record.features, setting_key(record.feature_params)
    settings = setting_key(model_params(record)), setting_key(meta_settings(record))
    training = record.tune and record.metric, record.calibrate, shuffled(record)
    return record.model, model_class(record), *settings, *features, *training


def model_params(record: Result) -> dict[str, Any]:
    """Without the settings that our own models have gained since format 1, while these change nothing."""
    if not (record.target_class or "").startswith("mlbench."):
        return record.params
    return {name: value for name, value in record.params.items() if (name, value) not in _ADDED_DEFAULTS}


def model_class(record: Result) -> str | None:
    """Ours are known by their names, since their modules may move."""
    target = record.target_class
    return target.rpartition(".")[2] if target and target.startswith("mlbench.") else target


def model_version(record: Result) -> str | None:
    """Of the code of a model that is not ours."""
    return None if (version := record.environment.get("model_version")) is None else str(version)


def meta_settings(record: Result) -> dict[str, Any]:
    """The part of the model's ``meta`` block that changes its result: its scaling, and the grid if tuned."""
    return meta if isinstance(meta := record.details.get("meta"), dict) else {}


def shuffled(record: Result) -> bool | None:
    """None leaves it to the data set, so it equals neither choice."""
    return None if (shuffle := record.dataset_params.get("shuffle")) is None else bool(shuffle)


def setup_key(record: Result) -> Hashable:
    """Within a task, all that the user chose but the seed."""
    return model_key(record), record.hardware, record.threads


def processors(record: Result) -> tuple[str, str]:
    return str(record.environment.get("cpu")), str(record.environment.get("gpu"))


def machine_key(record: Result) -> tuple[Hashable, ...]:
    """Times can be compared only where this is equal."""
    return record.hardware, record.threads, processors(record)


def latest_runs(history: Iterable[Result]) -> list[Result]:
    """Of one setup's records, oldest first, the last for each seed, fold and machine, by seed and fold.

    A result from another CPU or GPU stays, since its times differ. A failure gives way to any later run.
    """
    runs: dict[tuple[int, int], list[Result]] = {}
    for record in history:
        run = record.seed, record.fold or 0
        kept = [
            old for old in runs.get(run, ()) if old.status == "ok" and processors(old) != processors(record)
        ]
        runs[run] = [*kept, record]
    return [record for run in sorted(runs) for record in runs[run]]


def latest(records: Iterable[Result]) -> list[Result]:
    """Each case's last record, of records given oldest first."""
    histories = group_by(records, lambda record: (task_key(record), setup_key(record)))
    return [record for history in histories for record in latest_runs(history)]


def group_by(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items that share a key, in order of first appearance."""
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return list(found.values())
