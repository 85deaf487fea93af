"""The axes of charts: where a value lies, and which values get a tick."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlbench.results.metrics import METRICS

_MOST_TICKS = 6
_MARGIN = 0.07


@dataclass
class Axis:
    """``scale`` takes a value to a line on which the axis runs from ``low`` to ``high``.

    A score's axis also has the ``inverse``, and both of its functions take arrays, as matplotlib needs.
    """

    title: str
    scale: Callable[[Any], Any]
    low: float
    high: float
    ticks: list[tuple[float, str]]
    inverse: Callable[[Any], Any] | None = None

    def place(self, value: float) -> float:
        """0 at the axis's start, 1 at its end."""
        return float(self.scale(value) - self.low) / (self.high - self.low)


def _ends(values: Sequence[float], least: float) -> tuple[float, float]:
    low, high = min(values), max(values)
    margin = max((high - low) * _MARGIN, (least - (high - low)) / 2)
    return low - margin, high + margin


def _even_ticks(low: float, high: float) -> list[float]:
    decade = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(decade * m for m in (1, 2, 5, 10, 20) if (high - low) / (decade * m) <= _MOST_TICKS)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    """Round values between 10**low and 10**high."""
    decades = range(math.floor(low), math.ceil(high) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        ticks = [m * 10.0**d for d in decades for m in multiples if low <= d + math.log10(m) <= high]
        if len(ticks) <= _MOST_TICKS:
            break
    return ticks[:: math.ceil(len(ticks) / _MOST_TICKS) or 1]


def axis(title: str, values: Sequence[float], show: Callable[[float], str], linear: bool = False) -> Axis:
    """Logarithmic where the values span more than a factor of 20."""
    smallest = max(min((value for value in values if value > 0), default=0), 1e-30)
    if not linear and min(values) >= 0 and max(values) > 20 * smallest:

        def scale(value: float) -> float:
            return math.log10(max(value, smallest / 2))

        low, high = _ends([scale(value) for value in values], 1)
        return Axis(f"{title} (log scale)", scale, low, high, [(t, show(t)) for t in _log_ticks(low, high)])
    low, high = _ends(values, max(max(map(abs, values)) / 50, 1e-30) if any(values) else 1)
    ticks = [tick for tick in _even_ticks(low, high) if tick >= 0 or min(values) < 0]
    if all(float(value).is_integer() for value in values):
        ticks = [tick for tick in ticks if tick.is_integer()]
    return Axis(title, float, low, high, [(tick, show(tick)) for tick in ticks])


def score_axis(values: Sequence[float], name: str = "accuracy", test_rows: int = 0) -> Axis:
    """Better is higher. Given ``test_rows``, errors that differ widely go on a log scale."""
    metric = METRICS[name]
    sign, perfect = metric.sign, metric.bounds[metric.greater_is_better]

    def show(value: float) -> str:
        return f"{100 * value:.6g}%" if metric.percent else f"{value:.6g}"

    slack = 0.5 / max(test_rows, 1)  # half a mistake, so that a perfect score has a place
    errors = [sign * (perfect - value) + slack for value in values]
    if test_rows and min(errors) > 0 and max(errors) > 8 * min(errors):

        def scale(value: Any) -> Any:
            return -np.log10(np.maximum(sign * (perfect - value) + slack, 1e-12))

        def inverse(height: Any) -> Any:
            return perfect - sign * (10.0**-height - slack)

        low, high = _ends([-math.log10(error) for error in errors], 1)
        marked = [
            perfect - sign * error
            for error in (*_log_ticks(-high, -low), 0)
            if error > 1.5 * slack or not error
        ]
        ticks = [(t, show(t)) for t in marked if t >= metric.bounds[0] and low <= scale(t) <= high]
        return Axis(f"{metric.title} (errors on a log scale)", scale, low, high, ticks, inverse)

    def upright(value: Any) -> Any:
        return sign * value

    low, high = _ends([sign * value for value in values], max(1, *map(abs, values)) / 100)
    marked = [sign * tick + 0.0 for tick in _even_ticks(low, high)]
    ticks = [(t, show(t)) for t in marked if metric.bounds[0] - 1e-9 <= t <= metric.bounds[1] + 1e-9]
    return Axis(metric.title + " (lower is better)" * (sign < 0), upright, low, high, ticks, upright)
