"""A data set's config -> its training and test rows."""

import inspect
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from mlbench.cells.wording import counted, listing
from mlbench.datasets.options import SPLIT_KEYS, check_options
from mlbench.datasets.splits import TimeSplitter, join, select, splitter_for
from mlbench.schema import Component, Dataset, UserError

SURELY_TESTED = 10  # a class that a random split would test this many rows of


def load(spec: Component, *, seed: int = 0, fold: int | None = None, evaluate: str = "test") -> Dataset:
    return split(read(spec, seed), spec, seed=seed, fold=fold, evaluate=evaluate)


def is_generated(spec: Component) -> bool:
    """Whether ``read`` gives other rows for another seed."""
    return "seed" in inspect.signature(resolve_name(spec.target)).parameters


def read(spec: Component, seed: int = 0) -> Dataset:
    """The source, before any split is drawn. ``_target_`` gets the sizes and the seed only if it asks."""
    check_options(spec)
    reader = resolve_name(spec.target)
    offered = {key: spec.params.get(key) for key in SPLIT_KEYS} | {"seed": seed}
    accepted = inspect.signature(reader).parameters
    arguments = {key: value for key, value in offered.items() if key in accepted}
    arguments |= {key: value for key, value in spec.params.items() if key not in SPLIT_KEYS}
    if spec.payload is not None:
        arguments["path"] = spec.payload.load()
    data = reader(**arguments)
    if not isinstance(data, Dataset):
        raise UserError(f"{spec.target} must return a mlbench.schema.Dataset, not {type(data).__name__}")
    return replace(data, facts={"rows": len(data.y_train) + len(data.y_test)} | data.facts)


def split(source: Dataset, spec: Component, *, seed: int = 0, **how: Any) -> Dataset:
    """Split the source, cut it to size and put it in order, as docs/data.md describes."""
    train, test, fixed_test, notes = _choose_rows(source, spec, seed=seed, **how)
    data = replace(select(source, train, test, fixed_test=fixed_test), notes=notes)
    if is_generated(spec):  # other rows need other ids
        data = replace(data, test_ids=data.test_ids + (seed % 2**31 << 32))
    return _with_bounds(data)


class _Rows(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    fixed_test: bool  # whether ``test`` counts among the source's own test rows
    notes: tuple[str, ...]


def _choose_rows(
    source: Dataset, spec: Component, *, seed: int = 0, fold: int | None = None, evaluate: str = "test"
) -> _Rows:
    train_size, test_size, shuffle, folds = (spec.params.get(key) for key in SPLIT_KEYS)
    splitter = splitter_for(source, seed)
    fixed, by_time = len(source.y_test) > 0, isinstance(splitter, TimeSplitter)
    train, test = splitter.all_rows(), np.arange(len(source.y_test))
    if isinstance(splitter, TimeSplitter) and not fixed and spec.params.get("time") is None:
        _check_classes_over_time(splitter, source.facts.get("time"), folds)
    if folds:
        train, test = splitter.fold(train, fold or 0, folds)
    elif not fixed:
        train, test = splitter.test(train)
    train = train[:train_size] if fixed else splitter.subset(train, train_size)
    if evaluate == "validation":
        train, test = splitter.validation(train)
    fixed_test = fixed and not folds and evaluate != "validation"
    test = test[:test_size] if fixed_test else splitter.subset(test, test_size)
    if shuffle or (shuffle is None and not fixed and not by_time):
        train = splitter.shuffled(train)
    if notes := source.notes:
        tested = source.y_test[test] if fixed_test else splitter.classes_of(test)
        notes += _class_notes(splitter.classes_of(train), tested)
    return _Rows(train, test, fixed_test, notes)


def split_notes(source: Dataset, spec: Component, **how: Any) -> tuple[str, ...]:
    """The notes and errors of ``split``, without the cost of copying any rows."""
    return _choose_rows(source, spec, **how).notes


def whole(source: Dataset) -> Dataset:
    """Every row as a training row, in order of time or else of the file, and no test rows."""
    data = join(source)
    times = data.times_train
    order = np.arange(len(data.y_train)) if times is None else np.argsort(times, kind="stable")
    return _with_bounds(select(data, order, order[:0]))


def _with_bounds(data: Dataset) -> Dataset:
    """Pixels share one scale, measured on the training rows."""
    if not data.image_shape or data.bounds is not None:
        return data
    low, high = float(np.min(data.X_train)), float(np.max(data.X_train))
    return replace(data, bounds=(low, high if high > low else low + 1))


def _check_classes_over_time(splitter: TimeSplitter, column: str | None, folds: int | None) -> None:
    """Classes that come and go with time may be drift, or only the order in which they were collected."""
    rows = splitter.all_rows()
    earlier, later = np.split(splitter.classes[rows], splitter.cuts(rows, folds)[:1])
    before, after = (np.bincount(part, minlength=len(splitter.labels)) for part in (earlier, later))
    gaps = {
        "training": before == 0,
        "test": (after == 0) & (before * len(later) >= SURELY_TESTED * len(rows)),
    }
    for side, absent in gaps.items():
        if absent.any():
            raise UserError(
                f"the rows are in order of {column}, so the last {counted(len(later), 'row')} would be "
                f"tested, but that leaves no {side} row of {listing(splitter.labels[absent], 5)}. To test on "
                f"later rows all the same, set dataset.time={_as_override(column)}; for a random split, set "
                "dataset.time=false"
            )


def _as_override(column: str | None) -> str:
    return f"[{column.replace(', ', ',')}]" if column and ", " in column else str(column)


def _class_notes(train: np.ndarray, test: np.ndarray) -> tuple[str, ...]:
    trained, tested = set(train.tolist()), set(test.tolist())
    gaps = {"Classes with no test row": trained - tested, "Classes with no training row": tested - trained}
    return tuple(f"{what}: {listing(sorted(classes))}" for what, classes in gaps.items() if classes)
