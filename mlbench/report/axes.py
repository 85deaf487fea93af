"""The axes of the page's charts: where a value lies, and which values get a tick."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_MOST_TICKS = 6
_MARGIN = 0.07


@dataclass
class Axis:
    """``scale`` takes a value to a line on which the axis runs from ``low`` to ``high``."""

    title: str
    scale: Callable[[float], float]
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def place(self, value: float) -> float:
        """0 at the axis's start, 1 at its end."""
        return (self.scale(value) - self.low) / (self.high - self.low)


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


def axis(title: str, values: Sequence[float], show: Callable[[float], str]) -> Axis:
    """Logarithmic where the values span more than a factor of 20."""
    smallest = max(min((value for value in values if value > 0), default=0), 1e-30)
    if min(values) >= 0 and max(values) > 20 * smallest:

        def scale(value: float) -> float:
            return math.log10(max(value, smallest / 2))

        low, high = _ends([scale(value) for value in values], 1)
        return Axis(f"{title} (log scale)", scale, low, high, [(t, show(t)) for t in _log_ticks(low, high)])
    low, high = _ends(values, max(max(map(abs, values)) / 50, 1e-30) if any(values) else 1)
    ticks = [tick for tick in _even_ticks(low, high) if tick >= 0 or min(values) < 0]
    if all(float(value).is_integer() for value in values):
        ticks = [tick for tick in ticks if tick.is_integer()]
    return Axis(title, float, low, high, [(tick, show(tick)) for tick in ticks])


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.6g}%"


def accuracy_axis(values: Sequence[float], spread_errors: bool = False) -> Axis:
    """``spread_errors`` gives each halving of the errors the same room, if they differ enough to need it."""
    if spread_errors and max(values) < 1 and 1 - min(values) > 8 * (1 - max(values)):

        def scale(value: float) -> float:
            return -math.log10(1 - value)

        low, high = _ends([scale(value) for value in values], 1)
        ticks = [(1 - error, _percent(1 - error)) for error in _log_ticks(-high, -low) if error <= 1]
        return Axis("Accuracy (errors on a log scale)", scale, low, high, ticks)
    low, high = _ends(values, max(1, *map(abs, values)) / 100)
    ticks = [(tick, _percent(tick)) for tick in _even_ticks(low, high) if 0 <= tick <= 1 + 1e-9]
    return Axis("Accuracy", float, low, high, ticks)
