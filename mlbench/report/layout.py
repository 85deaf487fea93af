"""A table as lines of a given width, with nothing cut off.

rich's Table shortens what does not fit and takes seconds over thousands of rows, so only its measure of
text is used. A table that is too wide gives way in steps: columns go beneath their neighbours, the gaps
narrow, text wraps, a long name takes a line of its own, and at last the columns continue in a further block.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from mlbench.report.document import Table
from mlbench.report.text import plain

_NARROWEST_TEXT = 12


@dataclass
class _Stack:
    """A column on the screen. Each of its cells, the title first, is a list of lines."""

    cells: list[list[str]]
    numeric: bool
    width: int


def _length(text: str) -> int:
    return len(text) if text.isascii() else _cells(text)


_cells = lru_cache(maxsize=1024)(cell_len)


def wrap(text: str, width: int) -> list[str]:
    """Break between words, and within a word only if it is longer than a line."""
    if _length(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and _length(lines[-1]) + 1 + _length(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    return lines


def _stacks(table: Table, stacked: bool) -> list[_Stack]:
    stacks: list[_Stack] = []
    for i, column in enumerate(table.columns):
        texts = [plain(column.title), *(plain(row[i]) for row in table.rows)]
        if stacked and column.under and stacks:
            indent = "" if column.numeric else " "
            for cell, text in zip(stacks[-1].cells, texts, strict=True):
                cell += [indent + text] if text else []
            stacks[-1].width = max(stacks[-1].width, len(indent) + max(map(_length, texts)))
        else:
            stacks.append(_Stack([[text] for text in texts], column.numeric, max(map(_length, texts))))
    return stacks


def _total(stacks: list[_Stack], gap: int) -> int:
    return sum(stack.width for stack in stacks) + gap * (len(stacks) - 1)


def _longest_word(cell: list[str]) -> int:
    return max([_length(word) + line.startswith(" ") for line in cell for word in line.split()], default=0)


def _least(stack: _Stack, width: int) -> int:
    """The least width at which numbers stay whole, and words of any ordinary length too."""
    if stack.numeric:
        return stack.width
    return min(stack.width, max(_NARROWEST_TEXT, min(max(map(_longest_word, stack.cells)), width // 3)))


def _blocks(table: Table, width: int) -> Iterator[tuple[list[_Stack], int]]:
    """The columns that go side by side, and the gap between them."""
    if _total(stacks := _stacks(table, stacked=False), 2) <= width:
        yield stacks, 2
        return
    first, *rest = _stacks(table, stacked=True)
    least = {id(stack): _least(stack, width) for stack in (first, *rest)}
    room = width - sum(least[id(stack)] + 1 for stack in rest)
    if room >= _NARROWEST_TEXT:
        least[id(first)] = min(least[id(first)], room)

    def needs(block: list[_Stack], gap: int) -> int:
        return sum(least[id(stack)] + gap for stack in block) - gap

    blocks = [[first]]
    for stack in rest:
        if len(blocks[-1]) > 1 and needs([*blocks[-1], stack], 1) > width:
            blocks.append([first])
        blocks[-1].append(stack)
    for block in blocks:
        gap = 2 if needs(block, 2) <= width else 1
        fitted = [_Stack(stack.cells, stack.numeric, least[id(stack)]) for stack in block]
        for _ in range(width - needs(block, gap)):
            short = [new for new, old in zip(fitted, block, strict=True) if new.width < old.width]
            if short:
                min(short, key=lambda stack: stack.width).width += 1
        yield fitted, gap


def _padded(cell: list[str], stack: _Stack) -> list[str]:
    padded = []
    for text in cell:
        room = stack.width - _length(text)
        if room >= 0:
            padded.append(" " * room + text if stack.numeric else text + " " * room)
        else:
            indent = " " * text.startswith(" ")
            parts = [indent + part for part in wrap(text.strip(), stack.width - len(indent))]
            padded += [part + " " * (stack.width - _length(part)) for part in parts]
    return padded


def _row(i: int, stacks: list[_Stack], gap: int) -> Iterator[str]:
    cells = [stack.cells[i] for stack in stacks]
    if _longest_word(cells[0]) > stacks[0].width:
        yield from wrap("".join(cells[0]), _total(stacks, gap))
        cells[0] = []
    for parts in zip_longest(*map(_padded, cells, stacks)):
        yield (
            (" " * gap).join([part or " " * s.width for part, s in zip(parts, stacks, strict=True)]).rstrip()
        )


def lines(table: Table, width: int) -> Iterator[tuple[str, str]]:
    """Each line with its role: ``header``, ``rule``, ``heading`` or ``row``."""
    for n, (stacks, gap) in enumerate(_blocks(table, width)):
        total = _total(stacks, gap)
        if n:
            yield "", "row"
        yield from ((line, "header") for line in _row(0, stacks, gap))
        yield "─" * total, "rule"
        for i in range(len(table.rows)):
            if i in table.headings:
                for line in wrap(plain(table.headings[i]), width - 4):
                    yield f"── {line} " + "─" * (total - 4 - _length(line)), "heading"
            yield from ((line, "row") for line in _row(i + 1, stacks, gap))
