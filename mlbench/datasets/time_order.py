"""Finds the columns that put a table's rows in order of time, and ranks the rows by them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from mlbench.cells.numbers import read_numbers
from mlbench.cells.table import Options, Table
from mlbench.cells.words import Words
from mlbench.datasets.tables.dates import (
    ANY_DAY,
    CALENDAR,
    IS_CLOCK,
    MONTHS,
    date_evidence,
    date_readings,
    is_date_text,
    packed_dates,
    sample_of,
    words_of,
)
from mlbench.schema import UserError

COUNTER = re.compile(
    r"(t|ts|time|timestamp|time ?step|(.* )?date|datetime|when|step|period|season|year|month|week|day|hour"
    r"|elapsed|time elapsed|(elapsed|sample|event|log|relative) time)"
    r"( ?[(\[]?(s|sec|seconds|ms|min|h|days|index|no|number)[)\]]?)?"
)
# These tell an age, not when the row was observed. A capital T is a temperature.
NOT_THE_TIME = re.compile(r"\b(birth\w*|born|dob|built|founded|model year)\b")
FEW_ROWS = 10
HEAD = 2000
MOSTLY = 0.9
IN_A_PANEL = 0.65  # three dates for each shop: two steps forwards, and one back


@dataclass(frozen=True)
class TimeOrder:
    """``ranks`` count the distinct times from 0. ``is_reversed`` if the file starts with the latest."""

    columns: list[str]
    ranks: np.ndarray
    is_reversed: bool


def named_order(table: Table, names: list[str]) -> TimeOrder:
    """The order by the columns that the user named, the coarsest first."""
    readings = [_readings(table, name) for name in names]
    for name, ways in zip(names, readings, strict=True):
        if not ways or np.isnan(ways[0]).all():
            raise UserError(
                f"dataset.time={name} must hold dates, times or numbers: {table.place(name, 0)[:-1]}"
            )
        if (unknown := np.isnan(ways[0])).any() and not _direction(ways[0]):
            raise UserError(f"{table.place(name, unknown.argmax())} is no time, which dataset.time needs")
    orders = [_order(names, list(keys)) for keys in product(*readings)]
    if all(np.array_equal(order.ranks, orders[0].ranks) for order in orders):
        return orders[0]
    if not any(_direction(order.ranks) for order in orders):
        raise UserError(
            f"{table.place(names[0], 0)} could start with the day or the month, as could all of its column: "
            "write the dates as 2024-01-31"
        )
    return min(orders, key=lambda order: _disorder(order.ranks))


def found_order(table: Table, names: list[str]) -> TimeOrder | None:
    """The order by those of the columns ``names`` that tell the time, if the rows follow it."""
    if len(table) < FEW_ROWS:
        return None
    head = table.head(HEAD)
    names = [name for name in names if name != "T" and not NOT_THE_TIME.search(words_of(name))]
    for columns, needed in _candidates(table, names):
        if len(table) > HEAD and not any(_may_be_ordered(way) for way in _readings(head, columns[0])):
            continue
        ways = product(*(_readings(table, name) for name in columns))
        orders = [_order(columns, list(keys)) for keys in ways if np.isnan(keys).mean() < 0.5]
        if orders := [order for order in orders if _direction(order.ranks, needed)]:
            return min(orders, key=lambda order: _disorder(order.ranks))
    return None


def _candidates(table: Table, names: list[str]) -> Iterator[tuple[list[str], float]]:
    """Columns that may tell the time, and the share of steps between rows that must go one way.

    Dates may start again for each station or shop. Hours and counters do so by themselves, so must not.
    """
    clocks = [name for name in names if is_date_text(table.columns[name], IS_CLOCK)]
    for name in names:
        if is_date_text(table.columns[name]):
            yield [name], MOSTLY
            yield from (([name, clock], 1) for clock in clocks[:1])  # a log of only a day or two
        elif (evidence := date_evidence(name, _some_numbers(table, name))) is not None:
            yield [name], MOSTLY if evidence == "sure" else 1
    words = {name: words_of(name) for name in names}
    parts = [next((name for name in names if part.fullmatch(words[name])), None) for part in CALENDAR]
    calendar = [name for name in parts if name is not None]
    for count in range(len(calendar), 0 if parts[0] else 1, -1):
        # A year alone may be one of study, 1 to 4, which starts again for each school.
        has_year = parts[0] and (count > 1 or not (_some_numbers(table, calendar[0]) < 1000).any())
        yield calendar[:count], MOSTLY if has_year else 1
    for name in names:
        if COUNTER.fullmatch(words[name]) or name in clocks:
            yield [name], 1


def _some_numbers(table: Table, name: str) -> np.ndarray:
    """From all over the column; just one if that is too small to be a date."""
    cells = table.columns[name]
    if isinstance(first := cells[0].as_py(), int | float) and abs(first) < ANY_DAY[0]:
        return np.array([first])
    return pd.to_numeric(sample_of(cells) or ["nan"], errors="coerce").astype(np.float64)


def _readings(table: Table, name: str) -> list[np.ndarray]:
    """The ways to read a column as numbers that rise with time; none if it is other text."""
    cells = table.columns[name]
    if is_date_text(cells) or is_date_text(cells, IS_CLOCK):
        return date_readings(cells)
    try:
        numbers = read_numbers(table, [name], Options()).columns[name]
        return (date_evidence(name, numbers) and packed_dates(numbers)) or [numbers]
    except (KeyError, UserError):
        words = Words.of(cells).without_missing()
    months = [i for word in words.values for i, names in enumerate(MONTHS) if re.match(names, word.lower())]
    return [np.array([*months, np.nan])[words.codes]] if len(months) == len(words.values) else []


def _order(names: list[str], keys: list[np.ndarray]) -> TimeOrder:
    """A row without a time takes that of the row above."""
    ranks = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        key = pd.Series(key).ffill().bfill().to_numpy() if np.isnan(key).any() else key
        ranks = _ranks(ranks * len(key) + _ranks(key)) if ranks.any() else _ranks(key)
    return TimeOrder(names, ranks, _direction(ranks) < 0)


def _ranks(key: np.ndarray) -> np.ndarray:
    steps = np.diff(key, prepend=key[:1])
    return np.cumsum(steps > 0) if (steps >= 0).all() else np.unique(key, return_inverse=True)[1]


def _steps(key: np.ndarray) -> tuple[int, int]:
    """How often it rises from one row to the next, and how often it falls."""
    steps = np.diff(key[~np.isnan(key)])
    return int((steps > 0).sum()), int((steps < 0).sum())


def _direction(key: np.ndarray, needed: float = MOSTLY) -> int:
    """1 if the rows go forwards in time, -1 if backwards, and otherwise 0."""
    rises, falls = _steps(key)
    if max(rises, falls) >= max(2, needed * (rises + falls)):
        return 1 if rises > falls else -1
    if needed == 1 or rises + falls < 10 * FEW_ROWS:
        return 0
    is_panel = 10 * len(pd.unique(key)) <= len(key)  # short series over the same few dates
    if is_panel and max(rises, falls) >= IN_A_PANEL * (rises + falls):
        return 1 if rises > falls else -1
    # Logs are often in order only roughly, such as by day but not within it.
    known = key[~np.isnan(key)][:: len(key) // HEAD + 1]
    trend = np.corrcoef(known, np.arange(len(known)))[0, 1] if np.ptp(known) else 0
    return int(np.sign(trend)) if abs(trend) > MOSTLY else 0


def _may_be_ordered(head: np.ndarray) -> bool:
    """Saves reading all of a column whose first rows already jump about."""
    return min(_steps(head)) < HEAD / 10 or len(np.unique(head)) < HEAD / 10 or _direction(head) != 0


def _disorder(ranks: np.ndarray) -> int:
    return min(_steps(ranks))
