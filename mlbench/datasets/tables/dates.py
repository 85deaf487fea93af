"""Recognises dates in their many spellings, and turns them into numbers that rise with time."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from mlbench.cells.numbers import BLANKS
from mlbench.cells.table import loosely

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = f"({'|'.join(MONTHS)})[a-z]{{0,6}}\\.?"
YEAR = r"(1[6-9]|2[01])\d\d"
DAY = r"[0-3]?\d(st|nd|rd|th|\.)?"
CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
DATE = re.compile(
    rf"([a-z]{{3,9}},? )?({YEAR}(?P<a>[-/.]) ?[01]?\d(?P=a) ?[0-3]?\d\.?"
    rf"|[0-3]?\d(?P<b>[-/.]) ?[0-3]?\d(?P=b) ?({YEAR}|\d\d)|{YEAR}年\d\d?月\d\d?日"
    rf"|({DAY}[- /]?{MONTH}|{MONTH}[- /]{DAY}(?=[-, /])|{MONTH}),?[- /]?({YEAR}|\d\d)"
    rf"|{YEAR}[- ]{MONTH}([- ]{DAY})?"
    rf"|{YEAR}[-/][01]\d|[01]?\d/{YEAR}|{YEAR}-?q[1-4]|{YEAR}[01]\d[0-3]\d(?=[t ])"
    rf"|{MONTH} {DAY}(?= .* {YEAR}$))"
    rf"((t|,? |_)({CLOCK}|\d{{6}}) ?(z|[a-z]{{3,4}}|[-+]\d\d(:?\d\d)?)?( {YEAR})?)?",
    re.IGNORECASE,
)
IS_CLOCK = re.compile(CLOCK, re.IGNORECASE)
DAY_OR_MONTH_FIRST = re.compile(r"(\w+,? )?\d\d?[-/.] ?\d\d?[-/.]")
DATE_NAME = re.compile(r"\b(date|datetime|timestamp|time|day|dt|ts|dob|datum|fecha)\b| (at|on)$")
EVENT_NAME = re.compile(r"\w{3,}ed|when|seen|born|due|start|end")
SAMPLE = 50

# Spreadsheets count days from 1900, and Unix seconds (or thousandths, and so on) from 1970.
ANY_DAY = (7306, 54789)  # 1920 to 2050
RECENT_DAY = (32874, 51136)  # 1990 to 2040
RECENT_SECOND = (6.3e8, 2.2e9)


def words_of(name: str) -> str:
    """A column's name in lower case, with camelCase split into words."""
    return loosely(re.sub("(?<=[a-z])(?=[A-Z])|[.]", " ", name))


def sample_of(cells: pa.ChunkedArray, size: int = SAMPLE) -> list[str]:
    """Evenly spaced cells that are not blank, as text."""
    cells = cells.drop_null() if cells.null_count else cells
    picked = [cells[i].as_py() for i in range(0, len(cells), len(cells) // size + 1)]
    return [text for cell in picked if (text := str(cell).strip()).lower() not in BLANKS]


def is_date_text(cells: pa.ChunkedArray, pattern: re.Pattern[str] = DATE) -> bool:
    if cells.type != pa.string():
        return False
    sample = sample_of(cells)
    return 10 * sum(len(cell) < 60 and bool(pattern.fullmatch(cell)) for cell in sample) > 9 * len(sample)


def date_evidence(name: str, values: np.ndarray) -> str | None:
    """``sure`` or ``possible`` if numbers are dates: 20240131, a spreadsheet's day numbers or Unix time."""
    if abs(values[0]) < ANY_DAY[0]:
        return None
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not low < high:
        return None
    words = words_of(name)
    is_named = bool(DATE_NAME.search(words))
    for digits in (1, 1e2, 1e6, 1e8):  # after the month: none, the day, its minute or its second
        if low >= 190001 * digits and high < 210013 * digits:
            known = values[np.isfinite(values)]
            month, day = known // digits % 100, known * 100 // digits % 100
            if ((month >= 1) & (month <= 12) & (day <= 31) & (known % 1 == 0)).all():
                return "sure" if is_named or digits > 1 or "month" in words else "possible"
    spans = [RECENT_DAY, *(np.multiply(RECENT_SECOND, 1000**power) for power in range(4))]
    if any(first <= low and high <= last for first, last in spans):
        return "sure" if is_named or EVENT_NAME.fullmatch(words) else "possible"
    return "sure" if is_named and ANY_DAY[0] <= low and high <= ANY_DAY[1] else None


def date_readings(cells: pa.ChunkedArray) -> list[np.ndarray]:
    """Each cell's time in microseconds, NaN if it has none. 01/02/2024 may leave two readings."""
    try:
        cells[:SAMPLE].cast(pa.timestamp("us"))  # Arrow is slow to fail
        return [cells.cast(pa.timestamp("us")).cast(pa.int64()).to_numpy().astype(np.float64)]
    except pa.ArrowInvalid:
        pass
    encoded = pc.utf8_trim_whitespace(cells).dictionary_encode().combine_chunks()
    values = encoded.dictionary.to_pandas().str.replace("[年月]", "-", regex=True).str.replace("日", "")
    example = next((value for value in values if DATE.fullmatch(value)), "")
    orders = (False, True) if DAY_OR_MONTH_FIRST.match(example) else (False,)
    readings = [_parse(values, example, day_first) for day_first in orders]
    fewest = min(np.isnan(times).sum() for times in readings)
    codes = encoded.indices.fill_null(-1).to_numpy()
    return [np.append(times, np.nan)[codes] for times in readings if np.isnan(times).sum() == fewest]


def _parse(values: pd.Series, example: str, day_first: bool) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # of the day's place, which the caller settles
        style = guess_datetime_format(example, dayfirst=day_first) or "mixed"
        times = pd.to_datetime(values, format=style, dayfirst=day_first, errors="coerce", utc=True)
        if style != "mixed" and times.isna().any():  # such as midnight, written without its time
            others = values[times.isna()]
            later = pd.to_datetime(others, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
            times = pd.concat([times.dropna(), later]).sort_index()
    micros = ((times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(1, "us")).to_numpy(np.float64, copy=True)
    if DAY_OR_MONTH_FIRST.match(example):  # pandas swaps day and month wherever the given order fails
        month = values.str.extract(r"(\d+)\D+(\d+)")[int(day_first)].astype(float)
        micros[month.to_numpy() > 12] = np.nan
    return micros
