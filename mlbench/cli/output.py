"""Writes a command's output, to standard output or to the file that ``-o`` names."""

import sys
from pathlib import Path

from mlbench import atomic


def write(content: str | bytes, path: str | Path | None) -> None:
    if path is not None:
        atomic.write(path, content)
    elif isinstance(content, str):
        sys.stdout.write(content)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
