"""``mlbench predict``: labels the rows of a file with a saved model."""

import argparse
import re
import sys
from collections import UserString
from pathlib import Path

from mlbench.cli.output import write
from mlbench.report.text import plain
from mlbench.results.spreadsheet import to_csv
from mlbench.schema import UserError

ABOUT = """Label new rows with a model saved by save_model=true. The output is CSV with a row for each row of
DATA_FILE, in order: the columns that the model does not use, such as an ID, and then 'predicted'."""
SIGNED = re.compile(r"[-+][0-9.,]*([eE][-+]?[0-9]+)?")
BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".npz", ".mlbench")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = ABOUT
    parser.add_argument("model", metavar="MODEL_FILE", help="a run's model.mlbench, or the run's folder")
    parser.add_argument("data", metavar="DATA_FILE", help="CSV, TSV, Parquet, xlsx or NPZ")
    parser.add_argument(
        "-o", dest="output", metavar="FILE", help="write the CSV here, not to standard output"
    )
    parser.add_argument("--header", choices=("true", "false"), help="whether the first row names the columns")
    parser.add_argument("--decimal", choices=("point", "comma"), help="settles a number such as 1,234")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    parser.add_argument("--encoding", metavar="NAME", help="of a text file that is not UTF-8")


def main(arguments: argparse.Namespace) -> int:
    model, data = Path(arguments.model).expanduser(), Path(arguments.data).expanduser()
    model = model / "model.mlbench" if model.is_dir() else model
    if arguments.output:
        _check_output(Path(arguments.output).expanduser(), model, data)

    from mlbench.datasets.tables.new_rows import read_new_rows
    from mlbench.datasets.tables.table import Options, column_names
    from mlbench.results.model_file import load_model

    pipeline, _ = load_model(model)
    prepare = pipeline[0]
    texts = (prepare.columns_[i] for i in prepare.text_columns_)
    header = arguments.header and arguments.header == "true"
    options = Options((), header, arguments.decimal, arguments.sheet, arguments.encoding, prefix="--")
    categories = dict(zip(texts, prepare.categories_, strict=True))
    rows = read_new_rows(data, prepare.columns_, categories, prepare.layout_, options)
    try:
        predicted = pipeline.predict(rows.X)
    except (ValueError, IndexError) as error:
        raise UserError(
            f"the model cannot take the rows of {data.name}: {str(error).splitlines()[0]}"
        ) from None
    columns = (map(_exempt, cells) for cells in (*rows.others.values(), predicted.tolist()))
    names = column_names([*rows.others, "predicted"], len(rows.others) + 1)
    write(to_csv([names]) + to_csv(zip(*columns, strict=True)), arguments.output)
    for note in rows.notes:
        print(plain(note), file=sys.stderr)
    return 0


def _exempt(cell: object) -> object:
    """``to_csv`` guards text that starts like a formula. A signed number, or the label + or -, is none."""
    return UserString(cell) if isinstance(cell, str) and SIGNED.fullmatch(cell) else cell


def _check_output(output: Path, *inputs: Path) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise UserError(f"-o {output} would overwrite an input; choose another name")
    if output.suffix.lower() in BINARY_SUFFIXES:
        raise UserError(f"-o {output}: the output is CSV, so give it a name that ends in .csv")
