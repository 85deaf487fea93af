"""``mlbench choose``: compare models on a table within a time budget, and save the best."""

import argparse
import shlex
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mlbench.config.groups import add_config_dir
from mlbench.report.text import plain
from mlbench.schema import UserError

if TYPE_CHECKING:
    from mlbench.selection.request import Request

EPILOG = """\
examples:
  mlbench choose churn.csv --target Churn
  mlbench choose visits.xlsx --target outcome --budget 300 dataset.group=patient
  mlbench choose churn.csv --target Churn --metric mcc model=logistic,tree,forest
  mlbench choose photographs/"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Compare models on your data, say which to use, and save it fitted on all rows. DIR gets the "
        "records, model.mlbench, report.html and verdict.json."
    )
    parser.epilog = EPILOG
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument(
        "file", metavar="FILE", help="a table, or a folder with a folder of pictures for each class"
    )
    parser.add_argument("overrides", nargs="*", default=[], metavar="KEY=VALUE", help="as for mlbench run")
    parser.add_argument("--target", metavar="COLUMN", help="the column to predict")
    parser.add_argument("--metric", metavar="NAME", help="default: one that suits the classes")
    parser.add_argument("--budget", type=float, metavar="SECONDS", help="for the whole command (default: 60)")
    parser.add_argument("-o", "--output", metavar="DIR", help="default: results")
    add_config_dir(parser)


def main(args: argparse.Namespace) -> int:
    from mlbench.cli.run import terminate_as_interrupt
    from mlbench.runner.supervisor import Supervisor

    if args.target is None and (words := [word for word in args.overrides if not set(word) & set("=~")]):
        raise UserError(f"name the column to predict with --target: --target {shlex.quote(words[0])}")
    start = time.monotonic()
    with (
        terminate_as_interrupt(),
        TemporaryDirectory(prefix="mlbench-") as scratch,
        Supervisor() as supervisor,
    ):
        from mlbench.cli.display import Display
        from mlbench.report.terminal import print_report
        from mlbench.results.store import Store
        from mlbench.runner.job import MODEL_FILE
        from mlbench.selection.publish import REPORT_FILE
        from mlbench.selection.search import search

        request = _request(args, start)
        with Display() as display:
            display.stage("choosing", None)
            answer = search(request, supervisor, Store(scratch), display.say)
    print_report(answer.records, answer.store, answer.verdict.metric, verdict=answer.verdict)
    sys.stdout.flush()
    folder = Path(request.jobs[0].config["results_dir"])
    lines = [f"Report: {folder / REPORT_FILE}"]
    if answer.not_saved:
        lines.append(f"The model was not saved: {answer.not_saved}")
    else:
        lines.append(f"Model: {folder / MODEL_FILE}")
        lines.append(f"To use it: mlbench predict {shlex.quote(str(folder / MODEL_FILE))} NEW_DATA")
    print(*map(plain, lines), sep="\n", file=sys.stderr)
    return int(bool(answer.not_saved))


def _request(args: argparse.Namespace, start: float) -> "Request":
    from mlbench.config import overrides
    from mlbench.config.compose import composing
    from mlbench.selection.request import default_features, request_for

    kind = "images" if Path(args.file).expanduser().is_dir() else "file"
    values = {"dataset": kind, "dataset.path": args.file, "metric": args.metric, "results_dir": args.output}
    values |= default_features(args.file)
    with composing(args.config_dir) as composer:
        sweep = {key: [overrides.written(key, value)] for key, value in values.items() if value is not None}
        target = [] if args.target is None else [f"dataset.target={args.target}"]
        sweep |= overrides.parse([*target, *args.overrides], composer.folder)
        return request_for(composer, sweep, args.budget, start)
