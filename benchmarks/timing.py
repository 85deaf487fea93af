"""What the benchmarks share: a timer, the rows of the tables, and the data."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from mlbench.schema import Dataset

T = TypeVar("T")


@dataclass(frozen=True)
class Ratio:
    """Seconds for the same work, ours and a peer's. ``target`` is the least acceptable ``peer / ours``."""

    name: str
    ours: float
    peer_name: str
    peer: float
    target: float | None
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def met(self) -> bool:
        return self.target is None or self.ratio >= self.target


@dataclass(frozen=True)
class Score:
    """A value other than a time, such as an accuracy in percent, and the bound that it must keep.

    ``target`` may be a peer's value from the same run; ``against`` then names the peer.
    """

    name: str
    value: float
    target: float | None = None
    against: str = ""
    at_most: bool = False
    note: str = ""

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.value <= self.target if self.at_most else self.value >= self.target


class Skipped(Exception):
    """An area cannot run here, for the reason given."""


def outside(name: str) -> Path:
    """A file or folder of public data that the project does not ship; docs/performance.md lists them."""
    path = Path(os.environ.get("BENCH_DATA", "data")).expanduser() / name
    if not path.exists():
        raise Skipped(f"there is no {path}: set BENCH_DATA to the folder that holds {name}")
    return path


def best_time(work: Callable[[], T], repeats: int = 3, patience: float = 3.0) -> tuple[float, T]:
    """The shortest of ``repeats`` runs, and the last value. Repeats stop after ``patience`` seconds."""
    times: list[float] = []
    while True:
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
        if len(times) == repeats or sum(times) > patience:
            return min(times), value


@cache
def data(name: str, *overrides: str) -> Dataset:
    """The data set that ``mlbench run dataset=NAME OVERRIDES`` would use."""
    from mlbench.config.compose import compose_case
    from mlbench.datasets.load import load

    case, _ = compose_case([f"dataset={name}", *overrides])
    return load(case.dataset)
