"""Cells -> numbers, as people write them: a decimal point or comma, grouped digits, a currency or a %."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbench.cells.parallel import parallel_map
from mlbench.cells.table import Options, Table
from mlbench.schema import UserError

# In lower case. MISSING holds in any column; the rest of BLANKS only among numbers, as None can be a word.
MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n"})
BLANKS = MISSING | {"none", "missing", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!", "#ref!"}

MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one that groups thousands
SPACES = " '’\xa0\u202f\u2009"
CURRENCY = "[$€£¥₹]"
UNIT = f"(?P<unit>{CURRENCY}|%)"
HEAD = 200


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{grouping}{SPACES}][0-9]{{3}})+)"
    digits = rf"({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?"
    amount = rf"({CURRENCY}[{SPACES}]?)?[-−]?{digits}([{SPACES}]?({CURRENCY}|%))?"
    return rf"^([-+−]{CURRENCY}?{digits}([{SPACES}]?({CURRENCY}|%))?|{amount}|\({amount}\))$"


PATTERNS = {style: _pattern(*marks) for style, marks in MARKS.items()}
ANY_NUMBER = "|".join(PATTERNS.values())
_any_number = re.compile(ANY_NUMBER)


def is_number(cell: str) -> bool:
    return len(cell) < 400 and _any_number.match(cell) is not None


@dataclass(frozen=True)
class Numbers:
    """The columns that hold only numbers, NaN where missing, and the file's decimal mark if it shows one."""

    columns: dict[str, np.ndarray]
    decimal: str | None
    other_mark: list[str]  # the columns that can be read only with the other mark


def read_numbers(
    table: Table, names: list[str], options: Options, usual: str | None = None, ask: bool = False
) -> Numbers:
    """A column such as 1,234 reads either way. Other columns settle it, or else ``usual``, or the user.

    Outside files with semicolons, 1.234 is taken to have a decimal point unless ``ask`` is set.
    """
    # One allocation, which goes back to the system when freed; the allocator would hoard one for each column.
    typed = [name for name in names if table.columns[name].type != pa.string()]
    block = dict(zip(typed, np.empty((len(typed), len(table))), strict=True))

    def read(name: str) -> dict[str | None, np.ndarray]:
        if name not in block:
            return _readings(table.columns[name])
        pieces = [chunk.to_numpy(zero_copy_only=False) for chunk in table.columns[name].chunks]
        return {None: np.concatenate([np.empty(0), *pieces], out=block[name])}

    readings = dict(zip(names, parallel_map(read, names, len(table)), strict=True))
    only = {name: style for name, ways in readings.items() if len(ways) == 1 for style in ways if style}
    shown = set(only.values()) | ({table.decimal} if table.decimal else set())
    decimal = options.decimal or (next(iter(shown)) if len(shown) == 1 else None if shown else usual)
    likelier = options.decimal or table.decimal or ("comma" if table.separator == ";" else "point")
    other_mark = [name for name, style in only.items() if style != likelier and len(shown) > 1]
    columns = {}
    for name, ways in readings.items():
        if len(ways) == 1:
            (columns[name],) = ways.values()
        elif ways:
            row = int(np.flatnonzero(np.nan_to_num(ways["point"] - ways["comma"]))[0])
            cell = table.columns[name][row].as_py()
            if decimal is None and (ask or "," in cell or table.separator == ";"):
                raise UserError(
                    f"{table.place(name, row)} could be {ways['point'][row]:g} or {ways['comma'][row]:g}: "
                    f"set {options.prefix}decimal=point or {options.prefix}decimal=comma"
                )
            columns[name] = ways[decimal or "point"]
    parallel_map(lambda name: _check_values(table, name, columns[name]), columns, len(table))
    return Numbers(columns, decimal or (likelier if shown else None), other_mark)


