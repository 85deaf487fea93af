"""The config groups and their files, built-in and the user's. Needs no Hydra, so that listing is quick."""

import argparse
from importlib.resources import files
from os import PathLike
from pathlib import Path

from mlbench.schema import UserError
from mlbench.spelling import unknown

BUILT_IN = Path(str(files("mlbench.conf")))
GROUPS = ("model", "dataset", "features", "protocol", "hardware", "experiment")


def add_config_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config-dir", "-cd", metavar="DIR", help="a folder of your own configs, such as DIR/model/knn.yaml"
    )


def user_folder(config_dir: str | PathLike[str] | None) -> Path | None:
    if config_dir is None:
        return None
    folder = Path(config_dir).expanduser().resolve()
    if not any((folder / group).is_dir() for group in (*GROUPS, "suite")):
        problem = "has no subfolder such as model/ or dataset/" if folder.is_dir() else "is not a folder"
        raise UserError(f"--config-dir {config_dir} {problem}; a model goes in DIR/model/NAME.yaml")
    return folder


def options(group: str, folder: Path | None) -> dict[str, Path]:
    """Each name's file, built-in ones first."""
    roots = [BUILT_IN, folder] if folder else [BUILT_IN]
    return {file.stem: file for root in roots for file in sorted((root / group).glob("*.yaml"))}


def owners(key: str, folder: Path | None) -> list[str]:
    """The choices whose files set a key, such as ``dataset=file`` for ``dataset.path``."""
    group, _, rest = key.partition(".")
    line = f"\n{rest}:".encode()
    return [f"{group}={name}" for name, file in options(group, folder).items() if line in file.read_bytes()]


def clashes(group: str, file: Path) -> bool:
    """Whether this is a user's file that Hydra would pass over for the built-in of the same name."""
    built_in = BUILT_IN / group / file.name
    return built_in.exists() and not built_in.samefile(file)


def check_choice(group: str, name: str, folder: Path | None) -> None:
    known = options(group, folder)
    if name not in known:
        misnamed = folder and (folder / group / f"{name}.yml").exists()
        raise unknown(group, name, known, f" Rename {name}.yml to {name}.yaml." if misnamed else "")
    if clashes(group, known[name]):
        raise UserError(
            f"{known[name]} has the name of a built-in {group}, and their records could not be told apart: "
            f"rename it, say to my_{name}.yaml"
        )
