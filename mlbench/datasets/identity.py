"""Fingerprints of a data set: of its source, before it is loaded, and of the rows that a case really used."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from mlbench.cells.parallel import MANY_ROWS
from mlbench.datasets.files import existing_file
from mlbench.datasets.options import PATH_KEYS, check_options
from mlbench.schema import Component, Dataset

DIGITS = 16


def source_hash(spec: Component) -> str:
    """Covers the content of the user's files, not their names. Built-in data is fixed by its checksums."""
    check_options(spec)
    digest = xxh3_128(spec.target.encode())
    if spec.payload is not None:
        digest.update(spec.payload.digest.encode())
    for key in PATH_KEYS:
        if spec.params.get(key) is not None and spec.target.endswith(".read_images"):
            from mlbench.pictures.files import folder_digest

            digest.update(folder_digest(Path(str(spec.params[key])).expanduser()))
        elif spec.params.get(key) is not None:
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
    digest = xxh3_128()
    for part in (data.X_train, data.y_train, data.X_test, data.y_test):
        for values in _columns(part) if hasattr(part, "columns") else [part]:
            digest.update(_array_digest(values))
    return digest.hexdigest()[:DIGITS]


def _columns(frame: Any) -> list[Any]:
    frame = type(frame)(frame, copy=False)  # without attrs, which pandas would copy for each column
    if len(frame) >= MANY_ROWS:
        return [column for _, column in frame.items()]
    # pandas is slow to hand out thousands of columns one by one
    is_text = [kind.kind == "O" for kind in frame.dtypes]
    if not any(is_text):
        return [frame.to_numpy()]
    numbers = frame.take([i for i, text in enumerate(is_text) if not text], axis=1)
    return [numbers.to_numpy(), *(frame[name] for name in frame.columns[is_text])]


def _array_digest(values: Any) -> bytes:
    import numpy as np

    digest = xxh3_128()
    if values.dtype.kind == "O":  # text: hash each distinct value once
        import pandas as pd

        text = values.array if values.dtype == "category" else pd.Categorical(values)
        digest.update(repr(text.categories.tolist()).encode())
        values = text.codes
    array = np.ascontiguousarray(values)
    digest.update(f"{array.dtype.str}{array.shape}".encode())
    digest.update(array.data)
    return digest.digest()
