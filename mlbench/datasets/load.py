"""A data set's config -> its training and test rows."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from mlbench.datasets.options import SPLIT_KEYS, check_options
from mlbench.datasets.splits import Splitter, select
from mlbench.datasets.wording import listing
from mlbench.schema import Component, Dataset, UserError


def load(spec: Component, *, seed: int = 0, fold: int | None = None, evaluate: str = "test") -> Dataset:
    """Read the source, split it, cut it to size and put it in order, as docs/data.md describes."""
    check_options(spec.params)
    train_size, test_size, shuffle, folds = (spec.params.get(key) for key in SPLIT_KEYS)
    reader = resolve_name(spec.target)
    data = _read(reader, spec, seed)
    splitter = Splitter(data, seed)
    fixed = len(data.y_test) > 0
    train, test = np.arange(len(data.y_train)), np.arange(len(data.y_test))
    if folds:
        train, test = splitter.fold(train, fold or 0, folds)
    elif not fixed:
        train, test = splitter.test(train)
    train = train[:train_size] if fixed else splitter.subset(train, train_size)
    if evaluate == "validation":
        train, test = splitter.validation(train)
    fixed_test = fixed and not folds and evaluate != "validation"
    test = test[:test_size] if fixed_test else splitter.subset(test, test_size)
    if shuffle or (shuffle is None and not fixed):
        train = splitter.shuffled(train)
    if data.notes:
        tested = data.y_test[test] if fixed_test else splitter.classes_of(test)
        data = replace(data, notes=data.notes + _class_notes(splitter.classes_of(train), tested))
    data = select(data, train, test, fixed_test=fixed_test)
    if "seed" in inspect.signature(reader).parameters:  # generated: another seed makes other rows
        data = replace(data, test_ids=data.test_ids + (seed % 2**31 << 32))
    if data.image_shape and data.bounds is None:  # pixels share one scale, measured on the training rows
        low, high = float(np.min(data.X_train)), float(np.max(data.X_train))
        data = replace(data, bounds=(low, high if high > low else low + 1))
    return data


def _read(reader: Callable[..., object], spec: Component, seed: int) -> Dataset:
    """Call the config's ``_target_``. It gets the sizes and the seed only if it asks for them."""
    offered = {key: spec.params.get(key) for key in SPLIT_KEYS} | {"seed": seed}
    wanted = {key: value for key, value in offered.items() if key in inspect.signature(reader).parameters}
    data = reader(**wanted | {key: value for key, value in spec.params.items() if key not in SPLIT_KEYS})
    if not isinstance(data, Dataset):
        raise UserError(f"{spec.target} must return a mlbench.schema.Dataset, not {type(data).__name__}")
    return data


def _class_notes(train: np.ndarray, test: np.ndarray) -> tuple[str, ...]:
    trained, tested = set(train.tolist()), set(test.tolist())
    gaps = {"Classes with no test row": trained - tested, "Classes with no training row": tested - trained}
    return tuple(f"{what}: {listing(sorted(classes))}" for what, classes in gaps.items() if classes)
