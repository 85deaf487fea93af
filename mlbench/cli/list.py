"""``mlbench list``: everything that can be named on the command line."""

import argparse
import shutil
import textwrap
from pathlib import Path

import yaml

from mlbench.config import groups
from mlbench.figures.catalogue import FIGURES
from mlbench.report.text import plain
from mlbench.results.metrics import METRICS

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
    sections["Metrics (metric=NAME)"] = {name: metric.about for name, metric in METRICS.items()}
    sections["Figures (mlbench plot NAME)"] = {name: entry.about for name, entry in FIGURES.items()}
    indent = 4 + max(len(name) for entries in sections.values() for name in entries)
    width = max(shutil.get_terminal_size().columns, indent + 20)
    for number, (title, entries) in enumerate(sections.items()):
        print(f"\n{title}" if number else title)
        for name, about in entries.items():
            line = f"  {plain(name)}".ljust(indent) + plain(about)
            print(textwrap.fill(line, width, subsequent_indent=" " * indent))
    return 0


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
