"""Fitted state <-> JSON values and named arrays.

JSON's own scalars and lists stand for themselves. Anything else is an object whose first key says what it is.
A name in a file is only ever looked up in a fixed list.
"""

import copy
import math
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mlbench.results.model_file import format1, libraries, trusted
from mlbench.results.model_file.objects import restore, state_of
from mlbench.results.model_file.parts import PARTS


class Encoder:
    """Encodes values, and collects their arrays in ``arrays``."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._seen: dict[int, tuple[Any, Any]] = {}  # holds each object too, so that its id is not reused

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return {"number": self.encode(value.item()), "dtype": value.dtype.name}
        if value is None or isinstance(value, int | str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": repr(value)}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, dict):
            if all(isinstance(key, str) for key in value):
                return {"dict": self._fields(value)}
            return {"pairs": [self.encode(list(pair)) for pair in value.items()]}
        if type(value) is np.ndarray and value.dtype == object:
            return {"objects": self.encode(value.ravel().tolist()), "shape": list(value.shape)}
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._object(value)
        return self._seen[id(value)][1]

    def _object(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.dtype.kind in "biufU":
            member = f"{len(self.arrays)}.npy"
            self.arrays[member] = value
            return {"array": member}
        if isinstance(value, bytes):
            return {"bytes": self.encode(np.frombuffer(value, np.uint8))}
        if _is_scorer(value):
            return None
        if name := _part_name(type(value)):
            return {"estimator": name, "state": self._fields(state_of(value))}
        if name := libraries.name_of(type(value)):
            return {"library": name, "state": self._fields(libraries.pack(name, value))}
        # skops gets all of an estimator but the attributes that hold something which we store ourselves.
        parts = {key: item for key, item in _attributes(value).items() if _holds_part(item)}
        if parts:
            value = copy.copy(value)
            vars(value).update(dict.fromkeys(parts))
        return {"skops": self.encode(trusted.dumps(value)), "parts": self._fields(parts)}

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: self.encode(value) for key, value in fields.items()}


class Decoder:
    """Decodes values, getting each array once from ``read_array``. Our classes are checked when built."""

    def __init__(self, read_array: Callable[[str], np.ndarray]) -> None:
        self._read_array = read_array
        self._arrays: dict[str, np.ndarray] = {}

    def decode(self, value: Any) -> Any:
        match value:
            case None | int() | float() | str():
                return value
            case list():
                return [self.decode(item) for item in value]
            case {"number": number, "dtype": str(dtype)} if np.dtype(dtype).kind in "biuf":
                return np.dtype(dtype).type(self.decode(number))
            case {"float": str(text)}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(self.decode(items))
            case {"dict": dict(fields)}:
                return self._fields(fields)
            case {"pairs": list(pairs)}:
                return dict(self.decode(pairs))
            case {"objects": list(items), "shape": list(shape)}:
                return np.fromiter(self.decode(items), object, len(items)).reshape(shape)
            case {"array": str(name)}:
                if name not in self._arrays:
                    self._arrays[name] = self._read_array(name)
                return self._arrays[name]
            case {"bytes": array}:
                return self.decode(array).tobytes()
            case {"estimator": str(name), "state": dict(fields)}:
                return _estimator(name, self._fields(fields))
            case {"library": str(name), "state": dict(fields)}:
                return libraries.unpack(name, self._fields(fields))
            case {"skops": data, "parts": dict(parts)}:
                estimator = trusted.loads(self.decode(data))
                _attributes(estimator).update(self._fields(parts))
                return estimator
        raise ValueError(f"it holds a value of an unknown kind, with the keys {list(value)[:3]}")

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: self.decode(value) for key, value in fields.items()}


def _estimator(name: str, state: dict[str, Any]) -> Any:
    """One of our parts, or a scikit-learn estimator of format 1. Unfitted, it has nothing to check."""
    is_fitted = any(key.endswith("_") for key in state)
    name = format1.stable_name(name)
    value = restore(resolve_name(PARTS[name]), state) if name in PARTS else format1.migrate(name, state)
    if is_fitted and hasattr(type(value), "check_state"):
        value.check_state()
    return value


def _part_name(kind: type) -> str | None:
    if not kind.__module__.startswith("mlbench."):
        return None
    named = (name for name, place in PARTS.items() if place.endswith(f":{kind.__name__}"))
    return next((name for name in named if resolve_name(PARTS[name]) is kind), None)


def _is_scorer(value: Any) -> bool:
    """Scorers serve only training, and hold functions or refer back to their estimator."""
    return type(value).__module__.startswith("sklearn.metrics") and "Scorer" in type(value).__name__


def _attributes(value: Any) -> dict[str, Any]:
    return getattr(value, "__dict__", {}) if type(value).__module__.startswith("sklearn.") else {}


def _holds_part(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(_holds_part, value.flat))
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_part, value.values() if isinstance(value, dict) else value))
    if _is_scorer(value) or _part_name(type(value)) or libraries.name_of(type(value)):
        return True
    return any(map(_holds_part, _attributes(value).values()))
