"""Estimator objects and data in memory, made into the parts of a case."""

import hashlib
import inspect
import io
import pickle
import re
import sys
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import fields, replace
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from xxhash import xxh3_128

from mlbench.config import groups
from mlbench.schema import Case, Component, ModelMeta, Payload, UserError

INHERITED = ("online", "explainable", "randomised", "scaling", "categories", "beyond_studies", "grid")


class Estimator:
    """An estimator object. One whose class has a built-in model file gets that file's ``meta``."""

    def __init__(self, estimator: Any) -> None:
        if inspect.isclass(estimator):
            raise UserError(f"model takes an object, not a class: write {estimator.__name__}()")
        if not (hasattr(estimator, "fit") or hasattr(estimator, "learn_one")):
            raise UserError(f"model takes names and estimators, and a {type(estimator).__name__} has no fit")
        kind = type(estimator)
        self.name, self.target = kind.__name__, f"{kind.__module__}.{kind.__qualname__}"
        self.built_in = _built_in_name(kind)
        self._estimator = estimator
        self._components: dict[str, Component] = {}

    def block(self, built_in: dict[str, Any]) -> dict[str, Any]:
        """What its config file would be. Only its keys count: the values stay in the object."""
        inherited = built_in["meta"] if self.built_in else {}
        meta = {f.name: inherited.get(f.name) if f.name in INHERITED else None for f in fields(ModelMeta)}
        parts = self.settings(deep=True)
        if categories := _own_preparation(parts.values()):
            meta |= {"categories": categories, "scaling": "none"}
        settings: dict[str, Any] = {k: [] if isinstance(v, list | tuple) else None for k, v in parts.items()}
        return {"_target_": self.target, **settings, "meta": meta}

    def settings(self, deep: bool = False) -> dict[str, Any]:
        return _settings(self._estimator, deep)

    def into(self, case: Case, changes: dict[str, Any]) -> Case:
        """The case with this model. Tuning leaves alone what the object or ``changes`` set."""
        if (key := repr(changes)) not in self._components:
            self._components[key] = self._component(changes)
        model = self._components[key]
        grid = {key: values for key, values in case.meta.grid.items() if key not in model.params}
        return replace(case, model=model, meta=replace(case.meta, grid=grid))

    def _component(self, changes: dict[str, Any]) -> Component:
        try:
            if hasattr(self._estimator, "get_params"):
                from sklearn.base import clone

                estimator = clone(self._estimator)  # which leaves behind what it has learned
            else:
                estimator = deepcopy(self._estimator)
            if changes and hasattr(estimator, "set_params"):
                estimator.set_params(**changes)
            else:
                vars(estimator).update(changes)
            pickled = payload(estimator)
        except Exception as error:
            raise UserError(f"model={self.name} cannot be copied into a case's process: {error}") from error
        defaults = inspect.signature(type(estimator)).parameters
        shown = {
            key: _described(value)
            for key, value in _settings(estimator).items()
            if repr(value) not in ([repr(defaults[key].default)] if key in defaults else ["None", "nan"])
        }
        return Component(self.name, self.target, shown | changes, pickled)


def _own_preparation(parts: Iterable[Any]) -> str | None:
    """The ``meta.categories`` of a pipeline that needs the user's columns, which prepared rows have lost."""
    kinds = {base.__name__ for part in parts for base in type(part).__mro__}
    if "ColumnTransformer" in kinds:
        return "raw"
    return "text" if kinds & {"CountVectorizer", "HashingVectorizer"} else None


def _settings(estimator: Any, deep: bool = False) -> dict[str, Any]:
    if hasattr(estimator, "get_params"):
        return dict(estimator.get_params(deep=deep))
    names = inspect.signature(type(estimator)).parameters
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def _described(value: Any) -> Any:
    """A setting as a JSON value, in words that are the same in every process."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    return " ".join(re.sub(r" at 0x[0-9a-f]+", "", repr(value)).split())


def _built_in_name(kind: type) -> str | None:
    for name, file in groups.options("model", None).items():
        target = re.search(rf"(?m)^_target_: (\S+)\.{re.escape(kind.__name__)}$", file.read_text("utf-8"))
        if target and getattr(sys.modules.get(target[1]), kind.__name__, None) is kind:
            return name
    return None


def data_payload(data: Any) -> Payload:
    try:
        pickled = cloudpickle.dumps(data, pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        raise UserError(f"the data cannot be copied into a case's process: {error}") from error
    return Payload(pickled, xxh3_128(pickled).hexdigest())


def payload(estimator: Any) -> Payload:
    """Its digests do not change from one run of a script or a notebook to the next, unless the code does."""
    whole = _Fingerprint(estimator)
    code = _Fingerprint(whole.carried).digest[:12] if whole.carried else ""
    return Payload(cloudpickle.dumps(estimator), whole.digest, tuple(sorted(whole.modules)), code)


class _Fingerprint(cloudpickle.Pickler):
    """A pickle that is hashed and never loaded, without cloudpickle's random ids and source positions.

    ``carried`` are the classes and functions that cannot be imported, and ``modules`` those of the others.
    """

    def __init__(self, value: Any) -> None:
        super().__init__(file := io.BytesIO())
        self.carried: list[Any] = []
        self.modules: set[str] = set()
        self.dump(value)
        self.digest = hashlib.sha256(file.getvalue()).hexdigest()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            constants = [sorted(map(repr, c)) if isinstance(c, frozenset) else c for c in value.co_consts]
            return list, ([value.co_code, constants, value.co_names],)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return str, (value.__name__,)
        reduced = super().reducer_override(value)
        if not isinstance(value, type | FunctionType):
            return reduced
        if reduced is NotImplemented or len(reduced) < 3:
            self.modules.add(str(value.__module__))
            return reduced
        self.carried.append(value)
        state = [{k: v for k, v in part.items() if k not in _INCIDENTAL} for part in reduced[2]]
        return (
            list,
            ([value.__qualname__, value.__bases__ if isinstance(value, type) else value.__code__],),
            state,
        )


_INCIDENTAL = ("__firstlineno__", "__slotnames__", "_cloudpickle_submodules")
