"""Reads ``key=value`` arguments in Hydra's grammar, and spreads sweeps into single cases."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice, product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from mlbench.config import groups
from mlbench.schema import UserError

MAX_CASES = 100_000
# Hydra's grammar chokes on much that is common in a path or a column's name, and takes a comma for a sweep.
PATH_KEYS = ("results_dir", "dataset.path", "dataset.test_path", "suite")
NAME_KEYS = ("dataset.target", "dataset.group", "dataset.sheet")
NAME_LIST_KEYS = ("dataset.drop", "dataset.keep", "dataset.categorical", "dataset.text")


@dataclass(frozen=True)
class Setting:
    """One value for one key, in Hydra's grammar. ``prefix`` is Hydra's ``+``, ``++`` or ``~``.

    ``given`` is the estimator or the data that a Python caller gave in place of a group's name.
    """

    key: str
    value: str | None
    prefix: str = ""
    given: Any = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.prefix}{self.key}" + ("" if self.value is None else f"={self.value}")

    @property
    def is_hydra(self) -> bool:
        return self.key.startswith(("hydra.", "hydra/"))


Sweep = dict[str, list[Setting]]  # each key's values
Settings = dict[str, Setting]


def parse(arguments: Iterable[str], folder: Path | None = None) -> Sweep:
    """Where a key comes twice, the later counts."""
    parsed = (_parse(argument, folder) for argument in arguments)
    return {settings[0].key: settings for settings in parsed}


def spread(sweep: Sweep) -> list[Settings]:
    check_count(math.prod(map(len, sweep.values())))
    return [dict(zip(sweep, settings, strict=True)) for settings in product(*sweep.values())]


def check_count(cases: int) -> None:
    if cases > MAX_CASES:
        raise UserError(f"the sweep has {cases:,} cases or more; the limit is {MAX_CASES:,}")


def swept_key(sweep: Sweep) -> str | None:
    return next((key for key, settings in sweep.items() if len(settings) > 1), None)


def quoted(text: str) -> str:
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)  # or OmegaConf would interpolate
    return QuotedString(literal, Quote.single).with_quotes()


def written(key: str, value: Any) -> Setting:
    """The setting for a Python value."""
    name = key.lstrip("+~")
    if name in (*groups.GROUPS, "hydra/launcher"):
        return Setting(name, str(value))
    return Setting(name, _written(name, value), key.removesuffix(name))


def _written(key: str, value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        return quoted(os.fspath(value))
    if isinstance(value, list | tuple | range):
        return f"[{','.join(_written(key, item) for item in value)}]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{name}:{_written(key, item)}" for name, item in value.items()) + "}"
    if value is None or isinstance(value, int | float):
        return "null" if value is None else repr(value).lower()
    raise UserError(f"{key} takes numbers, text, lists and dictionaries, not a {type(value).__name__}")


@lru_cache(maxsize=1024)
def value_of(text: str) -> Any:
    """What a setting's text stands for. The caller must not change it."""
    return _parser().parse_override(f"key={text}").value()


def _parse(argument: str, folder: Path | None) -> list[Setting]:
    head, equals, value = argument.partition("=")
    key = head.lstrip("+~")
    prefix = head.removesuffix(key)
    if not key or not (equals or prefix == "~"):
        raise UserError(f"'{argument}' is not of the form key=value, such as model=svm or model.C=10")
    if not equals:
        return [Setting(key, None, prefix)]
    if not value:
        raise UserError(f"'{argument}' has no value")
    try:
        override = _parser().parse_override(f"{head}={_protected(key, value)}")
        if not override.is_sweep_override():
            values = [override.get_value_element_as_str()]
        elif isinstance(sweep := override.value(), Glob):
            values = sweep.filter(list(groups.options(key, folder)))
        elif isinstance(sweep, RangeSweep):
            values = _range(sweep)
        else:
            values = list(override.sweep_string_iterator())
    except HydraException as error:
        reason = str(error).partition("\n")[0].partition(" expecting")[0]
        raise UserError(
            f"'{argument}' cannot be read ({reason}); put text in quotes: \"{key}='...'\""
        ) from None
    if not values:
        raise UserError(f"'{argument}' gives no values")
    if len(values) > 1 and key.partition(".")[2] == "_target_":
        raise UserError(f"{key} cannot be swept, as the records would share a name: give each a YAML file")
    return [Setting(key, text, prefix) for text in values]


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _protected(key: str, value: str) -> str:
    """Quote paths and column names, unless the user has."""
    if value == "null" or value.startswith(("'", '"', "choice(")):
        return value
    if key in PATH_KEYS:
        parts = value.split(",")
        is_sweep = not Path(value).expanduser().exists() and all(
            Path(p).expanduser().is_file() for p in parts
        )
        return ",".join(map(quoted, parts if is_sweep else [value]))
    if key == "positive":  # a class's name, as it is written
        return quoted(value)
    if key in NAME_KEYS:
        return _name(value)
    if key == "dataset.time":  # a column, several that make one date, or false
        if value.lower() in ("true", "false"):
            return value
        if not value.startswith("["):
            return _name(value)
    if key in (*NAME_LIST_KEYS, "dataset.time") and not re.search(r"[\[,]\s*['\"]", value):
        inner = value[1:-1] if value.startswith("[") and value.endswith("]") else value
        return f"[{','.join(_name(part.strip()) for part in inner.split(',') if part.strip())}]"
    return value


def _name(text: str) -> str:
    """A whole number is a position."""
    return text if re.fullmatch(r"0|-?[1-9][0-9]*", text) else quoted(text)


def _range(sweep: RangeSweep) -> list[str]:
    """Rounded, since steps of 0.1 add up to 0.7999999999999999, or to just short of the stop."""
    if not sweep.step:
        return []
    values = islice(sweep.range(), MAX_CASES + 1)
    digits = 12 - math.floor(math.log10(abs(sweep.step)))
    return [repr(value) for value in (round(value, digits) + 0 for value in values) if value != sweep.stop]
