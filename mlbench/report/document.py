"""What a report says, before it is written as text, Markdown, LaTeX or HTML. Nothing here is escaped."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Column(NamedTuple):
    """``under``: short of room, it may go beneath the previous one. ``descending``: more is better."""

    title: str
    numeric: bool = True
    under: bool = False
    descending: bool = False


@dataclass
class Table:
    """``headings`` maps a row's position to a line above it. ``keys`` are the cells' values, for sorting."""

    caption: str
    columns: list[Column]
    rows: list[list[str]]
    headings: dict[int, str] = field(default_factory=dict)
    keys: list[list[float | None]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def letters(self) -> int:
        """Roughly its least width, if only text wraps."""
        total = 0
        for i, column in enumerate(self.columns):
            cells = [row[i] for row in self.rows]
            words = column.title.split() + (cells if column.numeric else " ".join(cells).split())
            total += 1 + min(max(map(len, words), default=0), 25)
        return total

    def without_empty_columns(self) -> "Table":
        kept = [i for i in range(len(self.columns)) if any(row[i] for row in self.rows)]
        rows, keys = (
            [[row[i] for i in kept] for row in self.rows],
            [[row[i] for i in kept] for row in self.keys],
        )
        return Table(self.caption, [self.columns[i] for i in kept], rows, self.headings, keys, self.notes)


@dataclass
class Section:
    title: str
    about: str
    tables: list[Table]
    answer: bool = False  # ``about`` is a conclusion, not a caption

    @property
    def paragraphs(self) -> list[str]:
        return self.about.split("\n\n") if self.answer else [self.about]
