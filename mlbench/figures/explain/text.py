"""Explanations as lines for a terminal."""

from collections.abc import Iterable, Iterator

import numpy as np

from mlbench.cells.wording import counted
from mlbench.figures.explain import examples
from mlbench.figures.explain.account import Account, Answer, largest
from mlbench.figures.explain.attribution import Attribution
from mlbench.figures.explain.columns import Columns, in_full
from mlbench.figures.explain.examples import Example
from mlbench.figures.explain.overview import Overview
from mlbench.figures.explain.subject import Subject
from mlbench.report import layout, numbers
from mlbench.report.document import Column, Table
from mlbench.report.text import plain

INDENT, MOST_MISTAKES, MOST_IMPORTANT, MOST_VOTERS = 8, 8, 25, 25
PAGE_LINES = 72
SIMILAR = "The most similar training rows (for comparison; they do not decide the answer)"
Block = Table | list[str] | dict[str, str]  # or paragraphs, or paragraphs with a word in the margin


def page(blocks: Iterable[Block], width: int) -> str:
    """The blocks that are not empty, a blank line apart."""
    return "\n\n".join(filter(None, ("\n".join(_lines(block, width)) for block in blocks))) + "\n"


def _lines(block: Block, width: int) -> Iterator[str]:
    if isinstance(block, list):
        yield from (line for words in block for line in layout.wrap(plain(words), width))
    elif isinstance(block, dict):
        for role, words in block.items():
            for i, line in enumerate(layout.wrap(plain(words), width - INDENT)):
                yield ("" if i else role).ljust(INDENT) + line
    elif block.rows:
        yield from _lines([block.caption], width)
        yield from (line for line, _ in layout.lines(block, width))


def _table(caption: str, columns: dict[str, list[str]], left: int = 1) -> Table:
    """The first ``left`` columns hold words."""
    heads = [Column(title, numeric=i >= left) for i, title in enumerate(columns)]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(caption, heads, rows).without_empty_columns()


def account_blocks(account: Account) -> Iterator[Block]:
    why, subject = account.why, account.subject
    yield from _opening(account)
    yield {role: account.describe(reference) for role, reference in account.references.items()}
    if not any(voter.kind == "prototype" for voter in why.neighbors):
        yield _voters(account)
    found = [
        (role, example)
        for role, reference in account.references.items()
        for example in examples.training_examples(subject, reference.rows, 3)
    ]
    yield _examples(subject, "The training rows behind them", found)
    steps = [[str(i), *account.test(split)] for i, split in enumerate(why.path, 1)]
    yield Table("The path", [Column("Step"), Column("Found", numeric=False), Column("Sample")], steps)
    scores = [[str(label), in_full(score), numbers.percent(p)] for label, score, p in account.scores()]
    heads = [Column("Class", numeric=False), Column("Log-likelihood"), Column("Probability")]
    yield Table(
        "The likeliest classes, priors included" + ", before calibration" * account.calibrated, heads, scores
    )
    if account.shown:
        yield _features(account)
    notes = []
    if any(reference.age is not None for reference in why.neighbors):
        notes.append("A category's age is the number of rows seen since it last learned.")
    if rows := [row for reference in account.references.values() for row in reference.rows]:
        notes += _about_rows(subject, rows)
    yield notes + _mistakes(subject)


def attribution_blocks(answer: Answer, found: Attribution | None, similar: list[Example]) -> Iterator[Block]:
    subject = answer.subject
    yield from _opening(answer)
    if found:
        shown = largest(found.parts)
        columns = {
            "Feature": [found.names[i] for i in shown],
            "Sample": [found.values[i] for i in shown],
            "Part": [found.shown(found.parts[i]) for i in shown],
        }
        if rest := len(found.parts) - len(shown):
            others = f"{rest:,} more", "", found.shown(found.parts.sum() - found.parts[shown].sum())
            columns = {
                title: [*cells, last] for (title, cells), last in zip(columns.items(), others, strict=True)
            }
        yield _table(found.caption, columns)
        yield [found.note]
    else:
        yield [
            f"{subject.name} has no explanation of its own. artmap_prototypes names the pictures it goes by."
        ]
    yield _examples(subject, SIMILAR, [("", each) for each in similar])
    yield _mistakes(subject)


def overview_blocks(overview: Overview, width: int) -> Iterator[Block]:
    yield [f"{overview.headline()}.", *overview.subject.notes]
    if overview.prototypes:
        yield from _prototypes(overview, width)
    if found := overview.importance:
        ranked = found.ranked(10 if overview.prototypes else MOST_IMPORTANT)
        columns = {
            "Feature": [name for name, _, _ in ranked],
            "Importance": [numbers.difference(mean, found.metric) for _, mean, _ in ranked],
            "SD": [numbers.difference(spread, found.metric).lstrip("+") for *_, spread in ranked],
        }
        yield _table(found.caption + _some(len(ranked), len(found.names)), columns)
    yield overview.notes


def _opening(answer: Answer) -> Iterator[Block]:
    subject = answer.subject
    yield [f"{answer.headline()}.", *answer.remarks(), *subject.notes]
    yield {"Sample": words} if (words := examples.message(subject, answer.row, 1000)) else {}


