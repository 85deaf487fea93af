"""What our classifiers share: checks of parameters, rows and labels, and the number of threads."""

from collections.abc import Collection
from functools import cache
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mlbench.labels import encode

# It reads several files, which would take longer than a one-row prediction.
_cpu_count = cache(joblib.cpu_count)


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, whole: bool = False, open_low: bool = False
) -> None:
    """Refuse a parameter that is not a finite number from ``low`` to ``high``."""
    kinds = (int, np.integer) if whole else (float, int, np.floating, np.integer)
    is_number = isinstance(value, kinds) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and value != np.inf and not (open_low and value == low)):
        span = f"{'(' if open_low else '['}{low}, {high}{')' if high == np.inf else ']'}"
        raise ValueError(f"{name} must be a {'whole ' if whole else ''}number in {span}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a parameter that is not one of ``choices``."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def count_threads(n_jobs: Any) -> int:
    """Threads for ``n_jobs``, as in scikit-learn: None is one, -1 every usable CPU, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, (int, np.integer)) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    return int(n_jobs) if int(n_jobs) > 0 else max(1, _cpu_count() + 1 + int(n_jobs))


def agreeing(probabilities: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """``probabilities``, changed in place so that each row's largest is that of its class in ``winners``."""
    rows = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    probabilities[rows, winners[rows]] = probabilities[rows].max(axis=1) * (1 + 1e-6)
    probabilities[rows] /= probabilities[rows].sum(axis=1, keepdims=True)
    return probabilities


def _is_finite(X: np.ndarray) -> bool:
    step = 1 + 2**18 // X.shape[1]  # in pieces, so that the answers stay in the cache
    return all(np.isfinite(X[start : start + step]).all() for start in range(0, len(X), step))


class Classifier(ClassifierMixin, BaseEstimator):
    """The base of our classifiers. Plain arrays skip scikit-learn's validation, which would take most of an
    online model's time for one row.

    The harness reads three attributes of a fitted model where it has them: ``n_parameters_`` (numbers stored
    to predict), ``n_epochs_`` (passes over the training rows) and ``details_`` (a dict of JSON values).
    A ``check_params()`` method refuses bad parameters, for ``fit`` and for the harness before any work.
    """

    classes_: np.ndarray
    n_features_in_: int
    _refuses_nan_itself = False

    def _is_plain(self, X: Any, *, reset: bool = False) -> bool:
        """Whether scikit-learn's validation would pass ``X`` through as it is."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size > 0
            and (reset or X.shape[1] == self.n_features_in_)
            and not hasattr(self, "feature_names_in_")
            and X.dtype.kind in "iubf"
            and (X.dtype.kind != "f" or self._refuses_nan_itself or _is_finite(X))
        )

    def _test_rows(self, X: ArrayLike) -> np.ndarray:
        """Finite numeric rows of the fitted width, in the dtype that they came in."""
        if not hasattr(self, "classes_"):
            check_is_fitted(self, "classes_")
        if self._is_plain(X):
            return np.asarray(X)
        return validate_data(self, X, reset=False, ensure_all_finite=not self._refuses_nan_itself)

    def _training_rows(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        """Finite numeric rows and their class labels. ``reset`` starts afresh, with any width."""
        if self._is_plain(X, reset=reset):
            rows, labels = np.asarray(X), np.asarray(y)
            if labels.shape == (len(rows),) and labels.dtype.kind in "iubU":
                self.n_features_in_ = rows.shape[1]
                return rows, labels
        rows, labels = validate_data(self, X, y, reset=reset, ensure_all_finite=not self._refuses_nan_itself)
        if labels.dtype.kind not in "iubU":
            check_classification_targets(labels)
        return rows, labels

    def _add_classes(self, y: np.ndarray, declared: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Widen the sorted ``classes_`` to cover ``y`` and ``declared``.

        Returns the index of each label of ``y``, and the new index of each earlier class.
        """
        known = getattr(self, "classes_", y[:0])
        if declared is None and len(known) and y.dtype.kind == known.dtype.kind != "O":
            places = known.searchsorted(y)
            if (known.take(places, mode="clip") == y).all():
                return places, np.arange(len(known))
        present, codes = encode(y)
        parts = [
            part for part in (known, present, np.asarray(() if declared is None else declared)) if len(part)
        ]
        if len({isinstance(part[0], str) for part in parts}) > 1:
            raise ValueError("labels must be all text or all numbers, in every batch")
        self.classes_ = np.unique(np.concatenate(parts))
        return np.searchsorted(self.classes_, present)[codes], np.searchsorted(self.classes_, known)
