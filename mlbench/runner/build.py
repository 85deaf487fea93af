"""Turns a config's ``_target_`` and arguments into an object."""

import inspect
import sys
from pkgutil import resolve_name
from typing import Any

from mlbench.schema import Component, UserError
from mlbench.spelling import hint, unknown


class MissingTorch(UserError):
    """The model cannot run in this installation."""


def resolve(target: str) -> Any:
    """The object that a dotted name stands for. A user's own module gets no __pycache__ beside it."""
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = before or not target.startswith("mlbench.")
    try:
        return resolve_name(target)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise _unresolved(target, error) from error
    finally:
        sys.dont_write_bytecode = before


def _unresolved(target: str, error: Exception) -> UserError:
    module, _, name = target.rpartition(".")
    try:
        advice = hint(name, dir(resolve_name(f"{module}:")))
    except (ImportError, AttributeError, ValueError, SyntaxError) as cause:
        error, advice = cause if module else error, ""
    if getattr(error, "name", None) == "torch":
        return MissingTorch(
            "this needs PyTorch, the extra [torch] of mlbench: run pip install '.[torch]' in the checkout"
        )
    return UserError(f"{target} cannot be imported: {error}.{advice}")


def build(component: Component, **offered: Any) -> Any:
    """Call the target with the config's arguments, and with those ``offered`` that it takes and lacks.

    ``n_jobs`` is also a ceiling: a config cannot ask for more threads than the hardware has.
    """
    return _call(component.target, component.params, offered)


def _call(target: str, params: dict[str, Any], offered: dict[str, Any]) -> Any:
    factory = resolve(target)
    accepted = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for key in params.keys() - accepted.keys():
            raise unknown(f"{target.rpartition('.')[2]} setting", key, accepted)
    taken = accepted.keys() | _inherited(factory, accepted)
    inner = offered | {"n_jobs": 1} if "n_jobs" in taken and "n_jobs" in offered else offered
    arguments = {key: _value(value, inner) for key, value in params.items()}
    for key, value in offered.items():
        if key in taken and value is not None and arguments.get(key) is None:
            arguments[key] = value
    jobs, limit = arguments.get("n_jobs"), offered.get("n_jobs")
    if limit and type(jobs) is int:
        arguments["n_jobs"] = min(jobs, limit) if jobs >= 0 else max(1, limit + 1 + jobs)
    return factory(**arguments)


def _inherited(factory: Any, accepted: Any) -> set[str]:
    """Arguments that a constructor hands to its base classes through ``**kwargs``, as XGBoost's does."""
    if not (inspect.isclass(factory) and any(p.kind is p.VAR_KEYWORD for p in accepted.values())):
        return set()
    constructors = [vars(base)["__init__"] for base in factory.__mro__ if "__init__" in vars(base)]
    return {key for constructor in constructors for key in inspect.signature(constructor).parameters}


def _value(value: Any, offered: dict[str, Any]) -> Any:
    """Build the ``_target_`` blocks inside an argument, such as a meta-estimator's estimator."""
    if isinstance(value, list):
        return [_value(item, offered) for item in value]
    if isinstance(value, dict) and "_target_" in value:
        return _call(value["_target_"], {k: v for k, v in value.items() if k != "_target_"}, offered)
    return value
