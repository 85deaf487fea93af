"""Fingerprints of a data set: of its source, before it is loaded, and of the rows that a case really used."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from mlbench.datasets.files import existing_file
from mlbench.datasets.options import PATH_KEYS, check_options
from mlbench.datasets.parallel import MANY_ROWS
from mlbench.schema import Component, Dataset

DIGITS = 16


def source_hash(spec: Component) -> str:
    """Covers the content of the user's files, not their names. Built-in data is fixed by its checksums."""
    check_options(spec.params)
    digest = xxh3_128(spec.target.encode())
    for key in PATH_KEYS:
        if spec.params.get(key) is not None:
            path = existing_file(spec.params[key]).resolve()
            status = path.stat()
            digest.update(_file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest.hexdigest()[:DIGITS]


@lru_cache
def _file_digest(path: Path, size: int, *times: int) -> bytes:
    """``times`` are for the cache, which lets a sweep read an unchanged file once."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).digest()


def data_hash(data: Dataset) -> str:
    """Covers every value and label of the training and test rows, in their order."""
    parts: tuple[Any, ...] = (data.X_train, data.y_train, data.X_test, data.y_test)
    pieces = []
    for part in parts:
        if not hasattr(part, "columns"):
            pieces.append(part)
        elif len(part) < MANY_ROWS:  # pandas is slow to hand out thousands of columns one by one
            pieces.append(part.select_dtypes("number").to_numpy())
            pieces += [column for _, column in part.select_dtypes(exclude="number").items()]
        else:
            pieces += [column for _, column in part.items()]
    return xxh3_128(b"".join(map(_array_digest, pieces))).hexdigest()[:DIGITS]


def _array_digest(values: Any) -> bytes:
    import numpy as np

    digest = xxh3_128()
    if values.dtype.kind == "O":  # text: hash each distinct value once
        import pandas as pd

        text = pd.Categorical(values)
        digest.update(repr(text.categories.tolist()).encode())
        values = text.codes
    array = np.ascontiguousarray(values)
    digest.update(f"{array.dtype.str}{array.shape}".encode())
    digest.update(array.data)
    return digest.digest()
