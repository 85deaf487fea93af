"""One row of a comparison: the runs of one case over its seeds and folds."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from mlbench.results.cases import machine_key
from mlbench.results.estimate import Estimate, overlap
from mlbench.results.metrics import METRICS
from mlbench.results.naming import describe
from mlbench.results.record import is_number
from mlbench.results.statistics import ALPHA, wilson
from mlbench.results.store import Store
from mlbench.results.tally import Tally
from mlbench.schema import Result
from mlbench.schema.record import confusion_cells


def quantity(record: Result, name: str) -> float | None:
    """A number from a record, by its field, metric or key in ``details``, such as ``stream.delay``."""
    block, _, key = name.partition(".")
    if key and isinstance(inner := record.details.get(block), dict):
        value = inner.get(key)
    else:
        value = vars(record).get(name, record.metrics.get(name, record.details.get(name)))
    return value if is_number(value) else None


def _mean(values: Sequence[float]) -> float:
    return values[0] if min(values) == max(values) else math.fsum(values) / len(values)


@dataclass(eq=False)
class Row:
    """``settings`` holds those that set it apart from its neighbours. ``p_value`` is against the best row.

    ``score``, ``spread``, ``interval`` and ``baseline`` are those of ``metric``. A row is ``unsettled`` if
    its fit is behind the best one's by no more than other seeds might make up.
    """

    records: list[Result]
    published: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    tally: Tally | None = None
    best: bool = False
    p_value: float | None = None
    unsettled: bool = False
    metric: str = "accuracy"
    baseline: float | None = None
    beyond_studies: bool = False
    store: Store | None = None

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
        return machine_key(self.record)

    @property
    def shared_machine(self) -> bool:
        return any(record.shared_machine for record in self.records)

    @property
    def sliding_window(self) -> bool:
        """Whether it followed a stream by being refitted, not by learning online."""
        stream = self.record.details.get("stream")
        return isinstance(stream, dict) and stream.get("learning") == "sliding window"

    @property
    def tied(self) -> bool:
        """Whether it is the best, or the paired test cannot tell it from the best."""
        return self.best or (self.p_value is not None and self.p_value >= ALPHA)

    def by(self, metric: str) -> "Row":
        """The same runs, judged by another metric."""
        if metric == self.metric:
            return self
        return Row(self.records, tally=self.tally, metric=metric, store=self.store)

    def values(self, name: str) -> list[float]:
        return [value for record in self.records if (value := quantity(record, name)) is not None]

    def mean(self, name: str) -> float | None:
        """The mean over runs of a field, a metric or a number in ``details``."""
        if name in METRICS:
            return self._pooled(self._scores(name))
        values = self.values(name)
        return _mean(values) if values else None

    def points(self, name: str) -> dict[float, float]:
        """The mean over runs of a list in ``details``, by shots, a stream's rows, or step from 1."""
        found = defaultdict(list)
        for record in self.records:
            block, _, key = name.rpartition(".")
            details = inner if isinstance(inner := record.details.get(block), dict) else record.details
            ys, shots = details.get(key), details.get("rows" if block else "shots")
            xs = shots if isinstance(shots, list) else count(1)
            for x, y in zip(xs, ys if isinstance(ys, list) else (), strict=False):
                if is_number(x) and is_number(y):
                    found[x].append(y)
        return {x: _mean(found[x]) for x in sorted(found)}

    def _scores(self, name: str) -> list[float | None]:
        """Each run's. A fold that lacks a class is left out for all models; any other gap voids the row."""
        scores = [quantity(record, name) for record in self.records]
        lacking = [record for record, score in zip(self.records, scores, strict=True) if score is None]
        if any(name in record.baseline or record.schema_version == 1 for record in lacking):
            return [None] * len(scores)
        return scores

    def _pooled(self, values: Sequence[float | None]) -> float | None:
        """A larger fold weighs more, so accuracy is right answers over all answers."""
        runs = [(v, r.n_test or 1) for v, r in zip(values, self.records, strict=True) if v is not None]
        if len({value for value, _ in runs}) <= 1:
            return runs[0][0] if runs else None
        return math.fsum(value * n for value, n in runs) / sum(n for _, n in runs)

    @cached_property
    def accuracy(self) -> float | None:
        return self.mean("accuracy")

    @cached_property
    def score(self) -> float | None:
        return self.mean(self.metric)

    def own_baseline(self) -> float | None:
        """On a stream, accuracy has two baselines, and the better one counts."""
        if self.metric == "accuracy":
            online = [self.mean(f"stream.{name}_accuracy") for name in ("no_change", "majority")]
            if known := [value for value in online if value is not None]:
                return max(known)
        return self._pooled([record.baseline.get(self.metric) for record in self.records])

    @property
    def beats_baseline(self) -> bool | None:
        if self.score is None or self.baseline is None:
            return None
        return METRICS[self.metric].sign * (self.score - self.baseline) > 1e-9

    @cached_property
    def spread(self) -> float | None:
        """The sample standard deviation of the runs' scores."""
        values = [value for value in self._scores(self.metric) if value is not None]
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

    @property
    def lacks_groups(self) -> bool:
        """Whether its rows belong to groups that were not stored, as in format 1."""
        named = any(r.schema_version == 1 and r.dataset_params.get("group") for r in self.records)
        return named and not (self.tally and self.tally.units)

    @cached_property
    def estimate(self) -> Estimate | None:
        store, metric = self.store, METRICS[self.metric]
        if not (store and self.tally) or self.score is None or self.lacks_groups:
            return None
        return Estimate(
            metric,
            self.records,
            self._scores(self.metric),
            self.tally,
            lambda i: store.influence(self.records[i], metric),
            self._class_shares,
        )

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        if self.estimate:
            return self.estimate.interval()
        facts = self.record.data_facts
        dependent = self.lacks_groups or facts.get("group") or facts.get("time")
        if self.metric != "accuracy" or self.score is None or not self.test_rows or dependent:
            return None
        return wilson(self.score, self.test_rows / overlap(self.records))

    def _class_shares(self) -> np.ndarray:
        sizes: Counter[str] = Counter()
        for (truth, _), n in self.confusion_cells().items():
            sizes[truth] += n
        return np.array([n / sizes.total() for n in sizes.values()] or [1.0])

    def classes(self) -> list[str]:
        widest_first = sorted((r.classes for r in self.records if r.classes), key=len, reverse=True)
        return list(dict.fromkeys(name for classes in widest_first for name in classes))

    def confusion_cells(self) -> Counter[tuple[str, str]]:
        """The rows of each (true class, predicted class) that has any, added up over the runs."""
        total: Counter[tuple[str, str]] = Counter()
        for record in self.records:
            if record.classes and record.confusion:
                for i, j, n in confusion_cells(record.confusion):
                    total[record.classes[i], record.classes[j]] += n
        return +total

    def confusion(self) -> tuple[list[str], np.ndarray]:
        """The classes, and the runs' confusion matrices added up."""
        place = {name: i for i, name in enumerate(self.classes())}
        total = np.zeros((len(place), len(place)), np.int64)
        for (truth, predicted), n in self.confusion_cells().items():
            total[place[truth], place[predicted]] = min(n, 2**62)
        return list(place), total
