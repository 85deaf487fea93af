"""Finds the files of a public data set: in MLBENCH_DATA_DIR, in the cache, or on the network."""

import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from mlbench.schema import UserError

T = TypeVar("T")

TIMEOUT_SECONDS = 20


def fetch(name: str, url: str, checksums: dict[str, str], read: Callable[[Path, str], T]) -> list[T]:
    """``read(path, checksum)`` of each of the data set's files. ``read`` raises UserError for a bad copy.

    ``url`` is their folder, or a ZIP archive that holds them.
    """
    root = Path(given).expanduser() if (given := os.environ.get("MLBENCH_DATA_DIR")) else None
    contents = []
    for file, checksum in checksums.items():
        if root and (path := _users_copy(root, name, file)):
            contents.append(read(path, checksum))
            continue
        try:
            contents.append(_cached(name, url, file, checksum, read))
        except (OSError, UserError) as error:
            cause = (
                "the copy that arrived is damaged" if isinstance(error, UserError) else type(error).__name__
            )
            place = root / name if root else f"DIR/{name} and set MLBENCH_DATA_DIR=DIR"
            raise UserError(
                f"cannot download {file} ({cause}). Try again, or fetch {', '.join(checksums)} from {url} "
                f"yourself, then put {'them' if len(checksums) > 1 else 'it'} in {place}"
            ) from None
    return contents


def _users_copy(root: Path, name: str, file: str) -> Path | None:
    folders = (root / name, root / name.replace("_", "-"), root)
    paths = (folder / spelling for folder in folders for spelling in (file, file.removesuffix(".gz")))
    return next((path for path in paths if path.is_file()), None)


def _unzipped(path: Path, member: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read(member)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise UserError(f"{path} is damaged: {error}") from None


def _cached(name: str, url: str, file: str, checksum: str, read: Callable[[Path, str], T]) -> T:
    import pooch

    folder = Path(pooch.os_cache("mlbench")) / name
    path = folder / file
    if path.is_file():
        try:
            return read(path, checksum)
        except UserError:
            path.unlink(missing_ok=True)

    # Mirrors wrap the same bytes in different gzip headers, so pooch's own check of the file would not do.
    # Checking inside the downloader still keeps a bad copy out of the cache.
    def download(source: str, temporary: str, _: object) -> None:
        named = Path(temporary + path.suffix)
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)(source, str(named), None)
            if url.endswith(".zip"):
                named.write_bytes(_unzipped(named, file))
            read(named, checksum)
            named.replace(temporary)
        finally:
            named.unlink(missing_ok=True)

    pooch.get_logger().setLevel("WARNING")
    address = url if url.endswith(".zip") else f"{url.rstrip('/')}/{file}"
    pooch.retrieve(address, None, fname=file, path=folder, downloader=download)
    return read(path, checksum)
