"""One row of a comparison: the runs of one case over its seeds and folds."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from mlbench.results.cases import cpu
from mlbench.results.labels import describe
from mlbench.results.record import is_number
from mlbench.results.statistics import ALPHA, Tally, wilson
from mlbench.schema import Result


def quantity(record: Result, name: str) -> float | None:
    """A number from a record, by the name of its field or its key in ``details``."""
    value = vars(record).get(name, record.details.get(name))
    return value if is_number(value) else None


def _mean(values: Sequence[float]) -> float:
    return values[0] if min(values) == max(values) else math.fsum(values) / len(values)


@dataclass(eq=False)
class Row:
    """``settings`` holds those that set it apart from its neighbours. ``p_value`` is against the best row."""

    records: list[Result]
    published: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    tally: Tally | None = None
    best: bool = False
    p_value: float | None = None

    @property
    def record(self) -> Result:
        """One of the runs, for what all of them share."""
        return self.records[-1]

    @property
    def model(self) -> str:
        return self.record.model

    @property
    def label(self) -> str:
        return f"{self.model} {describe(self.settings)}".rstrip()

    @property
    def machine(self) -> Hashable:
        """Times can be compared only where this is equal."""
        record = self.record
        return record.hardware, record.threads, cpu(record), str(record.environment.get("gpu"))

    @property
    def beyond_studies(self) -> bool:
        return self.record.beyond_studies

    @property
    def shared_machine(self) -> bool:
        return any(record.shared_machine for record in self.records)

    @property
    def tied(self) -> bool:
        """Whether it is the best, or the paired test cannot tell it from the best."""
        return self.best or (self.p_value is not None and self.p_value >= ALPHA)

    def values(self, name: str) -> list[float]:
        return [value for record in self.records if (value := quantity(record, name)) is not None]

    def mean(self, name: str) -> float | None:
        """The mean over runs of a field, or of a number in ``details``."""
        if name == "accuracy":
            return self.accuracy
        values = self.values(name)
        return _mean(values) if values else None

    def points(self, name: str) -> dict[float, float]:
        """The mean over runs of a list in ``details``, by number of shots or else by step from 1."""
        found = defaultdict(list)
        for record in self.records:
            ys, shots = record.details.get(name), record.details.get("shots")
            xs = shots if isinstance(shots, list) else count(1)
            for x, y in zip(xs, ys if isinstance(ys, list) else (), strict=False):
                if is_number(x) and is_number(y):
                    found[x].append(y)
        return {x: _mean(found[x]) for x in sorted(found)}

    @cached_property
    def accuracy(self) -> float | None:
        """Right answers over all answers, so a larger fold weighs more."""
        runs = [(r.accuracy, r.n_test or 1) for r in self.records if r.accuracy is not None]
        if len(runs) <= 1:
            return runs[0][0] if runs else None
        return min(1.0, math.fsum(accuracy * n for accuracy, n in runs) / sum(n for _, n in runs))

    @cached_property
    def spread(self) -> float | None:
        """The sample standard deviation of the runs' accuracies."""
        values = self.values("accuracy")
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    @cached_property
    def test_rows(self) -> int:
        """Distinct test rows. Without predictions to tell, seeds are taken to repeat the same rows."""
        if self.tally is not None:
            return len(self.tally.right)
        by_seed: Counter[int] = Counter()
        for record in self.records:
            by_seed[record.seed] += record.n_test or 0
        return max(by_seed.values())

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        return wilson(self.accuracy, self.test_rows) if self.accuracy is not None and self.test_rows else None

    def confusion(self) -> tuple[list[str], np.ndarray]:
        """The classes, and the runs' confusion matrices added up."""
        runs = [(r.classes, r.confusion) for r in self.records if r.classes and r.confusion]
        widest_first = sorted((classes for classes, _ in runs), key=len, reverse=True)
        place = {name: i for i, name in enumerate(dict.fromkeys(c for cs in widest_first for c in cs))}
        total = np.zeros((len(place), len(place)))
        for classes, confusion in runs:
            places = [place[name] for name in classes]
            total[np.ix_(places, places)] += np.array(confusion, dtype=float)
        return list(place), total.clip(max=2**62).astype(np.int64)
