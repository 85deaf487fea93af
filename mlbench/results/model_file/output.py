"""Long columns -> the CSV that ``spreadsheet.to_csv`` would write, without a Python call for each cell."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mlbench.results.spreadsheet import to_csv

# Cells that may need quotes, lose a control character, or start like a formula.
SPECIAL = r'[",\p{Cc}]|^\p{Z}*[-+=@]'
# A signed number, or the label + or -, is no formula.
SIGNED = r"^[-+][0-9.,]*([eE][-+]?[0-9]+)?$"
TEXT = pa.large_string()


def columns_to_csv(names: list[str], columns: list[Any]) -> str:
    lines = pc.binary_join_element_wise(*map(_cells, columns), pa.scalar(",", TEXT))
    whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return to_csv([names]) + pc.binary_join(whole, pa.scalar("\n", TEXT))[0].as_py() + "\n"


def _cells(column: Any) -> pa.Array:
    cells = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else pa.array(column)
    if pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    cells = cells.cast(TEXT).fill_null("")
    if is_number:
        return cells
    signed = pc.match_substring_regex(cells, SIGNED)
    special = pc.and_not(pc.match_substring_regex(cells, SPECIAL), signed)
    distinct = cells.filter(special).dictionary_encode()
    guarded = to_csv([value] for value in distinct.dictionary.to_pylist()).split("\n")[:-1]
    cells = pc.replace_with_mask(cells, special, pa.array(guarded, TEXT).take(distinct.indices))
    quote, nothing = pa.scalar('"', TEXT), pa.scalar("", TEXT)
    quoted = pc.binary_join_element_wise(quote, cells, quote, nothing)
    return pc.if_else(pc.and_(signed, pc.match_substring(cells, ",")), quoted, cells)
