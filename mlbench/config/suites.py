"""Reads ``suite=``: a folder of tables, or a YAML list of data sets, each with its own name and settings."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from mlbench.config import groups
from mlbench.config.compose import Composer
from mlbench.config.overrides import Settings, Sweep, written
from mlbench.datasets.options import PATH_KEYS
from mlbench.schema import UserError
from mlbench.spelling import hint

FOLDS = 5
HIDDEN = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")  # ~$ is Excel's lock file
# Any other file counts as a table, so that one which cannot be read fails in plain sight.
NOT_DATA = re.compile(
    r"(readme|licen[cs]e|sha\d*sums|makefile)(\..*)?|.*\.(md|rst|names|ya?ml|py|ipynb|html|pdf|png|svg|tex|log)",
    re.IGNORECASE,
)
OWN_TARGET = {".npz", ".libsvm", ".svm"}  # these formats say where their labels are
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


@dataclass
class Suite:
    name: str
    members: dict[str, Settings]
    notes: list[str] = field(default_factory=list)

    def sweeps(self, composer: Composer, asked: Sweep) -> dict[str, Sweep]:
        """For each data set. The user's ``dataset.KEY`` overrules its own, if it has the key."""
        for key in asked.keys() & {"dataset", "dataset.id", "dataset.path", "dataset.test_path"}:
            raise UserError(f"suite={self.name} names the data sets, so {key} cannot be set too")
        keys = {name: composer.keys({"dataset": own["dataset"]}) for name, own in self.members.items()}
        known = set().union(*keys.values())
        if [setting.value for setting in asked.get("protocol", [])] == ["stream"]:  # which has no folds
            asked = {"dataset.folds": [written("dataset.folds", None)]} | asked
        return {
            name: {key: [setting] for key, setting in own.items()}
            | {
                k: v
                for k, v in asked.items()
                if k in keys[name] or k not in known or not k.startswith("dataset.")
            }
            for name, own in self.members.items()
        }


def read_suite(text: str, config_dir: Path | None) -> Suite:
    named = groups.options("suite", config_dir)
    path = Path(text).expanduser()
    if text in named and not path.exists():
        path = named[text]
    if path.is_dir():
        return _from_folder(path)
    if not path.exists():
        advice = hint(text, [*named, *(other.name for other in path.parent.glob("*"))])
        raise UserError(f"suite={text} is no folder or file, and none of {', '.join(named)}.{advice}")
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(
            f"suite={text} must be a folder or a YAML list; one table is dataset=file dataset.path=FILE"
        )
    return _from_list(path)


def _from_folder(folder: Path) -> Suite:
    paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith(HIDDEN)]
    data = [
        path
        for path in paths
        if (_has_pictures(path) if path.is_dir() else not NOT_DATA.fullmatch(path.name))
    ]
    if not data:
        raise UserError(f"suite={folder} holds no tables and no folders of pictures")
    stems = Counter(map(_stem, data))
    members = {
        _stem(path) if stems[_stem(path)] == 1 else path.name: _settings({"path": path}) for path in data
    }
    others = [path.name for path in paths if path not in data]
    notes = [f"Not data, so left out of the suite: {', '.join(others)}"] if others else []
    return Suite(folder.resolve().name, members, notes)


def _has_pictures(folder: Path) -> bool:
    """In subfolders, one for each class. A results folder has its figures there."""
    return not (folder / "results.csv").exists() and any(
        file.suffix.lower() in PICTURES for file in folder.glob("*/**/*")
    )


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else Path(re.sub(r"\.(gz|bz2|xz|zip|zst)$", "", path.name)).stem


def _from_list(file: Path) -> Suite:
    try:
        entries = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not (isinstance(entries, list) and entries):
        raise UserError(
            f"{file} must be a list of data sets, each such as `- {{path: birds.csv, target: species}}`"
        )
    members = {}
    for number, entry in enumerate(entries, 1):
        options = _options(entry, file.parent)
        if not options.keys() & {"path", "id", "dataset"}:
            raise UserError(f"{file}: entry {number} needs a `path`, an OpenML `id` or a built-in `dataset`")
        name = str(options.pop("name", None) or _name(options))
        if name in members:
            raise UserError(f"{file} has two data sets named {name}: give each a `name` of its own")
        members[name] = _settings(options)
    return Suite(file.stem, members)


def _options(entry: Any, folder: Path) -> dict[str, Any]:
    """An entry may also be just a path, a built-in name or an OpenML id. Paths start at the list's folder."""
    if type(entry) is int:
        entry = {"id": entry}
    elif isinstance(entry, str):
        is_named = entry in groups.options("dataset", None) and not (folder / entry).exists()
        entry = {"dataset" if is_named else "path": entry}
    options = (
        {str(k).removeprefix("dataset."): v for k, v in entry.items()} if isinstance(entry, dict) else {}
    )
    options = {key: value for key, value in options.items() if value is not None or key == "folds"}
    return options | {
        key: folder / Path(str(options[key])).expanduser() for key in PATH_KEYS if key in options
    }


def _name(options: dict[str, Any]) -> str:
    if "path" in options:
        return _stem(options["path"])
    return f"openml_{options['id']}" if "id" in options else options["dataset"]


def _settings(options: dict[str, Any]) -> Settings:
    options, path = dict(options), options.get("path")
    kind = options.pop("dataset", "openml" if not path else "images" if path.is_dir() else "file")
    usual: dict[str, Any] = {} if "test_path" in options else {"folds": FOLDS}
    if kind == "file" and path and OWN_TARGET.isdisjoint(map(str.lower, path.suffixes)):
        usual["target"] = -1
    values = {"dataset": kind} | {f"dataset.{key}": value for key, value in (usual | options).items()}
    return {key: written(key, value) for key, value in values.items()}
