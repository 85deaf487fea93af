"""What the benchmarks share: a timer, a row of the table, and the data."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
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
