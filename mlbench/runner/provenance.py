"""What identifies a case, and where and with what it ran."""

import ast
import hashlib
import importlib
import json
import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib

import mlbench
from mlbench.datasets.options import PATH_KEYS
from mlbench.schema import Case, Component

PACKAGE = Path(mlbench.__file__).parent
MEASURING_CODE = (
    "schema/*.py",
    "labels.py",
    "_core*.so",
    "cells/*.py",
    "datasets/**/*.py",
    "models/**/*.py",
    "pictures/*.py",
    "runner/**/*.py",
    "results/metrics.py",
    "results/scores.py",
)
LIBRARIES = ("mlbench", "numpy", "scipy", "sklearn", "pandas", "torch")
NOT_OUTSIDE = {"mlbench", "__main__", *sys.stdlib_module_names}


def identity(case: Case, source_hash: str) -> str:
    """Equal for cases that measure the same thing: settings, the data's content and the code's version."""
    settings = asdict(case)
    for key in ("timeout", "experiment", "suite", "published", "save_model", "train_accuracy"):
        del settings[key]
    del settings["meta"]["about"]
    if not case.tune:
        del settings["meta"]["grid"]
    for key in PATH_KEYS:
        settings["dataset"]["params"].pop(key, None)
    outside = outside_version(case.model, case.features, case.dataset, case.protocol)
    return _digest(json.dumps([settings, source_hash, code_version(), outside], sort_keys=True, default=str))


def targets(*parts: Component | None) -> list[str]:
    """The dotted names that building these parts imports, nested ones included."""
    named = [part for part in parts if part and not part.payload]
    return [target for part in named for target in (part.target, *_nested_targets(part.params))]


def _nested_targets(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(target := value.get("_target_"), str):
            yield target
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _nested_targets(item)


def modules(*parts: Component | None) -> set[str]:
    carried = {name for part in parts if part and part.payload for name in part.payload.modules}
    return carried | {
        target.partition(":")[0].rsplit(".", ":" not in target)[0] for target in targets(*parts)
    }


def packages(*parts: Component | None) -> list[str]:
    """The top-level packages, other than mlbench and the standard library."""
    return sorted({name.partition(".")[0] for name in modules(*parts)} - NOT_OUTSIDE)


def outside_version(*parts: Component | None) -> str | None:
    """Changes with the user's code that these parts run, or the version of a library that they name."""
    versions = [f"{name} {_package_version(name)}" for name in packages(*parts)]
    versions += [f"code {part.payload.code}" for part in parts if part and part.payload and part.payload.code]
    return ", ".join(versions) or None


@cache
def code_version() -> str:
    """The release, and a digest of the code that can change a measurement."""
    files = [file for pattern in MEASURING_CODE for file in PACKAGE.glob(pattern)]
    return f"{mlbench.__version__}+{_files_digest(files)}"


def forget_versions() -> None:
    """Before planning, as the user's code may have changed since the last sweep in this process."""
    _package_version.cache_clear()
    importlib.invalidate_caches()


@cache
def _package_version(package: str) -> str | None:
    """A library is known by its version, and the user's code by its text and that of its helper modules."""
    if not (files := _own_files(package)):
        return _installed_version(package)
    seen = {package, *NOT_OUTSIDE}
    for file in files:  # which grows
        for name in sorted(_imported_by(file) - seen):
            seen.add(name)
            files += _own_files(name)
    return _files_digest(files)


def _own_files(package: str) -> list[Path]:
    """The source of a top-level module or package, unless it is an installed library."""
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return []
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]] if spec else []
    own = [
        place for place in places if place.name and not {"site-packages", "dist-packages"} & set(place.parts)
    ]
    return [file for place in own for file in ([place] if place.is_file() else sorted(place.rglob("*.py")))]


def _imported_by(file: Path) -> set[str]:
    """The top-level names in a file's import statements, those inside functions too."""
    names = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}


@cache
def _installed_version(package: str) -> str | None:
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version("scikit-learn" if package == "sklearn" else package)
    return next(map(metadata.version, metadata.packages_distributions().get(package, [])), None)


def _files_digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def environment() -> dict[str, Any]:
    return {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "cpu": _cpu(),
        "cpus": usable_cpus(),
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version(), "mlbench": mlbench.__version__},
        "git_commit": _git_commit(),
        "code_version": code_version(),
    }


def loaded_versions(case: Case) -> dict[str, str]:
    """The versions of the libraries that this process has used."""
    names = *LIBRARIES, *packages(case.model, case.features, case.dataset, case.protocol)
    return {
        "scikit-learn" if name == "sklearn" else name: str(version)
        for name in names
        if (version := getattr(sys.modules.get(name), "__version__", None))
    }


@cache
def usable_cpus() -> int:
    return joblib.cpu_count()


@cache
def _cpu() -> str:
    if sys.platform == "darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


@cache
def _git_commit() -> str | None:
    """Only for a checkout of mlbench: an installed copy may lie inside someone else's repository."""
    if not (PACKAGE.parent / ".git").exists():
        return None
    return _output("git", "-C", str(PACKAGE), "rev-parse", "HEAD")


def _output(*command: str) -> str | None:
    with suppress(OSError):
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    return None
