"""``mlbench report``: a results folder as tables, data or a page."""

import argparse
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
        inside = [f"try `mlbench report {runs.parent}`" for runs in sorted(store.root.glob("*/runs"))]
        raise UserError(
            f"there are no records in {store.root}: {inside[0] if inside else '`mlbench run` makes them'}"
        )
    with suppress(OSError):  # a folder that is only there to be read
        store.heal_csv(records)
    return 0


def open_store(folder: str) -> Store:
    store = Store(Path(folder).expanduser())
    if not store.root.is_dir():
        raise UserError(f"there is no results folder at {store.root}: `mlbench run` makes one")
    return store
