"""Seeded, stratified ways to divide rows. Positions go in and out; ``select`` turns them into a Dataset."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mlbench.datasets.parallel import MANY_ROWS, each
from mlbench.labels import encode
from mlbench.schema import Dataset, UserError

if TYPE_CHECKING:
    from mlbench.schema.dataset import Rows

HELD_OUT_SHARE = 0.2
MAX_VALIDATION_ROWS = 10_000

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

    columns = each(gather, rows.columns, len(positions))
    frame = type(rows)(dict(zip(rows.columns, columns, strict=True)), copy=False)
    frame.attrs = rows.attrs
    return frame


def select(data: Dataset, train: np.ndarray, test: np.ndarray, *, fixed_test: bool = False) -> Dataset:
    """The training rows at ``train``, tested on those at ``test``: test rows if ``fixed_test``."""
    X, y = (data.X_test, data.y_test) if fixed_test else (data.X_train, data.y_train)
    ids = np.arange(len(data.y_train)) if data.train_ids is None else data.train_ids
    return replace(
        data,
        X_train=take(data.X_train, train),
        y_train=take(data.y_train, train),
        groups_train=None if data.groups_train is None else data.groups_train[train],
        X_test=take(X, test),
        y_test=take(y, test),
        test_ids=(data.test_ids if fixed_test else ids)[test],
        train_ids=ids[train],
    )


def hold_out(data: Dataset, seed: int) -> Dataset:
    """``data`` with validation rows, held out of its training rows, in place of its test rows."""
    return select(data, *Splitter(data, seed).validation(np.arange(len(data.y_train))))


class Splitter:
    """Divides positions among ``data``'s training rows, keeping each class's share and each group whole."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self.labels, self.classes = encode(data.y_train)
        self.groups = None if data.groups_train is None else encode(data.groups_train)[1]
        self.unit = "row" if self.groups is None else "group"
        self.seed = seed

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
            raise UserError(f"dataset.folds={folds} needs as many {self.unit}s, and there are {len(strata)}")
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
            raise UserError(f"too few {self.unit}s to hold any out: no class has more than one")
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


def _divide(rows: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows.compress(~held), rows.compress(held)
