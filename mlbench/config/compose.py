"""Composes one case from the config groups and its overrides, through Hydra."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mlbench.config import groups, overrides
from mlbench.config.overrides import Setting, Settings
from mlbench.config.settings import to_case
from mlbench.runner.process import extend_path
from mlbench.runner.provenance import forget_versions
from mlbench.schema import Case, UserError
from mlbench.spelling import hint, unknown

# Loading these would take most of a composition's time, and only a launcher uses them.
NO_HYDRA_GROUPS = [
    f"~hydra/{group}"
    for group in ("launcher", "sweeper", "help", "hydra_help", "hydra_logging", "job_logging")
]


@dataclass(frozen=True)
class Composed:
    """``config`` is the resolved config, and ``typed`` names the model's settings that were overridden."""

    case: Case
    config: dict[str, Any]
    typed: tuple[str, ...]
    origin: dict[str, Any]

    @property
    def results_dir(self) -> Path:
        return Path(self.config["results_dir"]).expanduser()


class Composer:
    """Use it through ``composing``. Hydra is slow, so it composes each choice of groups only once."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._bases: dict[tuple[str, ...], dict[str, Any]] = {}
        self._but_for_model: dict[tuple[str, ...], dict[str, Any]] = {}

    def hydra_config(self, arguments: list[str]) -> DictConfig:
        own = [f"hydra.searchpath=[{overrides.quoted(f'file://{self.folder}')}]"] if self.folder else []
        with _plain_errors():
            return hydra.compose("config", own + arguments, return_hydra_config=True)

    def base(self, settings: Settings) -> dict[str, Any]:
        """The unresolved config that the settings' choices of groups give, before any value is set."""
        choices = {group: str(settings[group].value) for group in groups.GROUPS if group in settings}
        if (estimator := _given(settings, "model")) is not None:
            choices["model"] = estimator.built_in or "svm"  # any would do, as its block is replaced
        if _given(settings, "dataset") is not None:
            choices["dataset"] = "file"
        arguments = tuple(f"{group}={name}" for group, name in choices.items())
        if arguments not in self._bases:
            for group, name in choices.items():
                groups.check_choice(group, name.strip("'\""), self.folder)
            self._bases[arguments] = self._base(arguments)
        base = self._bases[arguments]
        return base if estimator is None else base | {"model": estimator.block(base["model"])}

    def _base(self, arguments: tuple[str, ...]) -> dict[str, Any]:
        base = self._composed(arguments)
        for group, name in _names(base).items():  # the defaults may clash too
            groups.check_choice(group, name, self.folder)
        # These depend on nothing that an override can change, so most cases need no resolving.
        if keys := [key for key, value in _leaves(base) if _is_per_dataset(value)]:
            config = OmegaConf.create(base)
            for key in keys:
                with suppress(OmegaConfBaseException):
                    if not OmegaConf.is_config(value := OmegaConf.select(config, key)):
                        _set(base, key, value)
        return base

    def _composed(self, arguments: tuple[str, ...]) -> dict[str, Any]:
        """Hydra's composition. Of those that differ only in a plain built-in model file, it makes one."""
        others = tuple(each for each in arguments if not each.startswith("model="))
        if others in self._but_for_model and others != arguments and not self.folder:
            [choice] = set(arguments) - set(others)
            name = choice.removeprefix("model=").strip("'\"")
            block = OmegaConf.to_container(OmegaConf.load(groups.options("model", None)[name]))
            if isinstance(block, dict) and "defaults" not in block:
                base = deepcopy(self._but_for_model[others]) | {"model": block}
                base["hydra"]["runtime"]["choices"]["model"] = name
                return base
        base = cast(dict[str, Any], OmegaConf.to_container(self.hydra_config([*arguments, *NO_HYDRA_GROUPS])))
        base["hydra"] = {"runtime": {key: base["hydra"]["runtime"][key] for key in ("choices", "cwd")}}
        self._but_for_model[others] = deepcopy(base)
        return base

    def with_features(self, settings: Settings) -> Settings:
        """Add the features that the model asks for, unless some were chosen."""
        match self.base(settings)["model"]:
            case {"meta": {"features": str(name)}} if "features" not in settings:
                return settings | {"features": Setting("features", name)}
        return settings

    def defaults(self, settings: Settings) -> dict[str, Any]:
        """Each dotted key that these choices have, with its value before any override."""
        return dict(_leaves(self.base(self.with_features(settings))))

    def keys(self, settings: Settings) -> list[str]:
        return list(self.defaults(settings))

    def compose(self, settings: Settings) -> Composed:
        settings = self.with_features(settings)
        base, keys = self.base(settings), self.keys(settings)
        config, names = deepcopy(base), _names(base)
        with _plain_errors():
            for key, setting in settings.items():
                _check_key(key, settings, keys, self.folder)
                if key not in groups.GROUPS:
                    _apply(config, setting)
            if any(mark in repr(config) for mark in ("${", "???")):
                whole = OmegaConf.to_container(OmegaConf.create(config), resolve=True, throw_on_missing=True)
                config = cast(dict[str, Any], whole)
        del config["hydra"]
        for group in groups.GROUPS[:-1]:
            if not isinstance(config.get(group), dict):
                raise UserError(f"the {group} config must be a block of keys")
        typed = tuple(k.removeprefix("model.") for k in settings if k.startswith(("model.", "features.")))
        # Records are told apart by this name and their threads, so it must carry any other change.
        for key in ("simd", "device"):
            if (chosen := config["hardware"].get(key)) != base["hardware"].get(key):
                names["hardware"] += f" {key}={chosen}"
        case = to_case(config, names, typed)
        if (data := _given(settings, "dataset")) is not None:
            case = replace(
                case, dataset=replace(case.dataset, name=str(settings["dataset"].value), payload=data)
            )
        if (estimator := _given(settings, "model")) is not None:
            values = {key: value for key, value in case.model.params.items() if f"model.{key}" in settings}
            case = estimator.into(case, values)
            config["model"] = {
                "_target_": case.model.target,
                **case.model.params,
                "meta": config["model"]["meta"],
            }
        origin = {"config_dir": self.folder and str(self.folder), "python_objects": bool(data or estimator)}
        return Composed(case, config, typed, {key: value for key, value in origin.items() if value})


