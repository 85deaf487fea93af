"""The real messages and pictures behind an answer."""

from typing import Any

import numpy as np

from mlbench.datasets.splits import take
from mlbench.figures.drawing.images import rgb
from mlbench.figures.explain.account import Answer
from mlbench.figures.explain.columns import excerpt
from mlbench.figures.explain.subject import Subject, source_rows

MOST_SEARCHED, MOST_SIMILAR = 20_000, 5


def has_pictures(subject: Subject) -> bool:
    return subject.image_shape is not None


def has_messages(subject: Subject) -> bool:
    return bool(subject.prepare.free_text_columns_)


def message(subject: Subject, row: Any, width: int = 300) -> str:
    """The free text of one row."""
    return " ".join(excerpt(row.iloc[0, at], width) for at in subject.prepare.free_text_columns_)


def pictures(subject: Subject, rows: Any) -> list[np.ndarray]:
    """Rows in the data's own units, as RGB."""
    assert subject.image_shape
    return list(rgb(rows, subject.image_shape, subject.prepare.bounds or (np.min(rows), np.max(rows))))


def training_examples(subject: Subject, rows: Any, most: int) -> list[tuple[int, Any, Any]]:
    """The number in the source, the class and the content of the first training ``rows`` that are at hand."""
    if not (data := subject.training):
        return []
    return [
        (int(source_rows(data, row)), data.y_train[row], take(data.X_train, np.array([row])))
        for row in subject.training_rows(rows)[:most]
    ]


def similar_rows(answer: Answer) -> list[int]:
    """For text and pictures, the training rows nearest to the answer's in the model's input space."""
    subject, data = answer.subject, answer.subject.training
    if not data or not (has_messages(subject) or has_pictures(subject)):
        return []
    rows = np.arange(0, count := len(data.y_train), -(-count // MOST_SEARCHED))
    gaps = np.asarray(subject.inputs(take(data.X_train, rows)), np.float32) - np.asarray(
        answer.inputs, np.float32
    )
    return rows[np.argsort(np.nansum(gaps**2, axis=1), kind="stable")[:MOST_SIMILAR]].tolist()
