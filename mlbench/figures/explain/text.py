"""An account of one answer, as lines for a terminal."""

from collections.abc import Iterator

from mlbench.figures.explain.account import Account, number
from mlbench.report import layout
from mlbench.report.document import Column, Table
from mlbench.report.text import plain

INDENT, MOST_MISTAKES = 8, 8


def lines(account: Account, width: int) -> Iterator[str]:
    yield from layout.wrap(plain(f"{account.subject()}: {account.verdict()}."), width)
    yield ""
    for role, reference in account.references.items():
        for i, line in enumerate(layout.wrap(plain(account.describe(reference)), width - INDENT)):
            yield ("" if i else role).ljust(INDENT) + line
    for table in (_voters(account), _path(account), _scores(account), _features(account)):
        if table.rows:
            yield ""
            yield from layout.wrap(plain(table.caption), width)
            yield from (line for line, _ in layout.lines(table, width))
    notes = []
    if any(reference.rows for reference in account.references.values()):
        notes.append("Rows are numbered from 0, in the order of the data's source.")
    if count := len(account.mistakes):
        listed = ", ".join(map(str, account.mistakes[:MOST_MISTAKES])) + "..." * (count > MOST_MISTAKES)
        notes.append(
            f"The model gets {count:,} of {len(account.data.y_test):,} samples wrong: --index {listed}"
        )
    if notes:
        yield ""
        yield from (line for note in notes for line in layout.wrap(note, width))


def _voters(account: Account) -> Table:
    rows = [[str(i + 1), account.describe(voter)] for i, voter in enumerate(account.why.neighbors)]
    return Table("The votes", [Column(""), Column("Voter", numeric=False)], rows)


def _path(account: Account) -> Table:
    rows = [[str(i + 1), account.test(s), account.value(s.feature)] for i, s in enumerate(account.why.path)]
    return Table("The path", [Column("Step"), Column("Found", numeric=False), Column("Sample")], rows)


def _scores(account: Account) -> Table:
    rows = [[str(label), number(score), f"{chance:.2%}"] for label, score, chance in account.scores()]
    columns = [Column("Class", numeric=False), Column("Log-likelihood"), Column("Probability")]
    return Table("The likeliest classes, priors included", columns, rows)


def _features(account: Account) -> Table:
    features, parts = account.features(), account.why.contributions
    columns = {
        "Feature": [account.names[f] for f in features],
        "Sample": [account.value(f) for f in features],
    }
    for role, reference in account.references.items():
        if (corners := account.corners(reference)) is not None:
            columns[role] = [account.span(f, *corners[:, f]) for f in features]
    caption = "The features"
    if parts is not None and account.why.rival:
        columns["Part"] = ["+" * bool(parts[f] > 0) + number(parts[f], 3) for f in features]
        caption = f"What separates them: a positive part speaks for {account.why.label}, a negative one for "
        caption += str(account.why.rival.label)
    if len(features) < len(account.inputs):
        caption += f" ({len(features)} of {len(account.inputs):,} features)"
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(caption, [Column(title, numeric=title != "Feature") for title in columns], rows)
