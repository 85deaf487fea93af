"""``mlbench explain``: why one row got its class, or what a whole model goes by."""

import argparse
import shutil
from pathlib import Path

from mlbench.cli.output import write
from mlbench.cli.plot import sourcing
from mlbench.config.groups import add_config_dir
from mlbench.figures.catalogue import STILLS, picture_format
from mlbench.schema import UserError

EPILOG = """\
examples:
  mlbench explain --model results --rows new.csv --id 7590-VHVEG -o why.png
  mlbench explain --overall --model results --rows new.csv
  mlbench explain --index 8 model=artmap dataset=mnist -o why.png
  mlbench explain --index 0 model=tree dataset=file dataset.path=birds.csv \\
      dataset.target=species"""
CHOICES = "choose one with --index N or --id VALUE, or the whole model with --overall"
READING = ("header", "decimal", "sheet", "encoding")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Say why a row got its class, or what a model goes by overall. Name a saved model and a\n"
        "file of rows, or give the overrides of a case, which is trained first unless it is saved."
    )
    parser.epilog = EPILOG
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="as for mlbench run")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--index", type=int, metavar="N", help="the row or test sample, counted from 0")
    what.add_argument("--id", metavar="VALUE", help="the row of --rows that has this ID")
    what.add_argument("--overall", action="store_true", help="the whole model: which columns matter")
    parser.add_argument(
        "--model", type=Path, metavar="MODEL_FILE", help="or the folder of a run or of choose"
    )
    parser.add_argument("--rows", type=Path, metavar="DATA_FILE", help="as for mlbench predict")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also draw it: .png, .svg or .pdf")
    reading = parser.add_argument_group("reading --rows, as for mlbench predict")
    reading.add_argument("--header", choices=("true", "false"))
    reading.add_argument("--decimal", choices=("point", "comma"))
    reading.add_argument("--sheet", metavar="NAME")
    reading.add_argument("--encoding", metavar="NAME")
    add_config_dir(parser)


def main(args: argparse.Namespace) -> int:
    kind = args.output and picture_format(args.output, STILLS)
    _check(args)

    from mlbench.figures.explain.explained import explain_model, explain_row
    from mlbench.figures.explain.subject import from_case, from_files

    if args.model:
        reading = {name: getattr(args, name) for name in READING}
        reading["header"] = args.header and args.header == "true"
        subject = from_files(args.model.expanduser(), args.rows and args.rows.expanduser(), **reading)
    else:
        with sourcing(args.overrides, args.config_dir) as source:
            subject = from_case(source, args.index)
    width = max(40, shutil.get_terminal_size().columns)
    if args.overall:
        explained = explain_model(subject, width)
    elif args.id is not None:
        explained = explain_row(subject, subject.find(args.id), width)
    elif args.index is None and len(subject.X) > 1:
        raise UserError(f"{subject.origin} has {len(subject.X):,} rows: {CHOICES}")
    else:
        explained = explain_row(subject, args.index or 0, width)
    write(explained.text, None)
    if kind:
        from mlbench.figures.render import still

        write(still(explained.draw, kind), args.output)
    return 0


def _check(args: argparse.Namespace) -> None:
    if files := [word for word in args.overrides if "=" not in word and Path(word).exists()]:
        raise UserError(f"{files[0]} needs an option: mlbench explain --model MODEL_FILE --rows DATA_FILE")
    if not (args.rows or args.overall) and args.index is None and args.id is None:
        raise UserError(f"explain needs a row: {CHOICES}")
    if args.model and args.overrides:
        raise UserError(f"--model names a saved model, so overrides such as {args.overrides[0]} do not apply")
    if args.model and not (args.rows or args.overall):
        raise UserError("--model needs --rows DATA_FILE, the file that holds the row")
    if args.rows and args.output and args.rows.expanduser().resolve() == args.output.expanduser().resolve():
        raise UserError(f"-o {args.output} would overwrite the picture to explain; choose another name")
    for name in ("rows", "id", *READING):
        if not args.model and getattr(args, name) is not None:
            raise UserError(f"--{name} goes with --model MODEL_FILE --rows DATA_FILE")