def _check_values(table: Table, name: str, values: np.ndarray) -> None:
    cells = table.columns[name]
    if (infinite := np.isinf(values)).any():
        raise UserError(f"{table.place(name, infinite.argmax())} is infinite: correct it, or empty the cell")
    if (found := units(cells)) is None:
        return
    first = found.drop_null()[0].as_py()
    # Among percentages, a bare 0.3 is 30%, but 30 could be either.
    unlike = pc.not_equal(found, first).fill_null(False).to_numpy()
    unlike = unlike | ((first == "%") & found.is_null().to_numpy() & (np.abs(values) > 1))
    if unlike.any():
        raise UserError(
            f"{table.place(name, unlike.argmax())} is not in {first} as other cells are: use one unit"
        )


def units(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Each cell's currency sign or %, null where it has none; None if no cell has one."""
    if cells.type != pa.string() or not pc.any(pc.match_substring_regex(cells, UNIT)).as_py():
        return None
    return pc.struct_field(pc.extract_regex(cells, UNIT), "unit")


def strays(cells: pa.ChunkedArray) -> np.ndarray:
    """The rows that keep a column from being numbers: words, or else those with the rarer decimal mark."""
    cells = _without_blanks(cells)
    unlike = [
        np.flatnonzero(~pc.match_substring_regex(cells, pattern).fill_null(True).to_numpy())
        for pattern in PATTERNS.values()
    ]
    return min(unlike, key=len)


def _readings(cells: pa.ChunkedArray) -> dict[str | None, np.ndarray]:
    """The values under each decimal mark that fits every cell; under None if the mark makes no difference."""
    head = _without_blanks(cells[:HEAD])
    if (values := _cast(cells)) is None:
        if _cast(head) is None and not _fit(head, ANY_NUMBER):
            return {}
        cells = _without_blanks(cells)
        values = _cast(cells)
    if values is not None:  # plain numbers, which need no pattern unless they all look like 1.234
        if not _fit(head, PATTERNS["comma"]):
            return {"point": values}
        if not pc.any(pc.match_substring(cells, ".")).as_py():
            return {None: values}
        cells = _without_blanks(cells)
        if _fit(cells, PATTERNS["comma"]):
            return {"point": values, "comma": _convert(cells, "comma")}
        return {"point": values}
    styles = [style for style, pattern in PATTERNS.items() if _fit(head, pattern) and _fit(cells, pattern)]
    ways: dict[str | None, np.ndarray] = {style: _convert(cells, style) for style in styles}
    same = len(ways) == 2 and np.array_equal(ways["point"], ways["comma"], equal_nan=True)
    return {None: ways["point"]} if same else ways


def _cast(cells: pa.ChunkedArray) -> np.ndarray | None:
    """Piece by piece, since Arrow is slow to fail."""
    try:
        cells[:HEAD].cast(pa.float64())
        return pa.chunked_array([chunk.cast(pa.float64()) for chunk in cells.chunks], pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


_BLANK_CELLS = pa.array(sorted(BLANKS))


def _without_blanks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim(cells, ' \t\n\xa0\u202f\u200b\ufeff"')
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), _BLANK_CELLS), pa.scalar(None, pa.string()), cells)


def _fit(cells: pa.ChunkedArray, pattern: str) -> bool:
    if len(cells) <= HEAD:  # Arrow would take longer to compile the pattern
        return all(re.match(pattern, cell) for cell in cells.drop_null().to_pylist())
    return bool(pc.all(pc.match_substring_regex(cells.combine_chunks(), pattern), min_count=0).as_py())


def _convert(cells: pa.ChunkedArray, style: str) -> np.ndarray:
    decimal, grouping = MARKS[style]
    cells = pc.replace_substring(pc.replace_substring(cells, grouping, ""), decimal, ".")
    if (values := _cast(cells)) is not None:
        return values
    plain = pc.replace_substring_regex(pc.replace_substring(cells, "−", "-"), "[^-+0-9.eE]", "")
    values = plain.cast(pa.float64()).to_numpy()
    values = np.where(pc.match_substring(cells, "%").fill_null(False).to_numpy(), values / 100, values)
    return np.where(pc.starts_with(cells, "(").fill_null(False).to_numpy(), -values, values)
