"""Opens a text file, compressed or not, and hands it to the reader of its format."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from mlbench.cells.table import Options, Table
from mlbench.cells.wording import listing
from mlbench.datasets.files import MAX_FILE_BYTES
from mlbench.datasets.tables.delimited import in_arrow, read_delimited
from mlbench.datasets.tables.text_formats import ARFF, LIBSVM, read_arff, read_libsvm
from mlbench.schema import UserError

HEAD_BYTES = 1 << 20
BINARY = re.compile(rb"(?!\xff\xfe|\xfe\xff).*?[\x01-\x08\x0e-\x19]", re.DOTALL)  # UTF-16 aside


def read_text(path: Path, options: Options) -> Table:
    data = _bytes(path)
    try:
        if options.encoding is not None:
            data = in_arrow(str(data, str(options.encoding)).encode())
        head = data[:HEAD_BYTES].to_pybytes()
        if ARFF.match(head):
            return read_arff(path, data.to_pybytes())
        if LIBSVM.match(head):
            return read_libsvm(path, data.to_pybytes(), options)
        return read_delimited(path, data, options)
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise UserError(f"{options.prefix}encoding={options.encoding} is not a known encoding") from None
    except UnicodeError:
        if BINARY.match(data[:4096].to_pybytes()):
            raise UserError(f"{path} is a binary file, of no format that is read; save it as CSV") from None
        raise UserError(
            f"{path} is not {options.encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its encoding, "
            f"such as {options.prefix}encoding=cp1252 or {options.prefix}encoding=utf-16"
        ) from None


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise UserError(
                f"{path.name} should hold one file, but has {listing(names) or 'none'}: unpack it"
            )
        return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def _bytes(path: Path) -> pa.Buffer:
    if (opener := OPENERS.get(path.suffix.lower())) is None:
        with pa.memory_map(str(path)) as file:
            return file.read_buffer()
    stream = pa.BufferOutputStream()
    with opener(path) as file:
        while piece := file.read(HEAD_BYTES):
            stream.write(piece)
            if stream.tell() > MAX_FILE_BYTES:
                raise UserError(f"{path} unpacks to over {MAX_FILE_BYTES // 2**30} GiB, which is the limit")
    return stream.getvalue()
