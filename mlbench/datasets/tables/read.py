"""Any supported file -> a Table without empty rows."""

import lzma
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineError

from mlbench.cells.table import Options, Table, column_names, plain_table, tidy
from mlbench.cells.wording import counted
from mlbench.datasets.files import check_size, existing_file
from mlbench.datasets.tables.arrays import read_arrays
from mlbench.datasets.tables.text import read_text
from mlbench.datasets.tables.workbook import read_workbook
from mlbench.schema import UserError

UNSUPPORTED = (".npy", ".json", ".jsonl", ".pkl", ".feather", ".h5")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DAMAGE = (
    *(ValueError, OSError, EOFError, NotImplementedError, RuntimeError, SyntaxError, TokenError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException, CalamineError),
)


def read_tables(name: object, options: Options) -> list[Table]:
    """The file's table, and after it the test rows if the file marks some."""
    path = existing_file(name)
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED:
        raise UserError(
            f"{path.name}: {suffix} files are not read; save it as CSV, TSV, Parquet, xlsx or NPZ"
        )
    try:
        if suffix == ".npz":
            tables = read_arrays(path)
        elif suffix in (".parquet", ".pq"):
            tables = [_read_parquet(path)]
        else:
            tables = [(read_workbook if suffix in WORKBOOKS else read_text)(path, options)]
    except UserError:
        raise
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # from calamine's Rust, and not importable
        if not (is_panic or isinstance(error, DAMAGE)):
            raise
        raise UserError(f"{path} cannot be read as a {suffix or 'text'} file: {error}") from None
    return [clean(table) for table in tables]


def read_table(name: object, options: Options) -> Table:
    first, *others = read_tables(name, options)
    if others:
        raise UserError(f"{first.path.name} holds both training and test arrays; save only the rows wanted")
    return first


def _read_parquet(path: Path) -> Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    table.validate(full=True)
    columns = dict(zip(column_names(table.column_names, table.num_columns), table.columns, strict=True))
    about = table.schema.pandas_metadata or {}
    names = dict(zip(table.column_names, columns, strict=True))
    kinds = {column.get("field_name"): column.get("pandas_type") for column in about.get("columns", ())}
    coded = [name for name in names if kinds.get(name) == "categorical"]
    index = [name for name in about.get("index_columns", ()) if isinstance(name, str)]
    categorical, index = ([names[name] for name in fields if name in names] for fields in (coded, index))
    return plain_table(path, columns, categorical=categorical, index=index)


def is_sheet(table: Table) -> bool:
    """Whether people may have laid it out, with empty rows or totals, as they cannot a Parquet file."""
    return bool(table.separator) or table.path.suffix.lower() in WORKBOOKS


def clean(table: Table) -> Table:
    if is_sheet(table):
        filled = table.filled() > 0
        if not filled.all() and (gaps := int((~np.trim_zeros(filled)).sum())):
            table.notes.append(f"Skipped {counted(gaps, 'empty row')} inside the table")
        table = table.only(filled)
        table = table.only(~_repeated_headers(table))
    if not len(table) or (table.block is not None and not table.block.size):
        raise UserError(f"{table.path} has no rows of data")
    return replace(table, positions=None)


def _repeated_headers(table: Table) -> np.ndarray:
    """Rows that repeat the header, as where files were joined."""
    repeats = np.full(len(table), table.has_header and len(table.columns) > 1)
    if any(cells.type != pa.string() for cells in table.columns.values()):
        return np.zeros(len(table), bool)
    for name, cells in list(table.columns.items())[-3:]:
        if repeats.any():
            repeats &= pc.equal(pc.utf8_trim_whitespace(cells), tidy(name)).fill_null(False).to_numpy()
    if repeats.any():
        table.notes.append(f"Skipped {counted(int(repeats.sum()), 'repeat')} of the header")
    return repeats
