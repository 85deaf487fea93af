"""``mlbench list``: everything that can be named on the command line."""

import argparse
import ast
import shutil
import textwrap
from importlib.resources import files
from pathlib import Path

import yaml

from mlbench.config import groups
from mlbench.figures.catalogue import FIGURES
from mlbench.report.text import plain

TITLES = {
    "model": "Models",
    "dataset": "Datasets",
    "features": "Features",
    "protocol": "Protocols",
    "hardware": "Hardware",
    "experiment": "Experiments",
    "suite": "Suites",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "List what can be named on the command line."
    groups.add_config_dir(parser)


def main(args: argparse.Namespace) -> int:
    folder = groups.user_folder(args.config_dir)
    sections = {
        f"{title} ({group}=NAME)": {
            name: _about(group, file) for name, file in groups.options(group, folder).items()
        }
        for group, title in TITLES.items()
    }
    sections["Metrics (metric=NAME)"] = _metrics()
    sections["Figures (mlbench plot NAME)"] = {name: entry.about for name, entry in FIGURES.items()}
    indent = 4 + max(len(name) for entries in sections.values() for name in entries)
    width = max(shutil.get_terminal_size().columns, indent + 20)
    for number, (title, entries) in enumerate(sections.items()):
        print(f"\n{title}" if number else title)
        for name, about in entries.items():
            line = f"  {plain(name)}".ljust(indent) + plain(about)
            print(textwrap.fill(line, width, subsequent_indent=" " * indent))
    return 0


def _metrics() -> dict[str, str]:
    """Read from their source, since importing it would load NumPy."""
    source = ast.parse((files("mlbench") / "results" / "metrics.py").read_bytes())
    functions = [node for node in source.body if isinstance(node, ast.FunctionDef)]
    return {
        function.name: " ".join((ast.get_docstring(function) or "").split())
        for function in functions
        if any(ast.unparse(decorator).startswith("metric(") for decorator in function.decorator_list)
    }


def _about(group: str, file: Path) -> str:
    """The file's ``meta.about``, or else its opening comment."""
    if groups.clashes(group, file):
        return "(yours has a built-in's name: rename it)"
    try:
        text = file.read_text(encoding="utf-8-sig")
        content = yaml.safe_load(text) if group == "model" else None
    except (UnicodeError, yaml.YAMLError):
        return "(not valid YAML)"
    match content:
        case {"meta": {"about": str(about)}}:
            return about
    return text.partition("\n")[0].lstrip("# ") if text.startswith("#") else ""
