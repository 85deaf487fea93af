"""Numbers as tables show them. What was not measured is a dash."""

from collections.abc import Callable
from functools import wraps

from mlbench.results.metrics import METRICS

MISSING = "–"

Format = Callable[[float | None], str]


def _or_missing(show: Callable[[float], str]) -> Format:
    return wraps(show)(lambda value: MISSING if value is None else show(value))


@_or_missing
def percent(fraction: float) -> str:
    """Two decimals, and never 100% for less than everything."""
    return f"{min(fraction, 0.9999) if fraction < 1 else fraction:.2%}"


@_or_missing
def decimal(value: float) -> str:
    """Four decimals, and never 1 for less."""
    return f"{round(min(value, 0.9999) if value < 1 else value, 4) + 0.0:.4f}"


@_or_missing
def kappa(value: float) -> str:
    return f"{value:.3f}"


@_or_missing
def points(difference: float) -> str:
    return f"{round(100 * difference, 2) + 0.0:+.2f} pt"


@_or_missing
def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@_or_missing
def count(value: float) -> str:
    """Exact below 10,000, and to three figures from there: ``15.4M``."""
    if value < 10_000:
        return f"{value:,.0f}"
    rounded = float(f"{value:.3g}")
    unit, size = next((u, s) for u, s in (("G", 1e9), ("M", 1e6), ("k", 1e3)) if rounded >= s)
    return f"{_three_figures(rounded / size)}{unit}"


@_or_missing
def seconds(value: float) -> str:
    if value < 0.9995e-3:
        return f"{value * 1e6:.0f} µs"
    if value < 0.9995:
        return f"{_three_figures(value * 1e3)} ms"
    return f"{_three_figures(value)} s"


@_or_missing
def milliseconds(value: float) -> str:
    return seconds(value / 1e3)


def _three_figures(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 9.995 else f"{value:.2f}"


def interval(bounds: tuple[float, float] | None, metric: str = "accuracy") -> str:
    if bounds is None:
        return MISSING
    if format_of(metric) is percent:
        return "–".join(percent(bound).removesuffix("%").replace("100.00", "100") for bound in bounds)
    return ("–" if bounds[0] >= 0 else " to ").join(f"{bound:.3f}" for bound in bounds)


def difference(value: float, metric: str) -> str:
    return points(value) if format_of(metric) is percent else f"{value:+.4f}"


def trait(value: bool | None) -> str:
    return "unknown" if value is None else "yes" if value else "no"


def p_value(p: float | None) -> str:
    return MISSING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


_FRACTIONS = ("accuracy", "disagreement", "forgetting", "retrieval", "fidelity", "_percent")


def format_of(name: str) -> Format:
    """How to show a record's field or detail, judged by its name."""
    if name in METRICS:
        return percent if METRICS[name].percent else decimal
    if name.endswith("seconds"):
        return seconds
    if name.endswith("_ms") or "_ms_" in name:
        return milliseconds
    if "kappa" in name:
        return kappa
    if name.endswith(_FRACTIONS):
        return percent
    return count if name.endswith(("parameters", "bytes", "per_second")) else number
