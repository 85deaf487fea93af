"""Writes a command's output, to standard output or to the file that ``-o`` names."""

import os
import shutil
import sys
from pathlib import Path


def write(content: str | bytes, path: str | Path | None) -> None:
    """A file is replaced whole or not at all, and missing folders on its way are made."""
    if path is None:
        if isinstance(content, str):
            sys.stdout.write(content)
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(content)
        return
    data = content.encode() if isinstance(content, str) else content
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a pipe or a device; for a folder, this is the error
        target.write_bytes(data)
        return
    target = target.resolve()
    partial = target.with_name(f".mlbench-{os.urandom(6).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
