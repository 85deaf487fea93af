"""Fitted state <-> JSON values and named arrays.

JSON's own scalars and lists stand for themselves. Anything else is an object whose first key says what it is.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mlbench.results.model_file.types import name_of, resolve, restore, state_of


class Encoder:
    """Encodes values, and collects their arrays in ``arrays``."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[int, str] = {}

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
        if type(value) is np.ndarray and value.dtype.kind in "biufU":
            name = self._names.setdefault(id(value), f"{len(self.arrays)}.npy")
            self.arrays[name] = value
            return {"array": name}
        return {"estimator": name_of(type(value)), "state": self._fields(state_of(value))}

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: self.encode(value) for key, value in fields.items()}


class Decoder:
    """Decodes values, getting each array once from ``read_array``. Estimators are checked when built."""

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
            case {"estimator": str(name), "state": dict(fields)}:
                return restore(resolve(name), self._fields(fields))
        raise ValueError(f"it holds a value of an unknown kind, with the keys {list(value)[:3]}")

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: self.decode(value) for key, value in fields.items()}