@contextmanager
def composing(config_dir: str | PathLike[str] | None = None) -> Iterator[Composer]:
    folder = groups.user_folder(config_dir)
    if folder:  # where a _target_ of the user's may lie; last, so that it shadows nothing
        extend_path([str(folder), str(Path.cwd())])
    forget_versions()
    OmegaConf.register_new_resolver("per_dataset", _per_dataset, replace=True)
    OmegaConf.register_new_resolver("differs", lambda first, second: first != second, replace=True)
    callers, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None  # it may be a Hydra app too
    try:
        with hydra.initialize_config_module("mlbench.conf", version_base="1.3", job_name="mlbench"):
            yield Composer(folder)
    finally:
        GlobalHydra.instance().hydra = callers


def compose_case(arguments: list[str], config_dir: str | Path | None = None) -> tuple[Case, Path]:
    """One case and its results folder. Of several folds, it is the first."""
    with composing(config_dir) as composer:
        sweep = overrides.parse(arguments, composer.folder)
        if key := next(iter(sweep.keys() & {"experiment", "suite"}), overrides.swept_key(sweep)):
            raise UserError(f"this command takes one case, but {key}=... names several")
        composed = composer.compose(overrides.spread(sweep)[0])
    case = composed.case
    return replace(case, fold=0 if case.dataset.params.get("folds") else None), composed.results_dir


def _per_dataset(values: dict[str, Any], *, _root_: DictConfig) -> Any:
    name = _root_.hydra.runtime.choices.dataset
    if name not in values and "default" not in values:
        raise UserError(f"per_dataset has no value for {name}, and no default")
    return values[name if name in values else "default"]


def _is_per_dataset(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("${per_dataset:") and value.count("${") == 1


def _given(settings: Settings, group: str) -> Any:
    return settings[group].given if group in settings else None


def _apply(config: dict[str, Any], setting: Setting) -> None:
    if setting.prefix == "~":
        block, name = _parent(config, setting.key)
        block.pop(name, None)
    else:
        _set(config, setting.key, deepcopy(overrides.value_of(setting.value)))


def _set(config: dict[str, Any], key: str, value: Any) -> None:
    """As in Hydra, a dictionary is merged into the one that is there."""
    block, name = _parent(config, key)
    if isinstance(value, dict) and isinstance(block.get(name), dict):
        value = OmegaConf.to_container(OmegaConf.merge(block[name], value))
    block[name] = value


def _parent(block: dict[str, Any], key: str) -> tuple[dict[str, Any], str]:
    *above, name = key.split(".")
    for part in above:
        if not isinstance(block.get(part), dict):
            block[part] = {}
        block = block[part]
    return block, name


def _check_key(key: str, settings: Settings, keys: list[str], folder: Path | None) -> None:
    """Hydra's advice for a mistyped key, to add a +, would hide the slip."""
    setting, prefix = settings[key], settings[key].prefix
    group, _, rest = key.partition(".")
    if prefix == "~" and not (rest and group in ("model", "features")):
        raise UserError(f"{setting}: only a setting of the model or its features can be removed")
    if key in keys or ("+" in prefix and rest and group in ("model", "features")):
        return  # the constructor's signature will judge an added one
    if rest and group in groups.GROUPS:
        if owners := groups.owners(key, folder):
            chosen = settings.get(group, f"the default {group}")
            raise UserError(f"{chosen} has no key '{key}', which goes with {' or '.join(owners)}")
        siblings = [k for k in keys if k.startswith(f"{group}.") and k.count(".") == key.count(".")]
        siblings = [k for k in siblings if k not in (f"{group}._target_", "model.meta")]
        addable = group == "model" and not hint(rest, (k.partition(".")[2] for k in siblings))
        raise unknown("key", key, siblings, f" To pass another argument, write +{key}=..." if addable else "")
    if elsewhere := [k for k in keys if k.partition(".")[2] == key]:
        raise unknown("key", key, elsewhere)
    raise unknown(
        "key", key, [k for k in keys if k.count(".") == key.count(".")] + ["experiment", "suite"] * (not rest)
    )


def _names(base: dict[str, Any]) -> dict[str, str]:
    choices = base["hydra"]["runtime"]["choices"]
    return {group: choices[group] for group in groups.GROUPS if choices[group]}


def _leaves(block: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key with its value, those of blocks too, but for Hydra's own."""
    for key, value in block.items():
        if above or key != "hydra":
            yield f"{above}{key}", value
            if isinstance(value, dict):
                yield from _leaves(value, f"{above}{key}.")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else ""
        text = f"{error} {cause}".partition("Config search path")[0].partition("object_type=")[0]
        raise UserError(f"the config cannot be composed: {' '.join(text.split())}") from error
