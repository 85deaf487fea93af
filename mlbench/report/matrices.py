"""A row's confusion matrix, as the page shows it."""

from dataclasses import dataclass

import numpy as np

from mlbench.report.document import Column, Table
from mlbench.results.row import Row

_MOST_CLASSES = 30
_MOST_MISTAKES = 15


@dataclass
class Matrix:
    """Each of ``cells`` is (count, shade from 0 to 1). With too many classes, ``mistakes`` instead."""

    row: Row
    worst: str
    classes: list[str]
    cells: list[list[tuple[int, float]]]
    mistakes: Table | None = None


def matrix(row: Row) -> Matrix:
    classes, cells = row.classes(), row.confusion_cells()
    wrong = [(truth, said, n) for (truth, said), n in cells.most_common() if truth != said][:_MOST_MISTAKES]
    worst = "It made no mistakes."
    if wrong:
        truth, said, n = wrong[0]
        total = sum(count for (name, _), count in cells.items() if name == truth)
        worst = f"Worst confusion: “{truth}” taken for “{said}”, {n:,} of {total:,} times."
    if len(classes) > _MOST_CLASSES:
        columns = [
            Column("True class", numeric=False),
            Column("Predicted class", numeric=False),
            Column("Rows"),
        ]
        lines = [[truth, said, f"{n:,}"] for truth, said, n in wrong]
        return Matrix(
            row, worst, [], [], Table(f"Commonest mistakes, of {len(classes):,} classes", columns, lines)
        )
    counts = row.confusion()[1]
    shades = np.sqrt(counts / counts.sum(axis=1, keepdims=True, dtype=float).clip(min=1)).round(2)
    shaded = [list(zip(c, s, strict=True)) for c, s in zip(counts.tolist(), shades.tolist(), strict=True)]
    return Matrix(row, worst, classes, shaded)
