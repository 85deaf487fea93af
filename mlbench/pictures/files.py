"""Finds the pictures in a folder, and fingerprints them. It needs no numerical library."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from xxhash import xxh3_128

from mlbench.schema import UserError

ENDINGS = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".gif",
        ".bmp",
        ".tif",
        ".tiff",
        ".webp",
        ".avif",
        ".ppm",
        ".pgm",
    }
)
SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "__pycache__"})
MAX_PICTURES = 2_000_000
MAX_FILE_BYTES = 2**30

_recent: dict[Path, tuple[float, bytes]] = {}


def existing_folder(name: object) -> Path:
    folder = Path(str(name)).expanduser()
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder" if folder.exists() else f"there is no folder {folder}")
    return folder


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """In order of name, without what an operating system leaves behind."""
    with os.scandir(folder) as found:
        kept = [
            each for each in found if not each.name.startswith(".") and each.name.lower() not in SYSTEM_NAMES
        ]
    return sorted(kept, key=lambda each: each.name)


def files_under(folder: str | Path, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """At any depth. A link back to a folder ``above`` is not followed."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in entries(folder):
        if entry.is_dir():
            yield from files_under(entry.path, above | {real})
        elif entry.is_file() or entry.is_symlink():
            yield entry.path


def is_picture(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in ENDINGS  # noqa: PTH122  (a Path for each of thousands is slow)


def pictures_under(folder: str | Path) -> list[str]:
    found = []
    for path in filter(is_picture, files_under(folder)):
        found.append(path)
        if len(found) > MAX_PICTURES:
            raise UserError(f"{folder} has more than {MAX_PICTURES:,} pictures, which is the limit")
    return found


def file_digest(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
                raise UserError(f"{path} has {size / 2**30:,.1f} GiB; the limit for a picture is 1 GiB")
            return xxh3_128(file.read()).digest()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None


def folder_digest(name: object) -> bytes:
    """Covers each picture's content and its place in the folder.

    It is trusted for ten times as long as it took, so that planning many cases reads the folder once. The
    process that reads the pictures computes it anew, and refuses a folder that has changed.
    """
    folder, start = existing_folder(name).resolve(), time.monotonic()
    if start > _recent.get(folder, (0.0,))[0]:
        digest = xxh3_128()
        for path in pictures_under(folder):
            digest.update(os.fsencode(path.removeprefix(str(folder))) + file_digest(path))
        end = time.monotonic()
        _recent[folder] = end + 10 * (end - start), digest.digest()
    return _recent[folder][1]
