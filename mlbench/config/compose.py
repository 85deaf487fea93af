"""Composes one case from the config groups and its overrides, through Hydra."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mlbench.config import groups, overrides
from mlbench.config.overrides import Setting, Settings
from mlbench.config.settings import to_case
from mlbench.schema import Case, UserError
from mlbench.spelling import hint, unknown


@dataclass(frozen=True)
class Composed:
    """``config`` is the resolved config, and ``typed`` names the model's settings that were overridden."""

    case: Case
    config: dict[str, Any]
    typed: tuple[str, ...]

    @property
    def results_dir(self) -> Path:
        return Path(self.config["results_dir"]).expanduser()


class Composer:
    """Use it through ``composing``."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._bases: dict[tuple[str, ...], dict[str, Any]] = {}

    def hydra_config(self, arguments: list[str]) -> DictConfig:
        own = [f"hydra.searchpath=[{overrides.quoted(f'file://{self.folder}')}]"] if self.folder else []
        with _plain_errors():
            return hydra.compose("config", own + arguments, return_hydra_config=True)

    def base(self, settings: Settings) -> dict[str, Any]:
        """The unresolved config that the settings' choices of groups give, before any value is set."""
        choices = {group: settings[group].value for group in groups.GROUPS if group in settings}
        arguments = tuple(f"{group}={name}" for group, name in choices.items())
        if arguments not in self._bases:
            for group, name in choices.items():
                groups.check_choice(group, str(name).strip("'\""), self.folder)
            config = self.hydra_config(list(arguments))
            for group, name in _names(config).items():  # the defaults may clash too
                groups.check_choice(group, name, self.folder)
            self._bases[arguments] = _plain(config, resolve=False)
        return self._bases[arguments]

    def with_features(self, settings: Settings) -> Settings:
        """Add the features that the model asks for, unless some were chosen."""
        match self.base(settings)["model"]:
            case {"meta": {"features": str(name)}} if "features" not in settings:
                return settings | {"features": Setting("features", name)}
        return settings

    def keys(self, settings: Settings) -> list[str]:
        return list(_dotted(self.base(self.with_features(settings))))

    def compose(self, settings: Settings) -> Composed:
        settings = self.with_features(settings)
        keys = self.keys(settings)
        config = self.hydra_config([_checked(key, settings, keys, self.folder) for key in settings])
        with _plain_errors():
            resolved = _plain(config, resolve=True)
        for group in groups.GROUPS[:-1]:
            if not isinstance(resolved.get(group), dict):
                raise UserError(f"the {group} config must be a block of keys")
        typed = tuple(k.removeprefix("model.") for k in settings if k.startswith(("model.", "features.")))
        names = _names(config)
        # Records are told apart by this name and their threads, so it must carry any other change.
        usual, chosen = self.base(settings)["hardware"], resolved["hardware"]
        for key in ("simd", "device"):
            if chosen.get(key) != usual.get(key):
                names["hardware"] += f" {key}={chosen.get(key)}"
        return Composed(to_case(resolved, names, typed), resolved, typed)


@contextmanager
def composing(config_dir: str | Path | None) -> Iterator[Composer]:
    folder = groups.user_folder(config_dir)
    if folder:  # where a _target_ of the user's may lie; last, so that it shadows nothing
        sys.path += [entry for entry in (str(folder), str(Path.cwd())) if entry not in sys.path]
    OmegaConf.register_new_resolver("per_dataset", _per_dataset, replace=True)
    OmegaConf.register_new_resolver("differs", lambda first, second: first != second, replace=True)
    with hydra.initialize_config_module("mlbench.conf", version_base="1.3", job_name="mlbench"):
        yield Composer(folder)


def compose_case(arguments: list[str], config_dir: str | Path | None = None) -> tuple[Case, Path]:
    """One case and its results folder. Of several folds, it is the first."""
    with composing(config_dir) as composer:
        sweep = overrides.parse(arguments, composer.folder)
        if key := "experiment" if "experiment" in sweep else overrides.swept_key(sweep):
            raise UserError(f"this command takes one case, but {key}=... names several")
        composed = composer.compose(overrides.spread(sweep)[0])
    case = composed.case
    return replace(case, fold=0 if case.dataset.params.get("folds") else None), composed.results_dir


def _per_dataset(values: dict[str, Any], *, _root_: DictConfig) -> Any:
    name = _root_.hydra.runtime.choices.dataset
    if name not in values and "default" not in values:
        raise UserError(f"per_dataset has no value for {name}, and no default")
    return values[name if name in values else "default"]


def _checked(key: str, settings: Settings, keys: list[str], folder: Path | None) -> str:
    """The setting as Hydra takes it. Hydra's advice for a mistyped key, to add a +, would hide the slip."""
    setting, prefix = settings[key], settings[key].prefix
    group, _, rest = key.partition(".")
    if prefix == "~" and not (rest and group in ("model", "features")):
        raise UserError(f"{setting}: only a setting of the model or its features can be removed")
    if key in keys:
        return str(setting if prefix == "~" else replace(setting, prefix=""))
    if "+" in prefix and rest and group in ("model", "features"):
        return str(setting)  # the constructor's signature will judge it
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
        "key", key, [k for k in keys if k.count(".") == key.count(".")] + ["experiment"] * (not rest)
    )


def _names(config: DictConfig) -> dict[str, str]:
    choices = config.hydra.runtime.choices
    return {group: choices[group] for group in groups.GROUPS if choices[group]}


def _plain(config: DictConfig, *, resolve: bool) -> dict[str, Any]:
    """The config without Hydra's own part, in plain containers."""
    values = {str(key): config[key] for key in config if key != "hydra"}
    return {
        key: OmegaConf.to_container(value, resolve=resolve, throw_on_missing=resolve)
        if OmegaConf.is_config(value)
        else value
        for key, value in values.items()
    }


def _dotted(block: dict[str, Any], above: str = "") -> Iterator[str]:
    for key, value in block.items():
        yield f"{above}{key}"
        if isinstance(value, dict):
            yield from _dotted(value, f"{above}{key}.")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else ""
        text = f"{error} {cause}".partition("Config search path")[0].partition("object_type=")[0]
        raise UserError(f"the config cannot be composed: {' '.join(text.split())}") from error
