"""Cells -> categories. Each distinct value is looked at once, however many rows there are."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from mlbench.datasets.tables.numbers import MISSING
from mlbench.datasets.tables.table import tidy

WHOLE = re.compile(r"(-?[0-9]+)[.,]00?")
SHORT_CODE = 2


@dataclass(frozen=True)
class Words:
    """Each row's index into the distinct ``values``; -1 where it has none."""

    codes: np.ndarray
    values: list[str]

    @classmethod
    def of(cls, *parts: pa.ChunkedArray) -> Self:
        """The cells of all ``parts`` in turn, tidied, with 1.0 written as 1."""
        chunks = [chunk.cast(pa.large_string()) for part in parts for chunk in part.chunks]
        encoded = pa.chunked_array(chunks, pa.large_string()).combine_chunks().dictionary_encode()
        return cls(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()).map(_plain)

    def map(self, change: Callable[[str], str | None]) -> Self:
        """Values that become equal are merged, and those that become empty go missing."""
        index: dict[str, int] = {}
        moved = [index.setdefault(new, len(index)) if (new := change(old)) else -1 for old in self.values]
        return type(self)(np.array([*moved, -1])[self.codes], list(index))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def merged(self, key: Callable[[str], object]) -> Self:
        """Values with the same key take the commonest of their spellings."""
        counts = Counter(dict(sorted(zip(self.values, self.counts().tolist(), strict=True))))
        spelling = {key(value): value for value, _ in reversed(counts.most_common())}
        return self.map(lambda value: spelling[key(value)])

    def in_one_case(self) -> Self:
        """Yes and YES are one value. Among short codes, such as a and A or Aa and AA, case is meaning."""
        return self.merged(folded) if _ignores_case(self.values) else self

    def without_missing(self) -> Self:
        return self.map(lambda value: None if value.lower() in MISSING else value)

    def spelled_as(self, known: list[str]) -> Self:
        """With the spelling that the training rows had."""
        spelling = {folded(value): value for value in known}
        exact = set(known)
        is_clear = len(spelling) == len(known)
        return self.map(
            lambda value: spelling.get(folded(value), value) if is_clear and value not in exact else value
        )

    def series(self) -> pd.Series:
        return pd.Series(pd.array(self.values, dtype="str").take(self.codes, allow_fill=True))


def folded(value: str) -> str:
    """Without letter case, full-width forms or a final full stop."""
    return unicodedata.normalize("NFKC", value).casefold().removesuffix(".")


def _plain(cell: str) -> str:
    cell = tidy(cell)
    if (
        len(cell) > 1 and cell[0] == cell[-1] == '"'
    ):  # quotes that a space after the separator kept in the cell
        cell = cell[1:-1].strip()
    return whole[1] if (whole := WHOLE.fullmatch(cell)) else cell


def _ignores_case(values: Iterable[str]) -> bool:
    return any(len(value) > SHORT_CODE for value in values)
