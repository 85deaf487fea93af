"""What is checked of a user's file before it is opened, and the size limits."""

from pathlib import Path

from mlbench.schema import UserError

MAX_FILE_BYTES = 8 * 2**30
MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 100_000


def existing_file(name: object) -> Path:
    path = Path(str(name)).expanduser()
    if not path.is_file():
        raise UserError(f"{path} is not a regular file" if path.exists() else f"there is no file {path}")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise UserError(f"{path} has {size / 2**30:,.1f} GiB; the limit is {MAX_FILE_BYTES // 2**30} GiB")
    if size == 0:
        raise UserError(f"{path} is empty")
    return path


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise UserError(
            f"{path} is too large, with {rows:,} rows of {columns:,} columns; "
            f"the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )
