"""What a model stores, and the checks of a state that was read from a file."""

from typing import Any

import numpy as np


class Derives:
    """For a model that predicts with something built from its stored arrays, which is not stored itself."""

    _derived: list[Any]

    def _derive(self) -> Any:
        raise NotImplementedError

    def _ready(self) -> Any:
        """What ``_derive`` gives, built when first needed. Set ``_derived = []`` when the arrays change."""
        if not self._derived:
            self._derived[:] = [self._derive()]
        return self._derived[0]

    def catch_up(self) -> None:
        """Do now what ``partial_fit`` left for the next prediction."""
        self._ready()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_derived"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _derived=[])


def check_bounds(bounds: Any) -> None:
    """Refuse ``bounds`` that are not None or a finite (low, high)."""
    try:
        if bounds is None or (len(bounds) == 2 and -np.inf < bounds[0] < bounds[1] < np.inf):
            return
    except (TypeError, ValueError):
        pass
    raise ValueError(f"bounds must be None or (low, high) with low < high, not {bounds!r}")


def as_float32(X: np.ndarray) -> np.ndarray:
    try:
        with np.errstate(over="raise"):
            return X.astype(np.float32, copy=False)
    except FloatingPointError:
        raise ValueError("this model works in float32, and a value is too large for that") from None


def check_array(
    model: Any,
    name: str,
    kinds: str,
    shape: tuple[int | None, ...],
    low: float = -np.inf,
    high: float = np.inf,
) -> np.ndarray:
    """The attribute ``name``, if it is an array of finite values from ``low`` to ``high``.

    ``kinds`` lists the allowed ``dtype.kind`` letters. ``None`` in ``shape`` allows any length.
    """
    array = getattr(model, name, None)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds:
        raise ValueError(f"{name} is missing or has the wrong type")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{name} has shape {array.shape}, which does not fit the rest of the model")
    if array.dtype.kind in "iuf" and not (np.isfinite(array) & (array >= low) & (array <= high)).all():
        raise ValueError(f"{name} holds values that are out of range")
    return array


def check_sizes(model: Any) -> tuple[int, int]:
    """The numbers of classes and of features, if the model has at least one of each."""
    n_classes = len(check_array(model, "classes_", "iufbUO", (None,)))
    n_features = getattr(model, "n_features_in_", None)
    if not (n_classes and isinstance(n_features, int | np.integer) and n_features > 0):
        raise ValueError("the model has no classes or no features")
    return n_classes, int(n_features)
