"""A record as JSON text, and back. Reading checks every field, so that later code can trust the types."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, get_args

from mlbench.results.migration import upgrade
from mlbench.schema import SCHEMA_VERSION, Result, Status, UserError
from mlbench.schema.record import SparseConfusion, confusion_matrix

_LARGEST = 2**64
_DEEPEST = 32
_REQUIRED = ("schema_version", "id", "status", "dataset", "model")
_FRACTIONS = ("accuracy", "train_accuracy", "balanced_accuracy", "macro_f1")


def is_number(value: Any) -> bool:
    """Whether a value from a record is fit for arithmetic: not a bool, NaN, infinite or astronomical."""
    return type(value) in (int, float) and -_LARGEST < value < _LARGEST


def _is_matrix(value: Any) -> bool:
    if type(value) is dict:
        size, cells = value.get("size"), value.get("cells")
        return type(size) is int and _is_counts(cells, 3) and all(max(i, j) < size for i, j, _ in cells or ())
    return type(value) is list and _is_counts(value, len(value))


def _is_counts(rows: Any, width: int) -> bool:
    if type(rows) is not list or not rows or any(type(row) is not list or len(row) != width for row in rows):
        return False
    return all(set(map(type, row)) == {int} and min(row) >= 0 and max(row) < _LARGEST for row in rows)


def _is_mapping(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST):
        below: list[Any] = []
        for item in level:
            kind = type(item)
            if kind is dict or kind is list:
                below += item.values() if kind is dict else item
            elif kind is float and not math.isfinite(item):
                return False
        if not (level := below):
            return type(value) is dict
    return False


_Kind = tuple[str, Callable[[Any], bool]]
_BY_TYPE: dict[str, _Kind] = {
    "str": ("text", lambda v: type(v) is str),
    "bool": ("true or false", lambda v: type(v) is bool),
    "int": ("a whole number, 0 or more", lambda v: type(v) is int and 0 <= v < _LARGEST),
    "float": ("a number, 0 or more", lambda v: type(v) in (int, float) and 0 <= v < _LARGEST),
    "Status": (f"one of {', '.join(get_args(Status))}", lambda v: v in get_args(Status)),
    "dict[str, Any]": (f"a mapping of finite values, nested at most {_DEEPEST} deep", _is_mapping),
    "dict[str, float]": (
        "a mapping to numbers",
        lambda v: type(v) is dict and all(map(is_number, v.values())),
    ),
    "list[str]": ("a list of texts", lambda v: type(v) is list and set(map(type, v)) <= {str}),
    "Confusion": ("a square table of counts", _is_matrix),
}
_BY_NAME: dict[str, _Kind] = {
    "seed": ("a whole number", lambda v: type(v) is int),
    **dict.fromkeys(
        _FRACTIONS, ("a fraction from 0 to 1", lambda v: type(v) in (int, float) and 0 <= v <= 1)
    ),
}
_FIELDS = [
    (
        f.name,
        str(f.type).endswith("| None"),
        *_BY_NAME.get(f.name, _BY_TYPE[str(f.type).removesuffix(" | None")]),
    )
    for f in fields(Result)
]


def jsonable(value: Any) -> Any:
    """The value in JSON's own types. NaN and infinity, which JSON lacks, become null."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, SparseConfusion):
        return vars(value)
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is int else jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str) else str(value)


def dumps(result: Result) -> str:
    """One field a line, which reads and diffs well."""
    lines = (f' "{name}": {json.dumps(jsonable(value))}' for name, value in vars(result).items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def loads(text: str | bytes, source: object) -> Result:
    """The record in ``text``, or a UserError that names ``source`` and the fault."""

    def damaged(why: object) -> UserError:
        return UserError(f"{source} is damaged: {why}")

    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(f"it is not JSON ({error})") from None
    if not isinstance(data, dict):
        raise damaged("it holds no record")
    version = data.get("schema_version")
    if type(version) is int and version > SCHEMA_VERSION:
        raise UserError(
            f"{source} is in format {version}, and this mlbench reads up to format {SCHEMA_VERSION}: "
            "upgrade mlbench"
        )
    if missing := [name for name in _REQUIRED if name not in data]:
        raise damaged(f"it lacks {', '.join(missing)}")
    known = {}
    for name, optional, kind, fits in _FIELDS:
        if name in data:
            value = known[name] = data[name]
            if not ((optional and value is None) or fits(value)):
                raise damaged(f"{name} must be {kind}, not {value!r:.40}")
    result = Result(**known)
    if (matrix := known.get("confusion")) is not None:
        if (matrix["size"] if type(matrix) is dict else len(matrix)) != len(result.classes or ()):
            raise damaged("confusion must have a row for each of its classes")
        if type(matrix) is dict:
            result.confusion = confusion_matrix(matrix["size"], matrix["cells"])
    if result.schema_version < SCHEMA_VERSION:
        upgrade(result)
    return result
