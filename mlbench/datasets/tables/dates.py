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

# How each month's name starts in English, German, French, Spanish, Italian, Portuguese or Dutch.
MONTHS = (
    *("jan|jän|ene|gen", "feb|f[eé]v", "mar|mär|mrz|mrt|maart", "apr|avr|abr", "may|mai|mag|mei"),
    *("jun|juin|giu", "jul|juil|lug", "aug|ao[uû]|ago", "sep|set", "oct|okt|ott|out"),
    *("nov", "dec|dez|déc|dic"),
)
MONTH = rf"({'|'.join(MONTHS)})[^\W\d_]{{0,7}}\.?"
YEAR = r"(1[6-9]|2[01])\d\d"
TO_31 = r"(0?[1-9]|[12]\d|3[01])"
DAY = rf"{TO_31}(st|nd|rd|th|\.)?"
CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
DATE = re.compile(
    rf"([a-z]{{3,9}},? )?({YEAR}(?P<a>[-/._]) ?[01]?\d(?P=a) ?[0-3]?\d\.?"
    rf"|{TO_31}(?P<b>[-/.]) ?{TO_31}(?P=b) ?({YEAR}|\d\d)|{YEAR}年\d\d?月\d\d?日"
    rf"|({DAY}[- /]?{MONTH}|{MONTH}[- /]{DAY}(?=[-, /])|{MONTH}),?[- /]?({YEAR}|\d\d)"
    rf"|{YEAR}[- ]{MONTH}([- ]{DAY})?"
    rf"|{YEAR}[-/][01]\d|[01]?\d/{YEAR}|{YEAR}[- ]?(q[1-4]|w\d\d)|{YEAR}[01]\d[0-3]\d(?=[t _-])"
    rf"|{MONTH} {DAY}(?= .* {YEAR}$))"
    rf"((,? |[t_:-])({CLOCK}|\d\d([-.]?\d\d){{1,2}}) ?(z|[a-z]{{3,4}}|[-+]\d\d(:?\d\d)?)?( {YEAR})?)?",
    re.IGNORECASE,
)
NUMBERED_WORD = re.compile(r"(\D+)\d+")
IS_CLOCK = re.compile(CLOCK, re.IGNORECASE)
DAY_OR_MONTH_FIRST = re.compile(r"(\w+,? )?\d\d?[-/.] ?\d\d?[-/.]")
DATE_NAME = re.compile(
    r"\b(date|datetime|timestamp|dt|ts|dob|datum|fecha)\b| (at|on|since|until)$|^(day|time)$"
)
EVENT_NAME = re.compile(
    r"(creat|updat|modifi|visit|join|admitt|discharg|open|clos|record|observ|sampl|collect|measur|register|hir"
    r"|start|end|post|publish|submitt|issu)ed|when|seen|born"
)
CALENDAR = [
    re.compile(rf"(.* )?({names})")
    for names in (
        "(?<!per )(?<!last )year|yr|yyyy|yy|jahr|año|année",
        "(?<!of )month|mnth|mon|mo|monat|mes|mois|quarter|(?<!of )week|week of year",
        "day|dd|day of (month|year)|doy|tag|día|jour",
        "hour|hr|hh|stunde|hora|heure",
        "minute",
    )
]
SAMPLE = 50
GOLDEN = (5**0.5 - 1) / 2

# Spreadsheets count days from 1900, and Unix seconds (or thousandths, and so on) from 1970.
ANY_DAY = (7306, 54789)  # 1920 to 2050
RECENT_DAY = (32874, 51136)  # 1990 to 2040
RECENT_SECOND = (6.3e8, 2.2e9)

# Dates as one number: the powers of ten at which the year, month and day start, and the year's digits.
PACKINGS = ((4, 2, 0, 2), (0, 2, 4, 2), (0, 4, 2, 2), (0, 4, 6, 4), (0, 6, 4, 4))
MONTH_DAYS = np.array([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0])
CENTURY_TURNS = 50  # 49 is 2049, and 50 is 1950
MANY_DATES = 10


def words_of(name: str) -> str:
    """A column's name in lower case, with camelCase split into words."""
    return loosely(re.sub("(?<=[a-z])(?=[A-Z])|[.]", " ", name))


def sample_of(cells: pa.ChunkedArray, size: int = SAMPLE) -> list[str]:
    """Cells from all over the column that are not blank, as text. Uneven steps see through a cycle."""
    cells = cells.drop_null() if cells.null_count else cells
    step = len(cells) // size + 1
    rows = np.arange(0, len(cells), step)
    rows += (np.arange(len(rows)) * GOLDEN % 1 * step).astype(int)
    picked = [cells[i].as_py() for i in rows[rows < len(cells)].tolist()]
    return [text for cell in picked if (text := str(cell).strip()).lower() not in BLANKS]


def is_date_text(cells: pa.ChunkedArray, pattern: re.Pattern[str] = DATE) -> bool:
    if cells.type != pa.string():
        return False
    sample = sample_of(cells)
    words = {found and found[1] for found in map(NUMBERED_WORD.fullmatch, sample)}
    if len(words) == 1 and None not in words:  # Market 10 and Market 11 are not in March
        return False
    return 10 * sum(len(cell) < 60 and bool(pattern.fullmatch(cell)) for cell in sample) > 9 * len(sample)


