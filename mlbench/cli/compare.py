"""``mlbench compare``: exit 1 if the newer results are worse than the older."""

import argparse

from mlbench.cli.report import add_metric, open_store
from mlbench.report.changes import change_sections
from mlbench.report.terminal import print_sections
from mlbench.results.compare import TOLERANCE, compare
from mlbench.schema import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Exit 1 if a case stopped working, scored significantly worse, became slower or is missing."
    )
    parser.add_argument("old", metavar="OLD_DIR")
    parser.add_argument("new", metavar="NEW_DIR")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        metavar="FRACTION",
        help="by how much a time may grow: 0.2 is 20%%, inf ignores times (default: %(default)s)",
    )
    parser.add_argument("--allow-missing", action="store_true", help="pass even if an old run has no new one")
    add_metric(parser)


def main(args: argparse.Namespace) -> int:
    if not args.tolerance >= 0:
        raise UserError(f"--tolerance must be 0 or more, not {args.tolerance}")
    comparison = compare(open_store(args.old), open_store(args.new), args.tolerance, args.metric)
    print_sections(change_sections(comparison, args.allow_missing))
    missing = bool(comparison.lost) and not args.allow_missing
    return int(missing or any(change.regressed for change in comparison.changes.values()))
