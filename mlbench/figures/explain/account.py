"""A model's explanation of one test sample, put in the user's terms: their columns, units and row numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mlbench.datasets.splits import take
from mlbench.figures.source import Fitted, Source, case_data
from mlbench.report.text import plain
from mlbench.results.store import Store
from mlbench.runner.build import MissingExtra, resolve
from mlbench.schema import Case, Dataset, Explanation, Reference, Split, Unsupported, UserError

MOST_FEATURES, MOST_SCORES, MOST_ROWS = 10, 10, 12


def check_explains(case: Case, explainers: Callable[[], list[str]]) -> None:
    """Refuse, before it is trained, a model that gives no explanations."""
    try:
        able = case.meta.explainable is not False and hasattr(resolve(case.model.target), "explain")
    except MissingExtra as error:
        raise Unsupported(f"model={case.model.name}: {error}") from error
    if not able:
        others = ", ".join(name for name in explainers() if name != case.model.name)
        raise Unsupported(f"{case.model.name} cannot explain its answers. These can: {others}")
    if case.protocol.name != "batch":  # the others give the model its rows in an order of their own
        raise Unsupported(f"explanations are for protocol=batch, not {case.protocol.name}")


def source_rows(data: Dataset, rows: Any) -> np.ndarray:
    """Training rows, counted as the model saw them, by their position in the data's source."""
    return np.asarray(rows, int) if data.train_ids is None else data.train_ids[np.asarray(rows, int)]


def number(value: float, figures: int = 5) -> str:
    """Up to so many figures, and every figure of a large number."""
    return f"{value:,.0f}" if 10**figures <= abs(value) < 1e15 else f"{value + 0.0:.{figures}g}"


