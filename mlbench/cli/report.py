"""``mlbench report``: a results folder as tables, data or a page."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from mlbench.cli.output import write
from mlbench.report.render import FORMATS, render
from mlbench.report.terminal import print_report
from mlbench.report.verdict import saved
from mlbench.results.metrics import METRICS
from mlbench.results.rows import SORTS
from mlbench.results.store import Store
from mlbench.schema import UserError

_SUFFIXES = {
    ".md": "markdown",
    ".csv": "csv",
    ".json": "json",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
}
_NOT_WRITTEN = (".pdf", ".png", ".svg", ".jpg", ".doc", ".docx", ".xls", ".xlsx", ".parquet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Show each case's latest result."
    parser.add_argument("dir", nargs="?", default="results", metavar="DIR", help="default: results")
    parser.add_argument("--format", choices=FORMATS, help="default: as FILE's ending says, or else table")
    parser.add_argument("--sort", choices=SORTS, metavar="KEY", help=f"best first, by {', '.join(SORTS)}")
    parser.add_argument("--ranking", action="store_true", help="rank the models over all the data sets")
    add_metric(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here, not to the screen")


def add_metric(parser: argparse.ArgumentParser) -> None:
    about = f"judge by this, not by the runs' own: {', '.join(METRICS)}"
    parser.add_argument("--metric", choices=METRICS, metavar="NAME", help=about)


def main(args: argparse.Namespace) -> int:
    store = open_store(args.dir)
    output: Path | None = args.output and args.output.expanduser()
    if output and store.owns(output):
        raise UserError(f"{output} belongs to the results themselves: write the report to another file")
    if output and output.suffix.lower() in _NOT_WRITTEN:
        raise UserError(
            f"a report is not written as {output.suffix}: name a file that ends in .html, .tex, .md, .csv, "
            ".json or .txt. `mlbench plot table` draws the table as a picture"
        )
    if args.ranking and args.sort:
        print("A ranking goes by mean rank, whatever --sort says; --metric changes it.", file=sys.stderr)
    records, problems = store.read()
    if records:
        format = args.format or _SUFFIXES.get(output.suffix.lower() if output else "", "table")
        verdict = None if args.metric else saved(store, records)
        choices = args.sort, args.ranking, verdict, args.metric
        if format == "table" and not output:
            print_report(records, store, *choices)
        else:
            write(render(records, store, format, *choices), output)
    if problems:
        more = f" ({len(problems) - 1} more cannot be read either)" if len(problems) > 1 else ""
        raise UserError(f"{problems[0]}{more}" + ("; the report shows the other records" if records else ""))
    if not records:
        meant = _nearby_results(store.root)
        advice = f"try `mlbench report {meant}`" if meant else "`mlbench run` makes them"
        raise UserError(f"there are no records in {store.root}: {advice}")
    with suppress(OSError):  # a folder that is only there to be read
        store.heal_csv(records)
    return 0


def open_store(folder: str) -> Store:
    store = Store(Path(folder).expanduser())
    if not store.root.is_dir():
        meant = _nearby_results(Path(folder.removeprefix("results_dir=")))
        advice = f"name the folder alone, {meant}" if meant else "`mlbench run` makes one"
        raise UserError(f"there is no results folder at {store.root}: {advice}")
    return store


def _nearby_results(path: Path) -> Path | None:
    """The results folder that a path names, lies in, or holds one level down."""
    above = [path, *path.parents[:3]] if path.exists() else []
    below = [runs.parent for runs in sorted(path.glob("*/runs"))]
    return next((folder for folder in (*below, *above) if Store(folder).runs.is_dir()), None)
