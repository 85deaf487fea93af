"""What the classifiers on the native core share: its number types, its labels and its stored state."""

import os
from abc import ABC, abstractmethod
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mlbench import _core
from mlbench.models.common.base import Classifier, count_threads
from mlbench.models.common.locking import reads, writes
from mlbench.models.common.state import check_array, check_sizes

if _forced := os.environ.get("MLBENCH_SIMD"):
    _core.use_simd(_forced)


def native_rows(X: np.ndarray) -> np.ndarray:
    """The same values as contiguous uint8, float32 or float64, without a copy if they are so already."""
    dtype: type = np.float64
    if X.dtype.kind == "f" and X.itemsize <= 4:
        dtype = np.float32
    elif X.dtype.kind != "f" and (X.dtype == np.uint8 or (X.min() >= 0 and X.max() <= 255)):
        dtype = np.uint8
    rows: np.ndarray = np.ascontiguousarray(X, dtype)
    return rows if rows.flags.aligned else rows.copy()


class NativeClassifier(Classifier, ABC):
    """A classifier whose boxes live in the core.

    The core numbers classes in order of arrival, so that a new one relabels nothing. ``_class_order`` maps
    those numbers to indices in the sorted ``classes_``.
    """

    _refuses_nan_itself = True
    _boxes: Any
    _class_order: np.ndarray
    n_jobs: int | None

    @abstractmethod
    def check_params(self) -> None:
        """Refuse bad parameters."""

    @abstractmethod
    def _start(self, X: np.ndarray, stats: _core.ColumnStats, *, online: bool) -> None:
        """Make an empty ``_boxes`` for rows like these."""

    @abstractmethod
    def _learn(self, X: np.ndarray, stats: _core.ColumnStats, codes: np.ndarray, *, online: bool) -> None:
        """Give the core these rows."""

    @abstractmethod
    def _arrays(self) -> dict[str, np.ndarray]:
        """The core's contents, as they are stored."""

    @abstractmethod
    def _restore(self, stored: SimpleNamespace, codes: np.ndarray) -> None:
        """Check the stored arrays, then make ``_boxes`` from them."""

    @writes
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn rows of shape (n_samples, n_features) afresh. A fit that fails leaves the model as it was."""
        return self._refit(X, y, None, online=False)

    @writes
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows, once each. New classes may arrive at any time, so ``classes`` is optional."""
        if not hasattr(self, "_boxes"):
            return self._refit(X, y, classes, online=True)
        self.check_params()
        rows, labels = self._training_rows(X, y, reset=False)
        rows = native_rows(rows)
        stats = _core.ColumnStats(rows, self._threads)
        self._learn(rows, stats, self._codes(labels, classes), online=True)
        return self

    def _refit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, *, online: bool) -> Self:
        self.check_params()
        before = vars(self).copy()
        try:
            self.__dict__.pop("classes_", None)
            self._class_order = np.empty(0, np.intp)
            rows, labels = self._training_rows(X, y, reset=True)
            if self.n_features_in_ > _core.MAX_FEATURES:
                raise ValueError(
                    f"X has {self.n_features_in_:,} features; the limit is {_core.MAX_FEATURES:,}"
                )
            rows = native_rows(rows)
            stats = _core.ColumnStats(rows, self._threads)
            self._start(rows, stats, online=online)
            self._learn(rows, stats, self._codes(labels, classes), online=online)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _codes(self, labels: np.ndarray, declared: ArrayLike | None) -> np.ndarray:
        """The core's number for each label."""
        indices, moved = self._add_classes(labels, declared)
        if len(moved) < len(self.classes_):
            fresh = np.ones(len(self.classes_), bool)
            fresh[moved] = False
            self._class_order = np.concatenate([moved[self._class_order], np.flatnonzero(fresh)])
        return np.argsort(self._class_order)[indices]

    def _class_indices(self, ids: ArrayLike) -> np.ndarray:
        """Each box's class, as an index in ``classes_``."""
        return self._class_order[self._boxes.labels(ids)].reshape(np.shape(ids))

    @property
    def _threads(self) -> int:
        return count_threads(self.n_jobs)

    @property
    def _all_ids(self) -> np.ndarray:
        return np.arange(len(self._boxes))

    @property
    def simd_(self) -> str:
        """The instruction set of the kernels in use."""
        return _core.simd()

    @reads
    def __getstate__(self) -> dict[str, Any]:
        state = {
            name: value
            for name, value in super().__getstate__().items()
            if name not in ("_boxes", "_class_order")
        }
        if hasattr(self, "_boxes"):
            state["arrays"] = {
                "labels": self._class_indices(self._all_ids).astype(np.int32),
                **self._arrays(),
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "arrays"})
        if "arrays" in state:
            self.check_params()
            n_classes, _ = check_sizes(self)
            stored = SimpleNamespace(**state["arrays"])
            self._class_order = np.arange(n_classes)
            self._restore(stored, check_array(stored, "labels", "iu", (None,), 0, n_classes - 1))

    def check_state(self) -> None:
        """Refuse a stored model without boxes. ``__setstate__`` checks them before the core sees them."""
        if not isinstance(getattr(self, "_boxes", None), _core.Artmap | _core.Neighbors):
            raise ValueError("the model's arrays are missing")
