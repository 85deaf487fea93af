"""The interval of a metric over a case's runs, and the paired test between two cases.

The variance has a part from the choice of test rows, by the metric's influence function summed over each
independent unit, and a part from training: how much more the runs differ than their test rows explain.
docs/statistics.md gives the reasoning, and tests/results/test_error_rates.py the error rates.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlbench.results.metrics import Metric
from mlbench.results.statistics import mcnemar, quantile, t_test, wilson
from mlbench.results.tally import Tally
from mlbench.schema import Result

SEED_SD = 0.2  # as a share of the error: a little more than k-means with few clusters and one start has
STEADY_SEED_SD = 0.05  # the models of `_seed_sd` showed 0.01 to 0.045 in simulations
FOLD_OVERLAP = 1.6  # the variance grows by about this for a flexible model: see `overlap`
_FORESTS = ("RandomForest", "RandomForestClassifier", "ExtraTreesClassifier")
_MARGIN = 1.1  # on an estimated variance: the t approximation alone errs a little more often than it says
_MOST_UNITS = 16_381  # more are merged by their number modulo this prime, and stay independent


class Variance(NamedTuple):
    value: float
    df: float = math.inf


def _total(parts: Iterable[Variance]) -> Variance:
    """The sum. Its degrees of freedom give about the parts' mean quantile, as in Cochran and Cox's test."""
    parts = [part for part in parts if part.value > 0]
    value = sum(part.value for part in parts)
    inverse = sum(part.value / value / part.df for part in parts)
    return Variance(value, 1 / inverse if inverse else math.inf)


def overlap(records: Sequence[Result]) -> float:
    """Folds train on each other's test rows, so their errors go together. Rolling folds do not."""
    rolling = any(record.data_facts.get("time") for record in records)
    return FOLD_OVERLAP if len({record.fold for record in records}) > 1 and not rolling else 1


def _seed_sd(record: Result) -> float:
    """Large forests and the ARTMAP read-outs are steady, as is a tree whose seed only breaks ties."""
    kind, settings = (record.target_class or "").rpartition(".")[2], record.params | record.effective_params
    trees = settings.get("n_estimators")
    large_forest = kind in _FORESTS and isinstance(trees, int) and trees >= 50
    plain_tree = kind == "DecisionTree" and settings.get("max_features") is None
    read_out = kind in ("KernelARTMAP", "PrototypeARTMAP")
    return STEADY_SEED_SD if large_forest or plain_tree or read_out else SEED_SD


@dataclass(frozen=True)
class Effects:
    """``cells[r, u]`` is what unit u adds to the error of the mean score through run r."""

    cells: np.ndarray
    sizes: np.ndarray

    def of_units(self) -> Variance:
        """The cluster jackknife's. A sum that rests on a few units has few degrees of freedom."""
        count = len(self.sizes)
        squares = np.square(self.cells.sum(axis=0, dtype=float) / (1 - self.sizes / self.sizes.sum()))
        if (total := squares.sum()) < 1e-24:
            return Variance(0.0)
        return Variance(total * (count - 1) / count, min(count - 1, 3 * total**2 / (squares @ squares)))

    def of_runs(self, weights: np.ndarray, batches: np.ndarray, randomised: bool) -> Variance:
        """The variance between batches of runs, less what the units account for.

        A few runs of a randomised model often agree by chance, so their variance is inflated. In return
        it gets at least 3 degrees of freedom: with fewer, t's heavy tails would hide any gap.
        """
        if (count := batches.max() + 1) < 2:
            return Variance(0.0)
        member = batches == np.arange(count)[:, None]
        cells = member @ self.cells.astype(float) if count < len(batches) else self.cells.astype(float)
        own = cells - np.outer(member @ weights if count < len(batches) else weights, cells.sum(axis=0))
        excess = np.square(own.sum(axis=1)).sum() * (1 + 2 * randomised / (count - 1)) - np.square(own).sum()
        return Variance(excess * count / (count - 1), max(count - 1, 3)) if excess > 1e-18 else Variance(0.0)


