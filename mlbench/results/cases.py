"""Which records measure the same thing. Unlike ``Result.identity``, these keys ignore the code's version."""

from collections.abc import Hashable, Iterable
from typing import Any

from mlbench.schema import Result


def frozen(value: Any) -> Hashable:
    """A setting as a dictionary key. The order of a mapping does not matter, and 1 equals 1.0."""
    if isinstance(value, dict):
        return frozenset((k, frozen(v) if isinstance(v, dict | list) else v) for k, v in value.items())
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def data_settings(record: Result) -> dict[str, Any]:
    """The data set's settings that choose rows. A file is known by its content, wherever it lies."""
    ignored = ("shuffle", "path", "test_path") if record.source_hash else ("shuffle",)
    return {k: v for k, v in record.dataset_params.items() if k not in ignored and v is not None}


def task_key(record: Result) -> Hashable:
    """The question put to a model: data, subset, protocol and evaluation split."""
    data = record.dataset, record.source_hash, frozen(data_settings(record))
    return *data, record.protocol, frozen(record.protocol_params), record.evaluate


def model_key(record: Result) -> Hashable:
    """The model with all of its settings, the order of its training rows among them."""
    features = record.features, frozen(record.feature_params)
    return record.model, frozen(record.params), *features, record.tune, shuffled(record)


def shuffled(record: Result) -> bool:
    return bool(record.dataset_params.get("shuffle"))


def machine_key(record: Result) -> Hashable:
    """Times can be compared only where this is equal."""
    return record.hardware, record.threads, str(record.environment.get("cpu"))


def case_key(record: Result) -> Hashable:
    return task_key(record), model_key(record), machine_key(record), record.seed, record.fold


def latest(records: Iterable[Result]) -> list[Result]:
    """Of records given oldest first, each case's last, in the order in which the cases first ran."""
    return list({case_key(record): record for record in records}.values())
