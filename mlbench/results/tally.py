"""The distinct test rows of a case's runs, and the units that are independent of each other."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class RowIds:
    """A number for each of a run's test rows. Runs on the same rows share one, so that work is cached."""

    values: np.ndarray


class Hits(NamedTuple):
    """One run's test rows, and whether each was labelled rightly."""

    ids: RowIds
    right: np.ndarray
    groups: RowIds | None = None
    times: RowIds | None = None


@dataclass(frozen=True, eq=False)
class Tally:
    """The share of right answers for each distinct test row. Equal ``rows`` mean the same test rows.

    ``places`` gives each run's rows as positions among the distinct ones. Each of ``units`` numbers the
    distinct rows by group or by block of time; with none, the rows are independent.
    """

    rows: bytes
    right: np.ndarray
    places: list[np.ndarray]
    units: dict[str, np.ndarray]


def tally(runs: Sequence[Hits]) -> Tally:
    """Merge runs so that a test row counts once however often it occurs."""
    ids = tuple(run.ids for run in runs)
    rows, places, repeats = _distinct(ids)
    right = np.bincount(places, np.concatenate([run.right for run in runs]))
    units = {}
    for name in ("groups", "times"):
        columns = tuple(getattr(run, name) for run in runs)
        if any(columns) and (found := _units(name, ids, columns)) is not None:
            units[name] = found
    by_run = np.split(places, np.cumsum([len(run.right) for run in runs])[:-1])
    return Tally(rows, right.astype(bool) if len(right) == len(places) else right / repeats, by_run, units)


@lru_cache(maxsize=4)
def _distinct(runs: tuple[RowIds, ...]) -> tuple[bytes, np.ndarray, np.ndarray]:
    ids = np.concatenate([run.values for run in runs])
    distinct, places, repeats = np.unique(ids, return_inverse=True, return_counts=True)
    return hashlib.sha256(distinct.data).digest(), places, repeats


@lru_cache(maxsize=4)
def _units(name: str, runs: tuple[RowIds, ...], columns: tuple[RowIds | None, ...]) -> np.ndarray | None:
    _, places, repeats = _distinct(runs)
    values, start = np.full(len(repeats), np.iinfo(np.int64).min), 0
    for run, column in zip(runs, columns, strict=True):
        if column is not None:
            values[places[start : start + len(run.values)]] = column.values
        start += len(run.values)
    _, units, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if name == "groups":
        return units if len(sizes) < len(units) else None
    # Few, long blocks: autocorrelated errors would make short ones dependent. Equal times share a block.
    blocks = int(np.clip(len(units) ** (1 / 3) / 2, 6, 20))
    return np.unique((np.cumsum(sizes) - sizes) * blocks // len(units), return_inverse=True)[1][units]
