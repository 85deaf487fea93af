"""Reads each data set once for all the cases that use it.

Reading starts threads and leaves memory behind, so a worker of its own does it, and pickles the rows into a
temporary file. A case maps only its own rows from there, as they were when the sweep began.
"""

import inspect
import mmap
import os
import pickle
from contextlib import suppress
from dataclasses import dataclass

from mlbench.datasets.identity import source_hash
from mlbench.datasets.options import SPLIT_KEYS
from mlbench.runner.build import resolve
from mlbench.runner.job import Job
from mlbench.schema import Case, Dataset, UserError

ALIGNMENT = 64


@dataclass(frozen=True)
class Source:
    """The hash that a job's data had when it was planned, and where its rows lie if they were stored."""

    hash: str | None = None
    fd: int = -1
    offset: int | None = None


_current = Source()


def key(job: Job) -> str:
    """Equal for jobs that split the same rows."""
    params = {name: value for name, value in job.case.dataset.params.items() if name not in SPLIT_KEYS}
    return repr((job.source_hash, job.case.dataset.target, params))


def use(source: Source) -> None:
    global _current
    _current = source


def source_of(case: Case) -> Dataset:
    """The case's data before any split."""
    return _load(case, _current)


def _load(case: Case, source: Source) -> Dataset:
    from mlbench.datasets.load import read

    if source.offset is not None:
        return _mapped(source.fd, source.offset)
    data = read(case.dataset, case.seed)
    if source.hash not in (None, source_hash(case.dataset)):
        name = case.dataset.params.get("path") or case.dataset.name
        raise UserError(f"{name} has changed since the sweep began: run it again")
    return data


def store_all(
    jobs: list[Job], offsets: dict[str, int | None], fd: int, splits: bool
) -> tuple[dict[str, int | None], list[str]]:
    """Returns ``offsets`` with the jobs' added, and what the readers say of the data.

    With ``splits``, each job's is tried too. Bad data raises UserError, but in a suite it is only noted: its
    cases will fail, and the others run.
    """
    offsets, notes = dict(offsets), []
    for job in jobs:
        case, name = job.case, key(job)
        try:
            reader = resolve(case.dataset.target)
            data = _load(case, Source(job.source_hash, fd, offsets.setdefault(name, None)))
            varies = inspect.signature(reader).parameters.keys() & {"seed", *SPLIT_KEYS}
            if offsets[name] is None and not varies:
                offsets[name] = _append(fd, data)
            if splits:
                notes.append(_notes(data, case))
        except UserError as error:
            if splits and not case.suite:
                raise
            notes.append((f"{case.dataset.name} cannot be used, so its cases will fail: {error}",))
        except Exception:  # it comes again when the case runs, and makes a failed row with a traceback
            continue
    return offsets, [note for lines in dict.fromkeys(notes) for note in lines]


def _notes(data: Dataset, case: Case) -> tuple[str, ...]:
    from mlbench.datasets.load import split_notes

    # The other protocols import scikit-learn, which a reader can usually do without.
    if case.protocol.name != "batch" and getattr(resolve(case.protocol.target), "uses_all_rows", False):
        return data.notes
    return split_notes(data, case.dataset, seed=case.seed, fold=case.fold, evaluate=case.evaluate)


def _append(fd: int, data: Dataset) -> int | None:
    """Writes the arrays, and then a pickle of the rest, whose offset it returns.

    None if there is no room: each case then reads for itself.
    """
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(data, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
    with suppress(OSError), os.fdopen(fd, "wb", closefd=False) as file:
        places, end = [], file.seek(0, os.SEEK_END)
        for array in arrays:
            start = file.seek(end + -end % ALIGNMENT)
            end = start + file.write(array.raw())
            places.append((start, end))
        pickle.dump((places, rest), file)
        file.flush()
        return end
    return None


def _mapped(fd: int, offset: int) -> Dataset:
    """What ``_append`` wrote. Its arrays are copy-on-write views of the file."""
    content = memoryview(mmap.mmap(fd, 0, access=mmap.ACCESS_COPY))
    places, rest = pickle.loads(content[offset:])
    arrays = [content[start:end] for start, end in places]
    for array in arrays:
        bytes(array[:: mmap.PAGESIZE])  # takes the page faults now, and not inside a timer
    return pickle.loads(rest, buffers=arrays)
