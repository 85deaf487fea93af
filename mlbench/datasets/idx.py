"""Reads IDX files of bytes, the format of MNIST, gzipped or not."""

import gzip
import hashlib
import math
import struct
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from mlbench.schema import UserError

MAX_BYTES = 2**31
MAX_AXES = 4
CHUNK = 1 << 18


def read_idx(path: Path, sha256: str) -> np.ndarray:
    """The array in ``path``, whose decompressed bytes must have the checksum ``sha256``."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            header, values = _parse(file)
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path} is damaged: {error}") from None
    digest = hashlib.sha256(header)
    digest.update(values.data)
    if digest.hexdigest() != sha256:
        raise UserError(f"{path} is damaged, or is another data set's file: its checksum is wrong")
    return values


def _parse(file: BufferedIOBase) -> tuple[bytes, np.ndarray]:
    magic = file.read(4)
    if len(magic) < 4 or magic[:3] != b"\0\0\x08" or not 1 <= magic[3] <= MAX_AXES:
        raise ValueError("it does not start like an IDX file of bytes")
    sizes = file.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise ValueError("it ends inside its header")
    shape = struct.unpack(f">{magic[3]}I", sizes)
    size = math.prod(shape)
    if not 0 < size <= MAX_BYTES:
        raise ValueError(f"its header claims {size:,} bytes, where 1 to {MAX_BYTES:,} are allowed")
    values = np.empty(size, np.uint8)  # pages cost memory only once they are filled
    filled = 0
    while filled < size:
        count = file.readinto(values.data[filled : filled + CHUNK])
        if not count:
            raise ValueError(f"it ends after {filled:,} of {size:,} bytes")
        filled += count
    if file.read(1):
        raise ValueError("it is longer than its header says")
    return magic + sizes, values.reshape(shape)