def date_evidence(name: str, values: np.ndarray) -> str | None:
    """``sure`` or ``possible`` if numbers are dates: 20240131, 310124, day numbers or Unix time."""
    if abs(values[0]) < ANY_DAY[0]:
        return None
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not low < high:
        return None
    words = words_of(name)
    is_named = bool(DATE_NAME.search(words) or EVENT_NAME.fullmatch(words))
    for digits in (1, 1e2, 1e4, 1e6, 1e8):  # after the month: none, the day, its hour, minute or second
        if low >= 190001 * digits and high < 210013 * digits:
            known = values[np.isfinite(values)]
            month, day = known // digits % 100, known * 100 // digits % 100
            if ((month >= 1) & (month <= 12) & (day <= 31) & (known % 1 == 0)).all():
                return "sure" if is_named or digits > 1 or "month" in words else "possible"
    if evidence := _packed_evidence(values, is_named):
        return evidence
    for power in range(4):
        if RECENT_SECOND[0] * 1000**power <= low and high <= RECENT_SECOND[1] * 1000**power:
            return "sure" if is_named or "time" in words else "possible"
    if is_named and ANY_DAY[0] <= low and high <= ANY_DAY[1]:
        return "sure"
    if RECENT_DAY[0] <= low and high <= RECENT_DAY[1] and np.nansum(values % 10):  # round numbers are prices
        return "possible"
    return None


def _packed_evidence(values: np.ndarray, is_named: bool) -> str | None:
    """One number in 27 is a date by chance. Codes made of small parts are more often, but fill no month."""
    if not (readings := packed_dates(values[:: len(values) // (20 * SAMPLE) + 1])):
        return None
    dates = np.unique(readings[0][~np.isnan(readings[0])])
    years, months = np.unique(dates // 10_000), np.unique(dates // 100)
    if is_named:
        return "sure"
    if len(dates) < MANY_DATES or np.ptp(years) >= 2 * len(years):
        return None
    if len(months) > 1 and (dates % 100).max() >= 28:
        return "sure"
    return "possible" if 2015 <= years[0] <= 2035 else None


def packed_dates(values: np.ndarray) -> list[np.ndarray]:
    """Numbers such as 240131 or 31012024, as 20240131. Of the ways to read them, those of fewest years."""
    known = ~np.isnan(values)
    numbers, readings = values[known], []
    if not len(numbers) or numbers.min() < 10_101 or numbers.max() >= 32e6 or (numbers % 1).any():
        return []
    numbers = numbers.astype(np.int64)
    for *powers, digits in PACKINGS:
        if numbers.max() >= 10 ** (4 + digits):
            continue
        year, month, day = (numbers // 10**p % 10**n for p, n in zip(powers, (digits, 2, 2), strict=True))
        if digits == 2:
            year += np.where(year < CENTURY_TURNS, 2000, 1900)
        if ((day >= 1) & (day <= MONTH_DAYS[month.clip(max=13)]) & (year >= 1900) & (year <= 2100)).all():
            readings.append(np.full(len(values), np.nan))
            readings[-1][known] = year * 10_000 + month * 100 + day
    spans = [np.ptp(dates[known] // 10_000) for dates in readings]
    return [dates for dates, span in zip(readings, spans, strict=True) if span == min(spans)]


def date_readings(cells: pa.ChunkedArray) -> list[np.ndarray]:
    """A number for each cell that rises with its time, or NaN. 01/02/2024 may leave two readings."""
    try:
        cells[:SAMPLE].cast(pa.timestamp("us"))  # Arrow is slow to fail
        return [cells.cast(pa.timestamp("us")).cast(pa.int64()).to_numpy().astype(np.float64)]
    except pa.ArrowInvalid:
        pass
    encoded = pc.utf8_trim_whitespace(cells).dictionary_encode().combine_chunks()
    values = _in_english(encoded.dictionary.to_pandas())
    example = next((value for value in values if DATE.fullmatch(value)), "")
    orders = [False]
    if DAY_OR_MONTH_FIRST.match(example):
        parts = pc.extract_regex(encoded.dictionary, r"(?P<a>[0-9]{1,2})[^0-9]+(?P<b>[0-9]{1,2})")
        beyond = [
            (pc.struct_field(parts, part).cast(pa.int8()).fill_null(0).to_numpy() > 12).sum() for part in "ab"
        ]
        orders = [day_first for day_first in (False, True) if beyond[day_first] == min(beyond)]
    readings = [_parse(values, example, day_first) for day_first in orders]
    if np.isnan(readings[0]).mean() > 0.5 and re.match(
        YEAR, example
    ):  # such as 2024-W07, which sorts as text
        readings = [values.where(values.str.match(YEAR)).rank().to_numpy(np.float64)]
    codes = encoded.indices.fill_null(-1).to_numpy()
    return [np.append(times, np.nan)[codes] for times in readings]


def _in_english(values: pd.Series) -> pd.Series:
    """The spellings that pandas reads."""
    if values[:: len(values) // SAMPLE + 1].str.contains(r"\pL{3}").any():
        for names in MONTHS:
            values = values.str.replace(rf"(?i)(^|\PL)({names})\pL*\.?", rf"\1{names[:3]}", regex=True)
        values = values.str.replace(r"^(\pL+[-, /]*\d\d)$", r"1 \1", regex=True)  # Jan-24
    return (
        values.str.replace("[年月]", "-", regex=True)
        .str.replace(r"(/\d{4}):|日", r"\1 ", regex=True)
        .str.strip()
    )


def _parse(values: pd.Series, example: str, day_first: bool) -> np.ndarray:
    micros = np.full(len(values), np.nan)
    with warnings.catch_warnings(action="ignore"):  # of the day's place, which the caller settles
        # "mixed" is slow, so it gets only what is left, such as a midnight written without its time.
        for style in (guess_datetime_format(example, dayfirst=day_first), "mixed"):
            if style is not None and (left := np.isnan(micros)).any():
                times = pd.to_datetime(
                    values[left], format=style, dayfirst=day_first, errors="coerce", utc=True
                )
                micros[left] = np.where(times.isna(), np.nan, times.dt.as_unit("us").array.asi8)
    return micros
