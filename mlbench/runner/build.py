"""Turns a config's ``_target_`` and arguments, or an estimator object, into the object that a case uses."""

import inspect
import re
import sys
from collections.abc import Collection
from functools import cache
from pkgutil import resolve_name
from typing import Any

from mlbench.schema import Component, UserError
from mlbench.spelling import hint, unknown

# A library that mlbench can do without -> its name for people, and the extra that installs it.
EXTRAS = {
    "torch": ("PyTorch", "torch"),
    "lightgbm": ("LightGBM", "tabular"),
    "xgboost": ("XGBoost", "tabular"),
    "catboost": ("CatBoost", "tabular"),
    "interpret": ("InterpretML", "tabular"),
    "river": ("river", "river"),
    "transformers": ("transformers", "pretrained"),
}
# The other libraries' names for an argument that the harness offers.
SYNONYMS = {
    "random_state": ("random_state", "random_seed", "seed"),
    "n_jobs": ("n_jobs", "thread_count", "num_threads", "nthread"),
    "allow_writing_files": ("allow_writing_files", "train_dir"),
}

_signature = cache(inspect.signature)


class MissingExtra(UserError):
    """The model cannot run in this installation."""

    extra = ""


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
    if isinstance(error, ImportError) and error.name in EXTRAS:
        library, extra = EXTRAS[error.name]
        advice = f"run pip install '.[{extra}]' in the checkout"
        missing = MissingExtra(f"this needs {library}, the extra [{extra}] of mlbench: {advice}")
        missing.extra = extra
        return missing
    return UserError(f"{target} cannot be imported: {error}.{advice}")


def class_of(component: Component) -> Any:
    """The class or function that makes the component."""
    return type(component.payload.load()) if component.payload else resolve(component.target)


def takes(component: Component, argument: str) -> bool:
    """Whether the component's constructor has this argument, under any of its names."""
    return not _arguments(class_of(component)).isdisjoint(SYNONYMS.get(argument, [argument]))


def build(component: Component, **offered: Any) -> Any:
    """Call the target with the config's arguments, and with those ``offered`` that it takes and lacks.

    ``n_jobs`` is also a ceiling: a config cannot ask for more threads than the hardware has.
    """
    offered = {key: value for key, value in offered.items() if value is not None}
    offered["allow_writing_files"] = False  # or CatBoost writes its logs into the working folder
    if component.payload:
        return _adopt(component.payload.load(), offered)
    return _call(component.target, component.params, offered)


def _call(target: str, params: dict[str, Any], offered: dict[str, Any]) -> Any:
    factory = resolve(target)
    accepted = _signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for key in params.keys() - accepted.keys():
            raise unknown(f"{target.rpartition('.')[2]} setting", key, accepted)
    inner = _for_parts(factory, offered)
    arguments = {key: _value(value, inner) for key, value in params.items()}
    return factory(**arguments | _supplied(factory, arguments, offered))


def _value(value: Any, offered: dict[str, Any]) -> Any:
    """Build the ``_target_`` blocks inside an argument, such as a meta-estimator's estimator."""
    if isinstance(value, list):
        return [_value(item, offered) for item in value]
    if isinstance(value, dict) and "_target_" in value:
        factory = resolve(value["_target_"])
        learns = not inspect.isclass(factory) or hasattr(factory, "fit") or hasattr(factory, "learn_one")
        params = {key: item for key, item in value.items() if key != "_target_"}
        return _call(value["_target_"], params, offered if learns else {})  # a splitter takes no seed of ours
    return value


def _adopt(estimator: Any, offered: dict[str, Any]) -> Any:
    """An unfitted copy of an estimator object. Its arguments that are None count as unset."""
    from sklearn.base import clone

    if not hasattr(estimator, "get_params"):
        return estimator
    estimator = clone(estimator)
    if hasattr(estimator, "set_params"):
        _supply(estimator, offered)
    return estimator


def _supply(value: Any, offered: dict[str, Any]) -> None:
    if isinstance(value, list | tuple):
        for item in value:
            _supply(item, offered)
    elif hasattr(value, "get_params") and hasattr(value, "set_params") and not inspect.isclass(value):
        given = {key: item for key, item in value.get_params(deep=False).items() if item is not None}
        _supply(list(given.values()), _for_parts(type(value), offered))
        if supplied := _supplied(type(value), given, offered):
            value.set_params(**supplied)


def _for_parts(factory: Any, offered: dict[str, Any]) -> dict[str, Any]:
    """An estimator that uses the threads itself leaves one to each of its parts."""
    return offered | {"n_jobs": 1} if "n_jobs" in offered and "n_jobs" in _arguments(factory) else offered


def _supplied(factory: Any, given: dict[str, Any], offered: dict[str, Any]) -> dict[str, Any]:
    """The arguments to add to, or change in, those ``given``."""
    supplied = {}
    for key, value in offered.items():
        names: Collection[str] = SYNONYMS.get(key, [key])
        taken = [name for name in names if name in _arguments(factory)]
        if taken and given.keys().isdisjoint(names):
            supplied[taken[0]] = value
    limit = offered.get("n_jobs")
    for name in SYNONYMS["n_jobs"]:
        if limit and type(jobs := given.get(name)) is int:
            supplied[name] = min(jobs or limit, limit) if jobs >= 0 else max(1, limit + 1 + jobs)
    return supplied


@cache
def _arguments(factory: Any) -> frozenset[str]:
    """A constructor's arguments, less those that its docstring calls deprecated, which would warn.

    They include those that it hands to its base classes through ``**kwargs``, as XGBoost's does.
    """
    accepted = _signature(factory).parameters
    names = set(accepted)
    if inspect.isclass(factory) and any(p.kind is p.VAR_KEYWORD for p in accepted.values()):
        constructors = [vars(base)["__init__"] for base in factory.__mro__ if "__init__" in vars(base)]
        names |= {key for constructor in constructors for key in inspect.signature(constructor).parameters}
    entries = re.findall(r"(?m)^(\w+) : .*\n((?:(?: +.*)?\n)*)", inspect.getdoc(factory) or "")
    return frozenset(names - {name for name, text in entries if f"`{name}` is deprecated in" in text})