@dataclass(frozen=True)
class Account:
    """``inputs`` is test sample ``index`` as the model received it. ``mistakes`` are those it got wrong."""

    case: Case
    fit: Fitted
    index: int
    inputs: np.ndarray
    why: Explanation
    mistakes: np.ndarray

    @classmethod
    def of(cls, source: Source, index: int) -> "Account":
        if source.experiment:
            raise UserError("explain takes one case, but experiment=... names several")
        case = source.case("mnist", "artmap", any_model=True)
        check_explains(case, source.explainers)
        count = len(source.data("mnist")[1].y_test)
        if not 0 <= index < count:
            raise UserError(
                f"--index must be from 0 to {count - 1}, as there are {count:,} test samples, not {index}"
            )
        fit = source.fitted(case)
        inputs = fit.pipeline[:-1].transform(take(fit.data.X_test, np.array([index])))
        [why] = fit.model.explain(inputs)
        if not isinstance(why, Explanation):
            raise UserError(f"explain() of {case.model.name} must give mlbench.schema.Explanation objects")
        said = Store(source.results_dir).predictions(fit.result.id)
        mistakes = np.flatnonzero(said.truth != said.predicted if said else [])
        return cls(case, fit, index, np.asarray(inputs)[0], why, mistakes)

    @property
    def data(self) -> Dataset:
        return self.fit.data

    @property
    def computed(self) -> bool:
        """Whether the model works on computed features, which are neither the user's columns nor pixels."""
        return self.case.features is not None

    @property
    def references(self) -> dict[str, Reference]:
        both = {"Winner": self.why.winner, "Rival": self.why.rival}
        return {role: reference for role, reference in both.items() if reference}

    def subject(self) -> str:
        """Which sample this is."""
        row = int(self.data.test_ids[self.index])
        place = f" (its row {row})" if self.case.dataset.params.get("path") and row >= 0 else ""
        return f"{self.case.evaluate.capitalize()} sample {self.index} of {case_data(self.case)}{place}"

    def verdict(self) -> str:
        truth = self.data.y_test[self.index]
        outcome = "which is right" if self.why.label == truth else f"but it is {truth}"
        return f"{self.case.model.name} says {self.why.label}, {outcome}"

    def describe(self, reference: Reference) -> str:
        """A reference in one sentence, with the training rows behind it."""
        rows = np.sort(source_rows(self.data, reference.rows))
        value = f"of class {reference.label}; {reference.measure} {number(reference.value)}"
        if reference.kind == "training row" and len(rows) == 1:
            return f"training row {rows[0]}, {value}"
        name = "the Gaussian" if reference.kind == "gaussian" else f"{reference.kind} {reference.index},"
        if not len(rows):
            return f"{name} {value}"
        listed = ", ".join(map(str, rows[:MOST_ROWS])) + ", ..." * (len(rows) > MOST_ROWS)
        return (
            f"{name} {value}; built from "
            + (f"{len(rows):,} training rows: " if rows[1:].size else "training row ")
            + listed
        )

    @cached_property
    def names(self) -> list[str]:
        """A name for each of the model's inputs."""
        if self.computed:
            return [f"{self.fit.result.features} {i}" for i in range(len(self.inputs))]
        if shape := self.data.image_shape:
            return [f"pixel {place}" for place in np.ndindex(*shape)]
        return [plain(name) for name in self.fit.pipeline["prepare"].get_feature_names_out()]

    def units(self, values: Any) -> np.ndarray:
        """Vectors of the model's space in the user's units. Computed features have none."""
        return (
            np.asarray(values, float) if self.computed else self.fit.pipeline["prepare"].to_user_units(values)
        )

    def is_flag(self, feature: int) -> bool:
        """Whether an input says that a text column has a certain value."""
        return not self.computed and feature >= len(self.fit.pipeline["prepare"].scale_)

    def span(self, feature: int, low: float, high: float) -> str:
        """A value or a range of an input, given in the user's units."""
        if self.is_flag(feature) and {low, high} <= {0, 1}:
            return ("no", "either", "yes")[int(low + high)]
        if self.is_flag(feature) and low == high:
            return f"{low:.0%} yes"
        low, high = (
            0.0 if abs(v) < 1e-9 * self._step[feature] else v for v in (low, high)
        )  # rounding's dust
        return number(low) if number(low) == number(high) else f"{number(low)} to {number(high)}"

    @cached_property
    def _step(self) -> np.ndarray:
        return self.units(np.ones(len(self.inputs))) - self.units(np.zeros(len(self.inputs)))

    def value(self, feature: int) -> str:
        """The sample's own value of an input."""
        value = self.units(self.inputs)[feature]
        filled = not self.computed and not self.is_flag(feature) and np.isnan(self._numbers[feature])
        return ("missing, so " if filled else "") + self.span(feature, value, value)

    @cached_property
    def _numbers(self) -> np.ndarray:
        row = take(self.data.X_test, np.array([self.index]))
        return np.delete(np.asarray(row)[0], self.fit.pipeline["prepare"].text_columns_).astype(float)

    def corners(self, reference: Reference) -> np.ndarray | None:
        """A reference's lower and upper corner in the user's units, if it has any."""
        return None if reference.lower is None else self.units([reference.lower, reference.upper])

    def features(self) -> list[int]:
        """The inputs to show: those that separate winner and rival most, if the model says which."""
        if (parts := self.why.contributions) is None:
            boxed = any(reference.lower is not None for reference in self.references.values())
            return (
                list(range(len(self.inputs))[:MOST_FEATURES]) if boxed and not self.data.image_shape else []
            )
        ranked = np.argsort(-abs(parts), kind="stable")[
            : min(MOST_FEATURES, np.count_nonzero(parts) or len(parts))
        ]
        return ranked[np.argsort(-parts[ranked], kind="stable")].tolist()

    def threshold(self, split: Split) -> float:
        return float(self.units(np.full(len(self.inputs), split.threshold))[split.feature])

    def test(self, split: Split) -> str:
        """What a tree found true of the sample."""
        name = self.names[split.feature]
        if self.is_flag(split.feature):
            return f"{name}: {'no' if split.below else 'yes'}"
        return f"{name} {'≤' if split.below else '>'} {number(self.threshold(split))}"

    def scores(self) -> list[tuple[Any, float, float]]:
        """The likeliest classes, with their log-likelihoods and probabilities."""
        ranked = sorted(self.why.scores.items(), key=lambda item: -item[1])
        weights = np.exp([score - ranked[0][1] for _, score in ranked])
        return [
            (*item, weight / weights.sum())
            for item, weight in zip(ranked[:MOST_SCORES], weights, strict=False)
        ]
