"""Seeded ways to divide rows, by class or by time. ``select`` turns their positions into a Dataset."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mlbench.cells.parallel import MANY_ROWS, parallel_map
from mlbench.labels import encode
from mlbench.schema import Dataset, UserError

if TYPE_CHECKING:
    from mlbench.schema.dataset import Rows

HELD_OUT_SHARE = 0.2
MAX_VALIDATION_ROWS = 10_000
SPANNING_SHARE = 0.3  # of the groups with rows before and after a cut in time, which are tested
ROLLING_SHARE = 0.5  # of the rows, which rolling folds test between them

# Each use of the seed has its own stream of numbers. The circle's points take 0 and 1.
TEST, VALIDATION, FOLDS, SUBSET, ORDER = range(2, 7)


def source(
    X: Rows, y: np.ndarray, X_test: Rows | None = None, y_test: np.ndarray | None = None, **about: Any
) -> Dataset:
    """A data set as it was read. Without test rows it has no fixed split, and ``load`` draws one."""
    if X_test is None or y_test is None:
        X_test, y_test = X[:0], y[:0]
    # Negative, so that they differ from the ids of rows held out of X and do not depend on its length.
    return Dataset(X, y, X_test, y_test, -1 - np.arange(len(y_test)), **about)


def take(rows: Rows, positions: np.ndarray) -> Any:
    """Those rows; a view if they are the first ones in order."""
    if (positions[-1:] == len(positions) - 1).all() and np.array_equal(positions, np.arange(len(positions))):
        return rows[: len(positions)]
    if isinstance(rows, np.ndarray) or len(positions) < MANY_ROWS:
        return rows.take(positions, axis=0)

    def gather(name: str) -> Any:  # NumPy alone is quicker at numbers
        column = rows[name]
        return (column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array).take(positions)

    columns = parallel_map(gather, rows.columns, len(positions))
    frame = type(rows)(dict(zip(rows.columns, columns, strict=True)), copy=False)
    frame.attrs = rows.attrs
    return frame


def select(data: Dataset, train: np.ndarray, test: np.ndarray, *, fixed_test: bool = False) -> Dataset:
    """The training rows at ``train``, tested on those at ``test``: test rows if ``fixed_test``."""
    X, y = (data.X_test, data.y_test) if fixed_test else (data.X_train, data.y_train)
    ids = _train_ids(data)
    groups, times = (
        (data.test_groups, data.test_times) if fixed_test else (data.groups_train, data.times_train)
    )
    return replace(
        data,
        X_train=take(data.X_train, train),
        y_train=take(data.y_train, train),
        train_ids=ids[train],
        groups_train=_at(data.groups_train, train),
        times_train=_at(data.times_train, train),
        X_test=take(X, test),
        y_test=take(y, test),
        test_ids=(data.test_ids if fixed_test else ids)[test],
        test_groups=_at(groups, test),
        test_times=_at(times, test),
    )


def join(data: Dataset) -> Dataset:
    """``data`` with its test rows appended to its training rows."""
    if not len(data.y_test):
        return data

    def both(train: Any, test: Any) -> Any:
        if train is None or test is None:
            return None
        if isinstance(train, np.ndarray):
            return np.concatenate([train, test])
        import pandas as pd

        return pd.concat([train, test], ignore_index=True)

    return replace(
        data,
        X_train=both(data.X_train, data.X_test),
        y_train=both(data.y_train, data.y_test),
        train_ids=both(_train_ids(data), data.test_ids),
        groups_train=both(data.groups_train, data.test_groups),
        times_train=both(data.times_train, data.test_times),
    )


def _train_ids(data: Dataset) -> np.ndarray:
    return np.arange(len(data.y_train)) if data.train_ids is None else data.train_ids


def _at(values: np.ndarray | None, positions: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[positions]


def hold_out(data: Dataset, seed: int) -> Dataset:
    """``data`` with validation rows, held out of its training rows, in place of its test rows."""
    splitter = splitter_for(data, seed)
    return select(data, *splitter.validation(splitter.all_rows()))


def inner_folds(data: Dataset, seed: int, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Positions among the training rows to fit on and to hold out, for at most ``n`` folds.

    Folds by time hold out only the later half of the rows.
    """
    splitter = splitter_for(data, seed)
    rows = splitter.all_rows()
    n = max(2, min(n, splitter.most_folds(rows)))
    return [splitter.fold(rows, fold, n) for fold in range(n)]


def splitter_for(data: Dataset, seed: int) -> Splitter:
    return Splitter(data, seed) if data.times_train is None else TimeSplitter(data, seed)


