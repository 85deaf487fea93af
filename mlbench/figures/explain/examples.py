"""The real messages and pictures behind an answer."""

from typing import Any, NamedTuple

import numpy as np

from mlbench.datasets.splits import take
from mlbench.figures.explain.account import Answer
from mlbench.figures.explain.columns import excerpt
from mlbench.figures.explain.subject import Subject, source_rows
from mlbench.models.common.preprocessing import RAW

MOST_SEARCHED, MOST_SIMILAR = 20_000, 5


class Example(NamedTuple):
    """A training row, with its ``number`` in the data's source; or else a training picture's ``file``."""

    number: str = ""
    label: str = ""
    row: Any = None
    file: str = ""

    def content(self, subject: Subject, width: int = 300) -> str:
        return subject.short_name(self.file) if self.file else message(subject, self.row, width)


def has_pictures(subject: Subject) -> bool:
    return bool(subject.image_shape or subject.files or subject.training_files)


def has_messages(subject: Subject) -> bool:
    return bool(subject.prepare.free_text_columns_)


def message(subject: Subject, row: Any, width: int = 300) -> str:
    """The free text of one row."""
    return " ".join(excerpt(row.iloc[0, at], width) for at in subject.prepare.free_text_columns_)


def training_examples(subject: Subject, rows: Any, most: int) -> list[Example]:
    """The first of the training ``rows`` that are at hand."""
    data, rows = subject.training, subject.training_rows(rows)[:most]
    if len(subject.training_files) or not data:
        return [Example(file=subject.training_files[row]) for row in rows]
    return [
        Example(str(source_rows(data, row)), str(data.y_train[row]), take(data.X_train, np.array([row])))
        for row in rows
    ]


def similar_examples(answer: Answer) -> list[Example]:
    """For text and pictures, the training rows nearest to the answer's in the model's input space."""
    subject = answer.subject
    if subject.prepare.categories in RAW or not (has_messages(subject) or has_pictures(subject)):
        return []
    rows, values = subject.training_sample(MOST_SEARCHED)
    if not rows:
        return []
    gaps = np.asarray(subject.inputs(values), np.float32) - np.asarray(answer.inputs, np.float32)
    nearest = np.argsort(np.nansum(gaps**2, axis=1), kind="stable")[:MOST_SIMILAR]
    return training_examples(subject, [rows[i] for i in nearest], MOST_SIMILAR)
