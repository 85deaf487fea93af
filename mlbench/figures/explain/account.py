"""A model's own explanation of one row, put in the user's terms: their columns, units and row numbers."""

from functools import cached_property
from typing import Any

import numpy as np

from mlbench.figures.explain.columns import Column, Columns, in_full
from mlbench.figures.explain.subject import Subject, source_rows
from mlbench.report import numbers
from mlbench.schema import Explanation, Reference, Split, UserError

MOST_FEATURES, MOST_SCORES, MOST_ROWS = 10, 10, 12


def largest(parts: np.ndarray) -> list[int]:
    """The positions of the parts that weigh most either way, from the most positive down."""
    count = min(MOST_FEATURES, np.count_nonzero(parts) or len(parts))
    ranked = np.argsort(-abs(parts), kind="stable")[:count]
    return ranked[np.argsort(-parts[ranked], kind="stable")].tolist()


class Answer:
    """The pipeline's ``label`` for row ``index`` and, if it gives probabilities, its ``chance``."""

    def __init__(self, subject: Subject, index: int) -> None:
        self.subject, self.index, self.row = subject, index, subject.rows([index])
        self.inputs, step = subject.inputs(self.row), subject.pipeline[-1]
        self.label = np.ravel(step.predict(self.inputs)).tolist()[0]
        self.chance: float | None = None
        if hasattr(step, "predict_proba"):
            place = np.asarray(step.classes_).tolist().index(self.label)
            self.chance = float(step.predict_proba(self.inputs)[0][place])
        self.calibrated = hasattr(step, "calibrated_classes_")

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.subject)

    def headline(self) -> str:
        return f"{self.subject.title(self.index)}: {self.subject.verdict(self.index, self.label)}"

    def remarks(self) -> list[str]:
        if self.chance is None:
            return []
        kind = "calibrated probability" if self.calibrated else "probability"
        return [f"Its {kind} for {self.label} is {numbers.percent(self.chance)}."]


class Account(Answer):
    """An answer with the explanation that the model itself gives, ``why``."""

    def __init__(self, subject: Subject, index: int) -> None:
        super().__init__(subject, index)
        [why] = subject.model.explain(self.inputs)
        if not isinstance(why, Explanation):
            raise UserError(f"explain() of {subject.name} must give mlbench.schema.Explanation objects")
        self.why: Explanation = why

    def remarks(self) -> list[str]:
        remarks, model = super().remarks(), self.subject.model
        if self.why.label != self.label:
            remarks.append(
                f"Calibration changed the answer: the model itself says {self.why.label}, "
                "and the explanation is of that answer."
            )
        if hasattr(model, "implied_labels"):
            remarks.append(
                "The answer comes first, and the winner is retrieved from that class. Retrieval "
                f"from all classes would say {model.implied_labels(self.inputs)[0]}."
            )
        return remarks

    @cached_property
    def references(self) -> dict[str, Reference]:
        """The winner and the rival, then any other prototypes that vote, by their place among the votes."""
        found = {
            role: each for role, each in (("Winner", self.why.winner), ("Rival", self.why.rival)) if each
        }
        leaders = {each.index for each in found.values()}
        return found | {
            f"Vote {i}": voter
            for i, voter in enumerate(self.why.neighbors, 1)
            if voter.kind == "prototype" and voter.index not in leaders
        }

    def describe(self, reference: Reference) -> str:
        """A reference in one sentence, with the training rows behind it."""
        data, at_hand = self.subject.training, self.subject.training_rows(reference.rows)
        rows = source_rows(data, at_hand).tolist() if data and not self.subject.training_files else []
        value = f"of class {reference.label}; {reference.measure} {in_full(reference.value)}"
        if reference.kind == "training row":
            return f"training row {rows[0]}, {value}" if rows else f"a training row {value}"
        name = "the Gaussian" if reference.kind == "gaussian" else f"{reference.kind} {reference.index},"
        if reference.age is not None:
            age = f"age {reference.age:,}" + (f", last taught by training row {rows[0]}" if rows else "")
            return f"{name} {value}; {age}"
        if reference.kind == "prototype":
            near = f"; nearest training rows: {', '.join(map(str, rows))}" if rows else ""
            return f"{name} {value}; {reference.weight:.1%} of the votes{near}"
        if not (count := len(reference.rows)):
            return f"{name} {value}"
        listed = ", ".join(map(str, sorted(rows)[:MOST_ROWS])) + ", ..." * (count > MOST_ROWS)
        if count == 1:
            return f"{name} {value}; built from " + (f"training row {listed}" if rows else "one training row")
        return f"{name} {value}; built from {count:,} training rows" + f": {listed}" * bool(rows)

    @cached_property
    def parts(self) -> np.ndarray | None:
        """Each column's part in the winner's lead over the rival."""
        if self.why.contributions is None or not self.why.rival or self.subject.computed:
            return None
        parts = self.columns.totals(np.asarray(self.why.contributions))
        return np.where(abs(parts) > 1e-9 * abs(parts).max(), parts, 0.0)  # the rest are rounding errors

    @cached_property
    def shown(self) -> list[tuple[Column, float | None]]:
        """The columns to show, with their parts: those that separate winner and rival most, if known."""
        if self.parts is not None:
            found = [(self.columns[i], self.parts[i]) for i in largest(self.parts)]
        elif self.boxes and not self.subject.image_shape:
            found = [(column, None) for column in self.columns[:MOST_FEATURES]]
        else:
            return []
        return [] if all(column.kind == "text" for column, _ in found) else found

    @cached_property
    def boxes(self) -> dict[str, tuple[Any, Any]]:
        """The corners of those references that have any in the user's own space."""
        boxed = {role: (r.lower, r.upper) for role, r in self.references.items() if r.lower is not None}
        return {} if self.subject.computed else boxed

    def test(self, split: Split) -> tuple[str, str]:
        """What a tree found true of the row, and the row's own value."""
        sign, i = "≤" if split.below else ">", split.feature
        if self.subject.computed:
            return f"feature {i} {sign} {in_full(split.threshold)}", in_full(self.inputs[0][i])
        name, value = self.columns.input_names[i], self.columns.cell(self.columns.owner[i], self.row)
        if self.columns.owner[i].kind == "text":
            value = in_full(self.inputs[0][i])
        if self.columns.is_flag(i):
            return f"{name}: {'no' if split.below else 'yes'}", value
        return f"{name} {sign} {in_full(self.columns.units(i, split.threshold))}", value

    def scores(self) -> list[tuple[Any, float, float]]:
        """The likeliest classes, with their log-likelihoods and probabilities."""
        ranked = sorted(self.why.scores.items(), key=lambda item: -item[1])
        weights = np.exp([score - ranked[0][1] for _, score in ranked])
        return [
            (*item, weight / weights.sum())
            for item, weight in zip(ranked[:MOST_SCORES], weights, strict=False)
        ]
