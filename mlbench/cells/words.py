"""Cells -> categories. Each distinct value is looked at once, however many rows there are."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.cells.numbers import MISSING
from mlbench.cells.table import tidy

WHOLE = re.compile(r"(-?[0-9]+)[.,]00?")
SHORT_CODE = 2
MAX_CATEGORIES = 100  # of a column, that a model tells apart


@dataclass(frozen=True)
class Words:
    """Each row's index into the distinct ``values``; -1 where it has none."""

    codes: np.ndarray
    values: list[str]

    @classmethod
    def of(cls, *parts: pa.ChunkedArray) -> Self:
        """The cells of all ``parts`` in turn, tidied, with 1.0 written as 1."""
        chunks = [chunk.cast(pa.large_string()) for part in parts for chunk in part.chunks]
        encoded = pa.chunked_array(chunks, pa.large_string()).dictionary_encode().combine_chunks()
        return cls(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()).map(plain)

    def map(self, change: Callable[[str], str | None]) -> Self:
        """Values that become equal are merged, and those that become empty go missing."""
        index: dict[str, int] = {}
        moved = [index.setdefault(new, len(index)) if (new := change(old)) else -1 for old in self.values]
        are_in_place = moved == list(range(len(moved)))
        return type(self)(self.codes if are_in_place else np.array([*moved, -1])[self.codes], list(index))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def in_one_case(self, training_rows: int) -> Self:
        """Yes and YES become whichever is commoner in the first ``training_rows``.

        Among short codes, such as a and A or Aa and AA, case is meaning and stays.
        """
        keys = {value: folded(value) for value in self.values}
        if len(set(keys.values())) == len(keys) or all(len(value) <= SHORT_CODE for value in keys):
            return self
        counts = Words(self.codes[:training_rows], self.values).counts().tolist()
        spelling = {keys[value]: value for _, value in sorted(zip(counts, self.values, strict=True))}
        return self.map(lambda value: spelling[keys[value]])

    def without_missing(self) -> Self:
        return self.map(lambda value: None if value.lower() in MISSING else value)

    def spelled_as(self, known: list[str]) -> Self:
        """With the spelling that the training rows had."""
        return self.map(respelling(known))

    def series(self) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(self.codes, pd.Index(self.values, dtype="str")))


def respelling(known: list[str]) -> Callable[[str], str]:
    """Gives a value the spelling that it has among ``known``, if only one of them can be meant."""
    exact = set(known)
    spellings: dict[str, list[str]] = {}
    for value in known:
        spellings.setdefault(folded(value), []).append(value)
        if re.fullmatch("0[0-9]+", value):  # spreadsheets and pandas read 007 as 7
            spellings.setdefault(str(int(value)), []).append(value)
    case_counts = len(set(map(folded, known))) < len(exact)

    def respell(value: str) -> str:
        found = spellings.get(folded(value), [])
        return found[0] if len(found) == 1 and value not in exact and not case_counts else value

    return respell


def as_text(*parts: pa.ChunkedArray) -> pd.Series:
    """The cells of all ``parts`` in turn, as they were written."""
    chunks = [chunk.cast(pa.large_string()) for part in parts for chunk in part.chunks]
    return pd.Series(pa.chunked_array(chunks, pa.large_string()), dtype="str")


def folded(value: str) -> str:
    """Without letter case, full-width forms or a final full stop."""
    return unicodedata.normalize("NFKC", value).casefold().removesuffix(".")


def plain(cell: str) -> str:
    cell = tidy(cell)
    if (
        len(cell) > 1 and cell[0] == cell[-1] == '"'
    ):  # quotes that a space after the separator kept in the cell
        cell = cell[1:-1].strip()
    return whole[1] if (whole := WHOLE.fullmatch(cell)) else cell
