"""A whole model: its permutation importance and, if it has few enough to list, its prototypes."""

from dataclasses import dataclass

import numpy as np

from mlbench.figures.explain.columns import Column, Columns
from mlbench.figures.explain.importance import Importance, importance
from mlbench.figures.explain.subject import Subject
from mlbench.schema import Reference, Unsupported


@dataclass(frozen=True)
class Overview:
    """``relevant`` are the columns with their shares of the prototypes' distance, largest first."""

    subject: Subject
    importance: Importance | None
    prototypes: list[Reference]
    relevant: list[tuple[Column, float]]
    notes: list[str]

    @classmethod
    def of(cls, subject: Subject) -> "Overview":
        model, relevant = subject.model, []
        prototypes = model.overview() if hasattr(model, "overview") else []
        if prototypes and not (subject.computed or subject.image_shape):
            columns = Columns(subject)
            shares = columns.totals(getattr(model, "feature_relevance_", np.ones(len(columns.input_names))))
            relevant = [(columns[i], shares[i] / shares.sum()) for i in np.argsort(-shares, kind="stable")]
        try:
            found = importance(subject)
        except Unsupported as reason:
            if not prototypes:
                raise
            return cls(subject, None, prototypes, relevant, [f"Only the prototypes are shown: {reason}."])
        return cls(subject, found, prototypes, relevant, found.notes)

    def headline(self) -> str:
        return f"What {self.subject.name} goes by" + f" on {self.subject.origin}" * bool(self.subject.origin)
