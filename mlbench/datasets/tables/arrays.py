"""Reads NumPy's NPZ: one array of samples with 1-D arrays beside it, or just a 1-D array for each column."""

import math
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from mlbench.cells.table import Table, plain_table
from mlbench.cells.wording import listing
from mlbench.datasets.files import MAX_FILE_BYTES, check_size
from mlbench.schema import UserError

PART = re.compile(r"^(train|test)_|_(train|test)$", re.IGNORECASE)
MAX_CHANNELS = 4


def read_arrays(path: Path) -> list[Table]:
    """One table, or training and test tables if the arrays are named like ``x_train`` and ``x_test``."""
    parts: dict[str, dict[str, np.ndarray]] = {"train": {}, "test": {}}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise UserError(f"{path} unpacks to over {MAX_FILE_BYTES // 2**30} GiB, which is the limit")
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            part = (marked[1] or marked[2]).lower() if (marked := PART.search(name)) else "train"
            if PART.sub("", name) in parts[part]:
                raise UserError(f"{path.name} has both {name} and {PART.sub('', name)}: keep one of them")
            parts[part][PART.sub("", name)] = _read(path, archive, member)
    return [_table(path, arrays) for arrays in parts.values() if arrays] or [Table(path, {})]


def _read(path: Path, archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = header(file)
        if dtype.kind not in "biufUS":
            raise UserError(
                f"{member} in {path.name} holds {dtype} values. Only numbers and text are read, never "
                "pickled objects: save it with .astype(float) or .astype(str)"
            )
        check_size(path, shape[0] if shape else 1, math.prod(shape[1:]))
        if math.prod(shape) * dtype.itemsize > archive.getinfo(member).file_size:
            raise ValueError(f"{member} is shorter than its header says")
        file.seek(0)
        array = np.lib.format.read_array(file, allow_pickle=False)
    return array.astype(str if dtype.kind == "S" else dtype.newbyteorder("="), copy=False)


def _table(path: Path, arrays: dict[str, np.ndarray]) -> Table:
    blocks = [name for name, array in arrays.items() if array.ndim > 1]
    if len(blocks) > 1:  # labels are often saved as a column vector
        blocks = [name for name in blocks if arrays[name].shape[1:] != (1,)] or blocks[:1]
    if len(blocks) > 1:
        raise UserError(f"{path.name} has several arrays of samples ({listing(blocks)}); labels must be 1-D")
    block = arrays.pop(blocks[0]) if blocks else None
    if block is not None and block.dtype.kind == "U":
        raise UserError(f"{blocks[0]} in {path.name} holds text; save its columns as 1-D arrays, or use CSV")
    if block is not None and block.ndim == 4 and block.shape[1] <= MAX_CHANNELS < block.shape[3]:
        block = np.moveaxis(block, 1, 3)  # channels first, as torch has them
    rows = len(block) if block is not None else max((array.size for array in arrays.values()), default=0)
    columns = {name: array.ravel() for name, array in arrays.items() if array.ndim and array.size == rows}
    others = [f"{name} {array.shape}" for name, array in arrays.items() if name not in columns]
    if others and (block is None or not columns):
        raise UserError(f"the arrays of {path.name} should have {rows:,} rows each, unlike {listing(others)}")
    notes = [f"Left out, as they do not have one value a row: {listing(others)}"] if others else []
    cells = {name: pa.chunked_array([pa.array(array, from_pandas=True)]) for name, array in columns.items()}
    return replace(plain_table(path, cells, block=block), notes=notes)