@dataclass(eq=False)
class Estimate:
    """``influence(i)`` gives the effect of each of run i's test rows. Undefined runs have no ``values``."""

    metric: Metric
    records: Sequence[Result]
    values: Sequence[float | None]
    tally: Tally
    influence: Callable[[int], np.ndarray | None]
    class_sizes: Callable[[], np.ndarray]

    @cached_property
    def _runs(self) -> list[int]:
        return [i for i, value in enumerate(self.values) if value is not None]

    @cached_property
    def _weights(self) -> np.ndarray:
        sizes = np.array([len(self.tally.places[i]) for i in self._runs])
        return sizes / sizes.sum()

    @cached_property
    def value(self) -> float:
        return float(np.clip(self._weights @ [self.values[i] for i in self._runs], *self.metric.bounds))

    @property
    def one_draw(self) -> bool:
        """Whether it is a single run of a model that depends on its seed."""
        return len(self._runs) == 1 and bool(self.records[self._runs[0]].randomised)

    @property
    def _binomial(self) -> bool:
        return self.metric.name == "accuracy" and not self.tally.units

    @cached_property
    def _batches(self) -> list[np.ndarray]:
        """The ways in which training may differ between runs: by seed, and if it is random also by fold."""
        runs = [self.records[i] for i in self._runs]
        ways = [np.unique([run.seed for run in runs], return_inverse=True)[1]]
        if runs[0].randomised and runs[0].fold is not None:
            ways.append(np.arange(len(runs)))
        return [way for way in ways if way.any()]

    @cached_property
    def _effects(self) -> list[Effects]:
        """One for each kind of unit; none if a run's influence is unknown, or there is only one unit."""
        kinds = [u % _MOST_UNITS for u in self.tally.units.values() or [np.arange(len(self.tally.right))]]
        sizes = [np.bincount(units) for units in kinds]
        found = [Effects(np.zeros((len(self._runs), len(each)), np.float32), each) for each in sizes]
        for r, i in enumerate(self._runs):
            if (influence := self.influence(i)) is None:
                return []
            effect = (influence + ((self.values[i] or 0) - self.value)) * (self._weights[r] / len(influence))
            for effects, units in zip(found, kinds, strict=True):
                effects.cells[r] = np.bincount(units[self.tally.places[i]], effect, len(effects.sizes))
        return found if min(map(len, sizes)) > 1 else []

    def _training(self, effects: Effects, *others: "Estimate") -> Variance:
        batches = max((each._batches for each in (self, *others)), key=len)
        # With folds, FOLD_OVERLAP already inflates the variance enough.
        inflate = overlap(self.records) == 1 and any(each.records[0].randomised for each in (self, *others))
        return max((effects.of_runs(self._weights, way, inflate) for way in batches), default=Variance(0.0))

    def _assumed(self, value: float) -> Variance:
        """The variance between seeds that is allowed for where one or two runs cannot show it."""
        if len(self._runs) > 2 or not self.records[0].randomised:
            return Variance(0.0)
        error = abs(self.metric.bounds[self.metric.greater_is_better] - value)
        area = self.metric.needs_probabilities and self.metric.greater_is_better  # these errors vary more
        return Variance((_seed_sd(self.records[0]) * (1.5 if area else 1) * error) ** 2 / len(self._runs))

    def interval(self) -> tuple[float, float] | None:
        """Wilson's, on as many independent rows as would have the same variance."""
        n, value = len(self.tally.right), self.value
        if self._binomial and not self._batches:
            return wilson(value, n / overlap(self.records))
        found = [self._interval(effects) for effects in self._effects]
        return max(found, key=lambda ends: ends[1] - ends[0], default=None)

    def _interval(self, effects: Effects) -> tuple[float, float]:
        n, value, (low, high) = len(self.tally.right), self.value, self.metric.bounds
        rows, training = effects.of_units(), self._training(effects)
        if self.metric.name == "accuracy":
            binomial = value * (1 - value) / n
            rows = Variance(binomial) if self._binomial else Variance(max(binomial, rows.value), rows.df)
        rows = Variance(rows.value * overlap(self.records), rows.df)
        variance, df = _total([rows, training, Variance(0.0) if self.one_draw else self._assumed(value)])
        if math.isinf(high):
            log_error = math.sqrt(variance * _MARGIN + 2 / n**2) / max(value, 1 / n)
            stretch = math.exp(min(quantile(df) * log_error, 9))
            return value / stretch, max(value, 1 / n) * stretch
        # A sample without mistakes has no variance, so a pseudo-count of mistakes is added.
        units = int(self.tally.units["groups"].max()) + 1 if "groups" in self.tally.units else n
        if self.metric.name == "accuracy":
            size, unseen = units, (1e-9 if self._binomial else 0.02) / units**2
        else:
            classes = self.class_sizes() * n if self.metric.greater_is_better else np.array([n])
            size = min(units, len(classes) ** 2 / np.sum(1 / classes))
            unseen = 1.5 * np.sum(1 / np.square(classes)) / len(classes) ** 2 + 0.02 / units**2
        margin = 1 if self._binomial else _MARGIN
        share = (value - low) / (high - low)
        effective = (share * (1 - share) + unseen * size) / (variance * margin / (high - low) ** 2 + unseen)
        start, end = wilson(share, float(effective), quantile(df))
        return min(value, low + (high - low) * start), max(value, low + (high - low) * end)

    def p_value(
        self, other: "Estimate", *, seeds: bool = True, folds: bool = True, assume: bool = True
    ) -> float | None:
        """Two-sided, that both score the same. Without ``seeds`` and ``folds``, it is about these fits.

        Without ``assume``, seeds vary only as much as the runs show.
        """
        if self.tally.rows != other.tally.rows:
            return None
        gap, both = self.value - other.value, (self, other)
        better = self.value if self.metric.sign * gap > 0 else other.value
        assumed = Variance((seeds and assume) * sum(each._assumed(better).value for each in both))
        inflation = overlap(self.records) if folds else 1
        exact = mcnemar(self.tally.right, other.tally.right) if self.metric.name == "accuracy" else 0.0
        varied = seeds and (assumed.value or self._batches or other._batches)
        if self._binomial and inflation == 1 and not varied:
            return exact
        found = []
        for mine, theirs in zip(self._effects, other._effects, strict=False):
            summed = replace(mine, cells=(mine.cells.sum(axis=0) - theirs.cells.sum(axis=0))[None])
            rows, training = summed.of_units(), self._between_runs(other, mine, theirs) if seeds else []
            if self._binomial and not (inflation > 1 or assumed.value or any(t.value for t in training)):
                return exact
            parts = [Variance(rows.value * inflation, rows.df), assumed, *training]
            variance, df = _total(parts)
            found.append(max(exact, t_test(gap, variance * _MARGIN, df)))
        return max(found, default=None)

    def _between_runs(self, other: "Estimate", mine: Effects, theirs: Effects) -> list[Variance]:
        """Runs on the same splits are paired, which removes what a split does to both."""
        runs = [[(e.records[i].seed, e.records[i].fold) for i in e._runs] for e in (self, other)]
        if runs[0] == runs[1]:
            return [self._training(replace(mine, cells=mine.cells - theirs.cells), other)]
        return [self._training(mine), other._training(theirs)]