def _some(shown: int, count: int) -> str:
    return f" ({shown} of {count:,} features)" * (shown < count)


def _voters(account: Account) -> Table:
    voters, total = account.why.neighbors, sum(voter.weight for voter in account.why.neighbors) or 1
    caption = "The votes" + f" (the first {MOST_VOTERS} of {len(voters):,})" * (len(voters) > MOST_VOTERS)
    voters, columns = voters[:MOST_VOTERS], {}
    if voters and all(voter.age is not None for voter in voters):
        taught = [examples.training_examples(account.subject, voter.rows, 1) for voter in voters]
        columns["Class"] = [str(voter.label) for voter in voters]
        columns["Category"] = [str(voter.index) for voter in voters]
        columns[voters[0].measure.capitalize()] = [in_full(voter.value, 3) for voter in voters]
        columns["Age"] = [f"{voter.age:,}" for voter in voters]
        columns["Last row"] = [found[0].number if found else "" for found in taught]
    else:
        columns["Voter"] = [account.describe(voter) for voter in voters]
    return _table(caption, columns | {"Share": [f"{voter.weight / total:.1%}" for voter in voters]})


def _examples(subject: Subject, caption: str, found: list[tuple[str, Example]]) -> Table:
    """Training examples, each after its role. Only those with something to read are listed."""
    rows = [[role, each.number, each.label, each.content(subject)] for role, each in found]
    heads = [Column("", False), Column("Row"), Column("Class", False), Column("Content", False)]
    return Table(caption, heads, [row for row in rows if row[-1]]).without_empty_columns()


def _features(account: Account) -> Table:
    shown, figures = [column for column, _ in account.shown], 3 if len(account.boxes) > 2 else 5
    columns = {
        "Feature": [column.name for column in shown],
        "Sample": ["above" if c.kind == "text" else account.columns.cell(c, account.row) for c in shown],
    }
    for role, box in account.boxes.items():
        columns[role] = [account.columns.span(column, *box, figures) for column in shown]
    caption = "The features"
    if account.parts is not None and (rival := account.why.rival):
        columns["Part"] = ["+" * bool((part or 0) > 0) + in_full(part or 0, 3) for _, part in account.shown]
        caption = f"What separates them: a positive part speaks for {account.why.label}, a negative one for "
        caption += str(rival.label)
    worded = any(column.kind != "number" for column in shown)  # words may wrap, and numbers may not
    left = 2 + len(account.boxes) if worded else 1
    return _table(caption + _some(len(shown), len(account.columns)), columns, left)


def _about_rows(subject: Subject, rows: list[int]) -> list[str]:
    if not subject.training_rows(rows):
        return [
            "The training rows are not shown: a saved model keeps none, and they could not be found again."
        ]
    return [] if subject.training_files else ["Rows are numbered from 0, in the order of the data's source."]


def _mistakes(subject: Subject) -> list[str]:
    if subject.mistakes is None or not (count := len(subject.mistakes)):
        return []
    listed = ", ".join(map(str, subject.mistakes[:MOST_MISTAKES])) + "..." * (count > MOST_MISTAKES)
    return [f"The model gets {count:,} of {len(subject.y):,} samples wrong: --index {listed}"]


def prototype_table(overview: Overview, count: int) -> Table:
    """Every prototype, with the ``count`` most relevant columns and, for text, its nearest training row."""
    subject, prototypes = overview.subject, overview.prototypes
    heads = [Column("No."), Column("Class", numeric=False), Column("Rows")]
    rows = [[str(each.index), str(each.label), f"{each.weight:.1%}"] for each in prototypes]
    columns = Columns(subject) if overview.relevant else None
    for column, _ in overview.relevant[:count]:
        if columns and column.kind in ("number", "category"):
            heads.append(Column(column.name))
            for cells, each in zip(rows, prototypes, strict=True):
                cells.append(columns.brief(column, np.asarray(each.lower)))
    if len(heads) == 3 or examples.has_messages(subject):
        heads.append(Column("Nearest training row", numeric=False))
        for cells, each in zip(rows, prototypes, strict=True):
            nearest = examples.training_examples(subject, each.rows, 1)
            cells.append("".join(f"{e.number} {e.content(subject, 100)}".strip() for e in nearest))
    caption = (
        f"The whole model: {counted(len(prototypes), 'prototype')}, with their shares of the training rows"
    )
    caption += ". ~ marks a category that is only the likeliest" * any(
        cell.startswith("~") for row in rows for cell in row[3:]
    )
    return Table(caption, heads, rows).without_empty_columns()


def _prototypes(overview: Overview, width: int) -> Iterator[Block]:
    """As many columns as fit on a page, and at least three."""
    relevant, count = overview.relevant, min(3, len(overview.relevant))
    while count < len(relevant) and len(list(_lines(prototype_table(overview, count + 1), width))) <= max(
        PAGE_LINES, len(overview.prototypes) + 4
    ):
        count += 1
    yield prototype_table(overview, count)
    if count < len(relevant):
        share = sum(share for _, share in relevant[:count])
        yield [
            f"These {count} of {len(relevant):,} columns carry {share:.0%} of the distance; "
            "a wider terminal shows more."
        ]
