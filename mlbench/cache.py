"""A cache on disk from a digest of some content to an array that took time to compute from it."""

import fcntl
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from xxhash import xxh3_128_hexdigest

from mlbench.schema import UserError

KEYS_A_QUERY = 500


class Cache:
    """One SQLite file for each ``settings``. It is safe under kill -9, and for many processes at once."""

    def __init__(self, kind: str, settings: object) -> None:
        folder = Path(platformdirs.user_cache_dir("mlbench")) / kind
        self.path = folder / f"{xxh3_128_hexdigest(repr(settings).encode())[:16]}.sqlite"

    def _get(self, keys: Sequence[bytes], columns: str = "*") -> Iterator[Any]:
        with self._connection() as database:
            for first in range(0, len(keys), KEYS_A_QUERY):
                some = keys[first : first + KEYS_A_QUERY]
                yield from database.execute(
                    f"SELECT {columns} FROM items WHERE key IN ({','.join('?' * len(some))})", some
                )

    def rows(self, keys: Sequence[bytes], dtype: Any) -> tuple[np.ndarray, np.ndarray]:
        """The values as the rows of an array, and the seconds that each took. Every key must be there."""
        places = defaultdict(list)
        for place, key in enumerate(keys):
            places[key].append(place)
        rows, seconds = None, np.empty(len(keys))
        for key, value, taken in self._get(list(places)):
            row = np.frombuffer(value, dtype)
            rows = np.empty((len(keys), len(row)), dtype) if rows is None else rows
            here = places.pop(key)
            rows[here], seconds[here] = row, taken
        if places or rows is None:
            raise UserError(f"the cache {self.path} was emptied while it was in use: run the command again")
        return rows, seconds

    def missing(self, keys: Sequence[bytes]) -> set[bytes]:
        return set(keys).difference(key for key, *_ in self._get(keys, "key"))

    def put(self, items: Iterable[tuple[bytes, bytes, float]]) -> None:
        """Each item is a key, its value, and the seconds that computing it took."""
        with self._connection() as database, database:
            database.executemany("INSERT OR IGNORE INTO items VALUES (?, ?, ?)", items)

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Held while computing, so that a second process waits instead of repeating the work."""
        with self._errors():
            self._make_folder()
            lock = self.path.with_suffix(".lock").open("a")
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._errors():
            self._make_folder()
            with closing(sqlite3.connect(self.path, timeout=600)) as database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS items (key BLOB PRIMARY KEY, value BLOB, seconds REAL)"
                )
                yield database

    def _make_folder(self) -> None:
        """Only its owner may read it, as it holds small copies of the user's pictures."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise UserError(
                f"the cache {self.path} cannot be used: {error}. Delete it, or set XDG_CACHE_HOME to a "
                "folder with room"
            ) from error
