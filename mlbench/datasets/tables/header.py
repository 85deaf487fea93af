"""Finds where a table starts among a file's first rows, and whether that row names the columns."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mlbench.cells.numbers import BLANKS, is_number
from mlbench.cells.table import Options, loosely
from mlbench.cells.wording import counted, listing
from mlbench.schema import UserError

SAMPLE_ROWS = 1000
SAMPLE_CELLS = 100_000
MAX_TITLE_ROWS = 100


@dataclass(frozen=True)
class Start:
    """``names`` is empty without a header. ``body`` is the index of the first row of data."""

    names: list[str]
    body: int
    notes: list[str]


def find_start(path: Path, rows: list[list[str]], options: Options) -> Start:
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise UserError(f"{path} has no rows")
    first = None if options.header is False else _row_with_names(rows, filled, options.expected)
    has_header = first is not None
    if first is None:
        first = _first_full_row(rows, filled)
        has_header = _is_header(path, rows[first:], options) if options.header is None else options.header
    above = [" ".join(filter(None, row)) for row in rows[:first] if any(row)]
    notes = [f"Skipped {counted(len(above), 'line')} above the table: {listing(above, 1)}"] if above else []
    return Start(rows[first] if has_header else [], first + has_header, notes)


def _row_with_names(rows: list[list[str]], filled: list[int], expected: tuple[str, ...]) -> int | None:
    """The row with most of the expected names. A title may hold one too, but is not as full."""
    names = {loosely(name) for name in expected if not is_number(name)}
    hits = [len(names.intersection(map(loosely, set(row)))) for row in rows[:MAX_TITLE_ROWS] if names]
    usual = _usual(filled)
    candidates = [i for i, count in enumerate(hits) if count and 2 * filled[i] > usual]
    best = max(candidates, key=lambda i: hits[i], default=None)
    return None if best is None or _is_data(rows[best], rows, names) else best


def _is_data(row: list[str], rows: list[list[str]], names: set[str]) -> bool:
    """Whether the names in a row with numbers are values of their columns: a class given as the target."""
    places = [position for position, cell in enumerate(row) if loosely(cell) in names]
    others = [other for other in rows if other != row and len(other) == len(row)]
    return any(map(is_number, row)) and all(any(other[i] == row[i] for other in others) for i in places)


def _usual(counts: list[int]) -> int:
    return max(Counter(filter(None, counts)).items(), key=lambda item: item[::-1])[0]


def _first_full_row(rows: list[list[str]], filled: list[int]) -> int:
    """A row of data may be sparse, so only a sparse row that starts with a word is taken for a title."""
    usual, width = _usual(filled), _usual([len(row) for row in rows if any(row)])
    for i, row in enumerate(rows):
        worded = filled[i] == 1 or not is_number(next(filter(None, row), ""))
        if 2 * filled[i] > usual and len(row) >= width - 1 and not row[0].startswith("# "):
            return i
        if filled[i] > 2 and len(row) == width and not worded:
            return i
    return next(i for i, count in enumerate(filled) if count)


def _is_header(path: Path, rows: list[list[str]], options: Options) -> bool:
    """Whether the first row is unlike the rows below it."""
    top = rows[0]
    numbered = top[1:] if top[0] == "" else top
    counts = [str(i) for i in range(len(numbered))]
    is_default = len(numbered) > 1 and numbered[:-1] == counts[:-1]  # pandas' names for an array's columns
    is_default &= numbered[-1:] == counts[-1:] or (
        len(numbered) > 2 and all(row[-1:] != top[-1:] for row in rows[1:])
    )
    if is_default:
        columns = zip(*(row for row in rows[1:] if len(row) == len(top)), strict=True)
        if (
            top[0] == ""
            or len(top) > 5
            or any(a.isdigit() and not any(map(str.isdigit, b)) for a, b in zip(top, columns, strict=False))
        ):
            return True
    votes: Counter[str] = Counter()
    for position, cell in enumerate(top):
        below = [row[position] for row in rows[1:] if position < len(row)]
        below = [value for value in below if value.lower() not in BLANKS]
        if cell.lower() in BLANKS:
            continue
        if below and 10 * sum(map(is_number, below[:20])) >= 9 * len(below[:20]):
            votes["alike" if is_number(cell) else "above numbers"] += 1
        elif is_number(cell) or cell in below:
            votes["alike"] += 1
        elif below and 4 * len(set(below)) <= len(below):
            votes["above repeats"] += 1
    if votes["above numbers"] > votes["alike"] or (votes["above repeats"] and not votes["alike"]):
        return True
    if votes.keys() == {"alike"} and not is_default:
        return False
    if options.expected and not votes:  # a few rows of text, whose header lacks the expected names
        return True
    raise UserError(
        f"cannot tell whether the first row of {path.name} ({listing(top, 5)}) is a header: "
        f"set {options.prefix}header=true or {options.prefix}header=false"
    )
