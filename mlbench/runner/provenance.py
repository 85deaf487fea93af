"""What identifies a case, and where and with what it ran."""

import hashlib
import json
import os
import platform
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mlbench
from mlbench.datasets.options import PATH_KEYS
from mlbench.schema import Case

PACKAGE = Path(mlbench.__file__).parent
MEASURING_CODE = (
    "schema/*.py",
    "labels.py",
    "_core*.so",
    "datasets/**/*.py",
    "models/**/*.py",
    "runner/**/*.py",
    "results/scores.py",
)
LIBRARIES = ("mlbench", "numpy", "scipy", "sklearn", "pandas", "torch")


def identity(case: Case, source_hash: str) -> str:
    """Equal for cases that measure the same thing: settings, the data's content and the code's version."""
    settings = asdict(case)
    for key in ("timeout", "experiment", "published", "save_model", "train_accuracy"):
        del settings[key]
    del settings["meta"]["about"]
    if not case.tune:
        del settings["meta"]["grid"]
    for key in PATH_KEYS:
        settings["dataset"]["params"].pop(key, None)
    outside = {name: _outside_version(name) for name in packages(settings) - {"mlbench"}}
    text = json.dumps([settings, source_hash, code_version(), outside], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def packages(settings: Any) -> set[str]:
    """The top-level packages that a case's targets name, nested ones included."""
    if isinstance(settings, list):
        return set().union(*map(packages, settings))
    if not isinstance(settings, dict):
        return set()
    target = settings.get("target" if "params" in settings else "_target_")
    return packages(list(settings.values())) | ({target.split(".")[0]} if isinstance(target, str) else set())


@cache
def code_version() -> str:
    """The release, and a digest of the code that can change a measurement."""
    files = [file for pattern in MEASURING_CODE for file in PACKAGE.glob(pattern)]
    return f"{mlbench.__version__}+{_digest(files)}"


def _outside_version(package: str) -> str | None:
    """An installed library is known by its version, and the user's own module or package by its text."""
    spec = find_spec(package) if package.isidentifier() and package != "__main__" else None
    if spec is None:
        return None
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]
    if {"site-packages", "dist-packages"} & set(places[0].parts):
        return _installed_version(package)
    return _digest([file for p in places for file in ([p] if p.is_file() else p.rglob("*.py"))])


@cache
def _installed_version(package: str) -> str | None:
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version("scikit-learn" if package == "sklearn" else package)
    return next(map(metadata.version, metadata.packages_distributions().get(package, [])), None)


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]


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
    modules = {name: sys.modules.get(name) for name in (*LIBRARIES, *sorted(packages(asdict(case))))}
    return {
        "scikit-learn" if name == "sklearn" else name: str(version)
        for name, module in modules.items()
        if (version := getattr(module, "__version__", None))
    }


def usable_cpus() -> int:
    """The CPUs that this process may use, by its affinity and its container's quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no cgroups, or "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cpus = min(cpus, -(-quota // period))
    return cpus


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
