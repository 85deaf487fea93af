"""Files that are replaced whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: str | Path, *, sync: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` if the block ends well. Missing folders are made.

    ``sync`` flushes it to the disk first, so that a power cut also leaves the old content or the new.
    """
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a pipe or a device; for a folder, this is the error
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    partial = target.with_name(f".mlbench-{os.urandom(6).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def write(path: str | Path, content: str | bytes, *, sync: bool = True) -> None:
    with replacing(path, sync=sync) as file:
        file.write(content.encode() if isinstance(content, str) else content)
