"""An object <-> its attributes."""

import inspect
from typing import Any


def state_of(value: Any) -> dict[str, Any]:
    return {key: item for key, item in value.__getstate__().items() if key != "_sklearn_version"}


def restore(kind: type, state: dict[str, Any]) -> Any:
    """An instance with this state. A parameter that a library has added since takes its default."""
    if hiding := [key for key in state if callable(getattr(kind, key, None)) or key.startswith("__")]:
        raise ValueError(f"the state of {kind.__name__} replaces {hiding[0]}")
    value: Any = object.__new__(kind)
    if hasattr(kind, "__setstate__"):
        value.__setstate__(state)
    else:
        vars(value).update(state)
    if not kind.__module__.startswith("mlbench."):  # ours migrate their own state
        for name, parameter in inspect.signature(kind).parameters.items():
            if parameter.default is not parameter.empty:
                vars(value).setdefault(name, parameter.default)
    return value
