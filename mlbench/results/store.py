"""A results folder: ``runs/<id>/`` for each case, and ``results.csv`` derived from them.

A case exists once its ``result.json`` does. That file is written last and renamed into place, so a crash
leaves either a whole record or a folder that readers ignore.
"""

import fcntl
import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from mlbench import atomic
from mlbench.results import predictions as predictions_file
from mlbench.results import probabilities as probabilities_file
from mlbench.results import record as record_file
from mlbench.results.cases import latest
from mlbench.results.encoding import encode, position
from mlbench.results.metrics import Metric
from mlbench.results.migration import upgrade_model
from mlbench.results.spreadsheet import COLUMNS, FORMAT_1_COLUMNS, record_row, to_csv
from mlbench.results.tally import Hits
from mlbench.schema import Predictions, Result, UserError
from mlbench.schema.record import DENSE_CLASSES

__all__ = ["Store", "latest"]

_QUICK_SECONDS = 0.5
_BLANK = b" " * 32
_TAGGED = re.compile(r"\d{8}-\d{6}-\d{6}-[0-9a-f]{10}")


class Store:
    """Reads and writes one results folder. Any number of processes may do so at once."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        self.runs = self.root / "runs"
        self.csv = self.root / "results.csv"

    def folder(self, id: str) -> Path:
        return self.runs / id

    def owns(self, path: Path) -> bool:
        """Whether writing to ``path`` would replace something of the store's."""
        path = path.resolve()
        return path == self.csv.resolve() or path.is_relative_to(self.runs.resolve())

    def new_run(self, identity: str = "") -> Path:
        """A new, empty folder. Its name is the run's id: the time, then a tag by which ``find`` knows it."""
        self.runs.mkdir(parents=True, exist_ok=True)
        while True:
            folder = self.folder(f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}{_tag(identity)}")
            with suppress(FileExistsError):
                folder.mkdir()
                return folder

    def save(self, result: Result, predictions: Predictions | None, config: dict[str, Any]) -> None:
        """Record a case, in a time that does not depend on how many the folder holds."""
        import yaml

        folder = self.folder(result.id)
        path = folder / "result.json"
        if path.exists():
            raise FileExistsError(f"{path} exists, and a record is never overwritten")
        text = record_file.dumps(result)
        row = to_csv([record_row(record_file.loads(text, f"The new record of {result.model}"))])
        # Flushing to the disk, against a power cut, takes longer than a small case does.
        seconds = (result.train_seconds or 0) + (result.test_seconds or 0)
        sync = not 0 < seconds < _QUICK_SECONDS
        if predictions is not None:
            coded = encode(predictions, result.positive)
            atomic.write(folder / "predictions.json", predictions_file.dumps(predictions, coded), sync=sync)
            if coded.probabilities is not None:
                probabilities_file.save(folder / probabilities_file.NAME, coded, result.metric, sync)
        dumper = yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper
        settings = yaml.dump(record_file.jsonable(config), Dumper=dumper, sort_keys=False)
        atomic.write(folder / "config.yaml", settings, sync=sync)
        with self._csv_lock() as lock:
            # The lock file holds the CSV's size while that has a row for every record, and else is blank.
            whole = self.csv.exists() and os.pread(lock, len(_BLANK), 0) == self._csv_stamp()
            os.pwrite(lock, _BLANK, 0)
            atomic.write(path, text, sync=sync)
            try:
                if whole:
                    self._append(row)
                else:
                    atomic.write(self.csv, _table(self.read()[0]))
                os.pwrite(lock, self._csv_stamp(), 0)
            except OSError as error:
                message = "The record is saved, but %s is behind until the next run or report: %s"
                logging.getLogger(__name__).warning(message, self.csv, error)

    def read(self) -> tuple[list[Result], list[str]]:
        """Every whole record, oldest first, and what is wrong with each of the others."""
        return self._read(self._ids())

    def records(self) -> list[Result]:
        """Every record, oldest first. One that cannot be read is a UserError."""
        records, problems = self.read()
        if problems:
            raise UserError(problems[0] + (f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""))
        return records

    def find(self, identity: str) -> list[Result]:
        """The whole records with this identity, oldest first. Those tagged with another are not opened."""
        tag = _tag(identity)
        ids = [id for id in self._ids() if id.endswith(tag) or not _TAGGED.fullmatch(id)]
        return [record for record in self._read(ids)[0] if record.identity == identity]

    def predictions(self, id: str) -> Predictions | None:
        path, text = self._file(id, "predictions.json")
        if text is None:
            return None
        said = predictions_file.loads(text, path)
        assert said.classes is not None
        shape = len(said.truth), len(said.classes)
        probabilities = probabilities_file.load(*self._file(id, probabilities_file.NAME), shape)
        return replace(
            said, probabilities=probabilities, classes=None if probabilities is None else said.classes
        )

    def hits(self, id: str) -> Hits | None:
        """Each test row's id and whether it was labelled rightly: much quicker than ``predictions``."""
        path, text = self._file(id, "predictions.json")
        return None if text is None else predictions_file.loads_hits(text, path)

    def influence(self, record: Result, metric: Metric) -> np.ndarray | None:
        """Each test row's effect on a metric, if the run kept what that takes."""
        path, text = self._file(record.id, "predictions.json")
        if text is None:
            return None
        rows = predictions_file.loads_coded(text, path)
        shape = len(rows.truth), len(rows.classes)
        if metric.needs_probabilities:
            file = self._file(record.id, probabilities_file.NAME)
            if shape[1] > DENSE_CLASSES:
                return probabilities_file.stored_influence(*file, metric.name, shape[0])
            probabilities = probabilities_file.load(*file, shape)
            if probabilities is None:
                return None
            rows = replace(
                rows, probabilities=probabilities, positive=position(record.positive, rows.classes)
            )
        groups = None if metric.influence else predictions_file.loads_hits(text, path).groups
        return metric.effects(rows, groups.values if groups else None)

    def config(self, id: str) -> dict[str, Any]:
        """The run's resolved config; empty if it is missing or cannot be read."""
        import yaml

        try:
            loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
            config = yaml.load(self._file(id, "config.yaml")[1] or b"", loader)
        except (yaml.YAMLError, ValueError):
            return {}
        return config if isinstance(config, dict) else {}

    def in_memory(self) -> "Store":
        """A copy for reading, which still works once the folder is gone."""
        return _Snapshot(self)

    def heal_csv(self, records: list[Result]) -> None:
        """Rebuild results.csv unless it has a whole row for each of ``records``, as ``read`` gave them."""
        with suppress(FileNotFoundError):
            header, *lines = self.csv.read_bytes().split(b"\n")
            ids = sorted(line.partition(b",")[0] for line in lines[:-1])
            old = all(record.schema_version == 1 for record in records)  # such a folder is left as it is
            headers = [",".join(names).encode() for names in (COLUMNS, FORMAT_1_COLUMNS if old else COLUMNS)]
            whole = header in headers and lines[-1:] == [b""]
            if whole and ids == sorted(os.fsencode(record.id) for record in records):
                return
        with self._csv_lock() as lock:
            os.pwrite(lock, _BLANK, 0)
            known = {record.id for record in records}
            newer = self._read([id for id in self._ids() if id not in known])[0]
            atomic.write(self.csv, _table(records + newer))
            os.pwrite(lock, self._csv_stamp(), 0)

    def _ids(self) -> list[str]:
        try:
            return sorted(os.listdir(self.runs))  # noqa: PTH208  (a Path for each of thousands is slow)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _file(self, id: str, name: str) -> tuple[str, bytes | None]:
        path = f"{self.runs}/{id}/{name}"
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                return path, file.read()
        except (FileNotFoundError, NotADirectoryError):
            return path, None
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}") from None

    def _read(self, ids: list[str]) -> tuple[list[Result], list[str]]:
        records, problems = [], []
        for id in ids:
            try:
                path, text = self._file(id, "result.json")
                if text is not None:
                    records.append(record_file.loads(text, path))
                    records[-1].id = id  # the folder may have been renamed
                    if records[-1].schema_version == 1:
                        upgrade_model(records[-1], self.config(id))
            except UserError as error:
                problems.append(str(error))
        return records, problems

    @contextmanager
    def _csv_lock(self) -> Iterator[int]:
        lock = os.open(self.root / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            with suppress(OSError):  # some cluster file systems have no locks, and only the CSV needs one
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock
        finally:
            os.close(lock)

    def _csv_stamp(self) -> bytes:
        with self.csv.open("rb") as file:  # opening, unlike stat, refreshes what an NFS client knows
            size = os.fstat(file.fileno()).st_size
        return f"{size} {_digest(','.join(COLUMNS))}".encode().ljust(len(_BLANK))

    def _append(self, row: str) -> None:
        size = self.csv.stat().st_size
        try:
            with self.csv.open("ab") as file:
                file.write(row.encode())
        except OSError:
            os.truncate(self.csv, size)
            raise


class _Snapshot(Store):
    def __init__(self, store: Store) -> None:
        super().__init__(store.root)
        names = "result.json", "predictions.json", "config.yaml", probabilities_file.NAME
        self._files = {id: {name: store._file(id, name) for name in names} for id in store._ids()}

    def _ids(self) -> list[str]:
        return list(self._files)

    def _file(self, id: str, name: str) -> tuple[str, bytes | None]:
        return self._files.get(id, {}).get(name, (name, None))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _tag(identity: str) -> str:
    return f"-{_digest(identity)}" if identity else ""


def _table(records: list[Result]) -> str:
    return to_csv([COLUMNS, *map(record_row, records)])
