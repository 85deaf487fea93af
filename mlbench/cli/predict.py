"""``mlbench predict``: labels the rows of a file with a saved model."""

import argparse
import sys
from pathlib import Path

from mlbench.cli.output import write
from mlbench.report.text import plain
from mlbench.results.model_file import locate
from mlbench.schema import UserError

ABOUT = """Label new rows with a saved model. The output is CSV with a row for each row of
DATA_FILE, in order: the columns that the model does not use, such as an ID, and then 'predicted'."""
OPTIONS = ("probabilities", "threshold", "learn", "target", "decimal", "sheet", "encoding")
BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".npz", ".mlbench")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = ABOUT
    parser.add_argument(
        "model", metavar="MODEL_FILE", help="a model.mlbench, or the folder of a run or of choose"
    )
    parser.add_argument("data", metavar="DATA_FILE", help="a table or NPZ, or a picture or a folder of them")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the CSV here, not to standard output")
    parser.add_argument("--probabilities", action="store_true", help="add a column p_<class> for each class")
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="of two classes, predict the positive one from this probability up",
    )
    parser.add_argument(
        "--learn", action="store_true", help="then learn the rows that have labels, and update MODEL_FILE"
    )
    parser.add_argument(
        "--target", metavar="COLUMN", help="for --learn, if the labels are not named as in training"
    )
    parser.add_argument("--header", choices=("true", "false"), help="whether the first row names the columns")
    parser.add_argument("--decimal", choices=("point", "comma"), help="settles a number such as 1,234")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    parser.add_argument("--encoding", metavar="NAME", help="of a text file that is not UTF-8")


def main(arguments: argparse.Namespace) -> int:
    if arguments.data.endswith(".mlbench"):
        raise UserError("the model comes first: mlbench predict MODEL_FILE DATA_FILE")
    model, data = locate(arguments.model), Path(arguments.data).expanduser()
    if arguments.output:
        _check_output(Path(arguments.output).expanduser(), model, data)
    if arguments.threshold is not None and not 0 <= arguments.threshold <= 1:
        raise UserError(f"--threshold must be a probability from 0 to 1, not {arguments.threshold:g}")
    if arguments.target and not arguments.learn:
        raise UserError("--target names the labels for --learn, and does nothing without it")

    from mlbench.results.model_file.predict import predict_file

    def emit(text: str) -> None:
        write(text, arguments.output)
        sys.stdout.flush()  # a full disk or a closed pipe must show before the model is updated

    header = arguments.header and arguments.header == "true"
    options = {name: getattr(arguments, name) for name in OPTIONS}
    for note in predict_file(model, data, emit, header=header, **options):
        print(plain(note), file=sys.stderr)
    return 0


def _check_output(output: Path, *inputs: Path) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise UserError(f"-o {output} would overwrite an input; choose another name")
    if output.suffix.lower() in BINARY_SUFFIXES:
        raise UserError(f"-o {output}: the output is CSV, so give it a name that ends in .csv")
