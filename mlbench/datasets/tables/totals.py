"""Tells the rows that are samples from remarks, and from last rows of totals."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mlbench.cells.numbers import read_numbers
from mlbench.cells.table import Options, Table
from mlbench.cells.wording import counted
from mlbench.schema import UserError

STATISTICS: dict[str, tuple[Callable[..., Any], ...]] = {
    "(grand )?totals?|sum": (np.sum, len),
    "mean|average|avg": (np.mean,),
    "median": (np.median,),
    "sd|std|stdev": (np.std, lambda values: np.std(values, ddof=1)),
    "min(imum)?": (np.min,),
    "max(imum)?": (np.max,),
    "count": (len,),
}
CHECKED_COLUMNS = 20
COMMON_SHARE = 0.25


def samples(table: Table, target: str, options: Options, notes: list[str]) -> np.ndarray:
    """Which rows are samples."""
    usable = table.filled() > (len(table.columns) > 2)
    if remarks := int((~usable).sum()):
        notes.append(f"Left out {counted(remarks, 'row')} with at most one cell filled")
    return without_totals(table, usable, target, options, notes)


def without_totals(
    table: Table, usable: np.ndarray, target: str, options: Options, notes: list[str]
) -> np.ndarray:
    """The mask ``usable``, less the last rows that hold a statistic of those above."""
    usable, suspects = usable.copy(), {}
    for last in np.flatnonzero(usable)[::-1] if table.block is None else ():
        name, cells = next((name, cells) for name, cells in table.columns.items() if cells[last].is_valid)
        word = cells[last].as_py()
        kinds = [kind for kind in STATISTICS if re.fullmatch(f"({kind}):?", str(word).strip(), re.IGNORECASE)]
        if not kinds or cells.index(word).as_py() != last:
            break
        suspects[last] = name, word, STATISTICS[kinds[0]]
    for row, (name, word, statistics) in reversed(suspects.items()):
        above = usable & (np.arange(len(usable)) < row)
        label = table.columns.get(target)
        is_unlabelled = name == target or (label is not None and not label[row].is_valid)
        if _sums_up(table, above, row, statistics, is_unlabelled, options):
            usable[row] = False
            notes.append(f"Left out the row at the end that starts with {word}")
    return usable


def _sums_up(
    table: Table,
    above: np.ndarray,
    row: int,
    statistics: tuple[Callable[..., Any], ...],
    is_unlabelled: bool,
    options: Options,
) -> bool:
    """Whether the numbers in ``row`` are the statistic of their columns: SD is also a state, Max a name."""
    tolerance = 0.05 if is_unlabelled else 0.005  # a row with no label, or one of its own, is little loss
    verdicts, has_numbers = [], False
    for name in [name for name, cells in table.columns.items() if cells[row].is_valid][:CHECKED_COLUMNS]:
        try:
            column = read_numbers(table, [name], options).columns[name]
        except (KeyError, UserError):
            continue
        values, value = column[above & ~np.isnan(column)], column[row]
        if len(values) < 2 or np.isnan(value):
            continue
        has_numbers = True
        if not is_unlabelled and (values == value).sum() > max(2, COMMON_SHARE * len(values)):
            continue  # any sample could have it: 1 is the maximum of every 0/1 column
        decimals = len(np.format_float_positional(value, trim="-").partition(".")[2])
        is_sample = values.min() <= value <= values.max() and value in values
        rounding = 0 if is_sample and not decimals else 0.5 * 10.0**-decimals
        with warnings.catch_warnings(action="ignore"):
            exact = np.array([statistic(values) for statistic in statistics])
        is_stale_sum = np.sum in statistics and value > values.max() + np.ptp(values)
        verdicts.append(is_stale_sum or np.isclose(value, exact, tolerance, rounding).any())
    if not verdicts:
        return np.sum in statistics and not has_numbers
    return any(verdicts) if is_unlabelled else 2 * sum(verdicts) > len(verdicts)