class Splitter:
    """Divides positions among ``data``'s training rows, keeping each class's share and each group whole."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self.labels, self.classes = encode(data.y_train)
        self.groups = data.groups_train
        self.unit = "row" if self.groups is None else "group"
        column = data.facts.get("group")
        self.advice = f". Rows that share {column} form a group, unless dataset.group=false" if column else ""
        self.seed = seed

    def all_rows(self) -> np.ndarray:
        return np.arange(len(self.classes))

    def most_folds(self, rows: np.ndarray) -> int:
        return len(self._units(rows)[1])

    def test(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Training and test rows."""
        return self._hold_out(rows, HELD_OUT_SHARE, TEST)

    def validation(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Training and validation rows."""
        return self._hold_out(rows, min(HELD_OUT_SHARE, MAX_VALIDATION_ROWS / len(rows)), VALIDATION)

    def fold(self, rows: np.ndarray, fold: int, folds: int) -> tuple[np.ndarray, np.ndarray]:
        """Training and test rows of one fold. Over all folds, each row is tested once."""
        unit_of_row, strata = self._units(rows)
        if folds > len(strata):
            raise UserError(
                f"dataset.folds={folds} needs as many {self.unit}s, and there are {len(strata)}{self.advice}"
            )
        held = np.zeros(len(strata), bool)
        held[self._by_stratum(strata, FOLDS)[fold::folds]] = True
        return _divide(rows, held[unit_of_row])

    def subset(self, rows: np.ndarray, size: int | None) -> np.ndarray:
        """At most ``size`` of the rows, in their order: one of each class first, then each class's share."""
        if size is None or size >= len(rows):
            return rows
        classes = self.classes[rows]
        order = self._by_stratum(classes, SUBSET)
        counts = np.bincount(classes)
        rank = np.arange(len(rows)) - (counts.cumsum() - counts)[classes[order]]
        return np.sort(rows[order[np.argsort(rank / counts[classes[order]], kind="stable")[:size]]])

    def classes_of(self, rows: np.ndarray) -> np.ndarray:
        return self.labels[np.flatnonzero(np.bincount(self.classes[rows]))]

    def shuffled(self, rows: np.ndarray) -> np.ndarray:
        return np.random.default_rng([self.seed, ORDER]).permutation(rows)

    def _hold_out(self, rows: np.ndarray, share: float, stream: int) -> tuple[np.ndarray, np.ndarray]:
        unit_of_row, strata = self._units(rows)
        order = self._by_stratum(strata, stream)
        if (is_alone := np.bincount(strata) == 1).any():  # a class's only row is needed for training
            order = order[~is_alone[strata[order]]]
        if not len(order):
            raise UserError(f"too few {self.unit}s to hold any out: no class has more than one{self.advice}")
        count = max(1, round(share * len(order)))
        held = np.zeros(len(strata), bool)
        held[order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]] = True
        return _divide(rows, held[unit_of_row])

    def _units(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unit that each row moves with, and each unit's stratum. Groups of mixed classes share one."""
        classes = self.classes[rows]
        if self.groups is None:
            return np.arange(len(rows)), classes
        _, first, unit_of_row = np.unique(self.groups[rows], return_index=True, return_inverse=True)
        strata = classes[first]
        strata[unit_of_row[classes != strata[unit_of_row]]] = classes.max() + 1
        return unit_of_row, strata

    def _by_stratum(self, strata: np.ndarray, stream: int) -> np.ndarray:
        """Positions, stratum by stratum, in random order within each."""
        order = np.random.default_rng([self.seed, stream]).permutation(len(strata))
        return order[np.argsort(strata.astype(np.min_scalar_type(strata.max()))[order], kind="stable")]


class TimeSplitter(Splitter):
    """Always holds out rows that are later than the training rows. Positions come and go in order of time."""

    def __init__(self, data: Dataset, seed: int) -> None:
        super().__init__(data, seed)
        assert data.times_train is not None
        self.times = data.times_train

    def all_rows(self) -> np.ndarray:
        return np.argsort(self.times, kind="stable")

    def most_folds(self, rows: np.ndarray) -> int:
        return int(ROLLING_SHARE * len(rows))

    def fold(self, rows: np.ndarray, fold: int, folds: int) -> tuple[np.ndarray, np.ndarray]:
        """A rolling fold: one block of the later rows is tested, after training on all before it."""
        if folds > self.most_folds(rows):
            raise UserError(f"dataset.folds={folds} is too many for {len(rows)} rows in order of time")
        start, stop = self.cuts(rows, folds)[fold : fold + 2]
        return self._apart(rows[:start], rows[start:stop], FOLDS)

    def subset(self, rows: np.ndarray, size: int | None) -> np.ndarray:
        return rows[np.isin(rows, super().subset(rows, size))] if size else rows

    def cuts(self, rows: np.ndarray, folds: int | None, share: float = HELD_OUT_SHARE) -> np.ndarray:
        """Where each held-out block starts, and the last one ends. Equal times stay together if they can."""
        first = len(rows) * (1 - (ROLLING_SHARE if folds else share))
        wanted = (
            np.linspace(first, len(rows), (folds or 1) + 1)[:-1].round().astype(int).clip(1, len(rows) - 1)
        )
        changes = np.flatnonzero(np.diff(self.times[rows])) + 1
        if len(changes) >= len(wanted):
            nearest = np.searchsorted((changes[1:] + changes[:-1]) / 2, wanted)
            steps = np.arange(len(wanted))  # each cut gets a change of its own
            wanted = changes[
                np.maximum.accumulate(nearest - steps).clip(max=len(changes) - len(wanted)) + steps
            ]
        return np.append(wanted, len(rows))

    def _hold_out(self, rows: np.ndarray, share: float, stream: int) -> tuple[np.ndarray, np.ndarray]:
        if len(rows) < 2:
            raise UserError("too few rows to hold any out")
        start = self.cuts(rows, None, share)[0]
        return self._apart(rows[:start], rows[start:], stream)

    def _apart(self, earlier: np.ndarray, later: np.ndarray, stream: int) -> tuple[np.ndarray, np.ndarray]:
        """A group with rows on both sides of the cut keeps those of one side, drawn at random."""
        if self.groups is None:
            return earlier, later
        before, after = self.groups[earlier], self.groups[later]
        spanning = np.random.default_rng([self.seed, stream]).permutation(np.intersect1d(before, after))
        count = max(round(SPANNING_SHARE * len(spanning)), int(np.isin(after, spanning).all()))
        earlier, later = earlier[~np.isin(before, spanning[:count])], later[~np.isin(after, spanning[count:])]
        if not len(earlier):
            raise UserError(f"too few groups to test on later rows of other groups{self.advice}")
        return earlier, later


def _divide(rows: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows.compress(~held), rows.compress(held)
