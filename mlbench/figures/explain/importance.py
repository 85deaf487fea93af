"""Permutation importance: how much worse the model scores when one of the user's columns is shuffled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.inspection import permutation_importance

from mlbench.figures.explain.attribution import spread_over_classes
from mlbench.figures.explain.mixing import mix, parts_of
from mlbench.figures.explain.subject import Subject
from mlbench.report import numbers
from mlbench.report.text import lower
from mlbench.results.metrics import METRICS, evaluate, named
from mlbench.schema import Predictions, Unsupported

FEWEST_ROWS, MOST_ROWS, MOST_COLUMNS = 10, 2000, 1000
MOST_ANSWERS, MOST_CELLS = 120_000, 30_000_000  # in all the shuffled copies together


@dataclass(frozen=True)
class Importance:
    """``losses`` has shape (features, shuffles), in units of ``metric``; positive is worse when shuffled."""

    names: list[str]
    losses: np.ndarray
    metric: str
    caption: str
    notes: list[str]

    def ranked(self, most: int) -> list[tuple[str, float, float]]:
        """The name, mean and standard deviation of the features that matter most."""
        means, spreads = self.losses.mean(axis=1), self.losses.std(axis=1, ddof=1)
        return [(self.names[i], means[i], spreads[i]) for i in np.argsort(-means, kind="stable")[:most]]


def importance(subject: Subject) -> Importance:
    """Raises Unsupported where the rows cannot show it."""
    if subject.encodes_pictures:
        raise Unsupported(
            "permutation importance needs columns or pixels, and an encoder's vectors are neither"
        )
    if subject.X is None or len(subject.X) < FEWEST_ROWS:
        raise Unsupported(f"permutation importance needs --rows with at least {FEWEST_ROWS} rows")
    names, owners = parts_of(subject)
    if len(names) > MOST_COLUMNS:
        raise Unsupported(f"permutation importance takes up to {MOST_COLUMNS:,} columns, not {len(names):,}")
    answers = min(MOST_ANSWERS, MOST_CELLS // len(owners)) // len(names)
    shuffles = int(np.clip(answers // min(len(subject.X), 1000), 3, 10))
    count = int(np.clip(answers // shuffles, 100, MOST_ROWS))
    step, notes, rows = subject.pipeline[-1], [], subject.labelled
    if has_labels := len(rows) >= FEWEST_ROWS:
        truth = np.array(subject.y[rows].tolist())
        chosen = spread_over_classes(truth, count)
        pool, truth, metric = subject.rows(rows[chosen]), truth[chosen], named(subject.metric)
    else:
        pool = subject.rows(spread_over_classes(np.zeros(len(subject.X)), count))
        truth, metric = np.ravel(step.predict(subject.inputs(pool))), METRICS["accuracy"]

    def score(rows: Any) -> float | None:
        inputs, probabilities = subject.inputs(rows), None
        if metric.needs_probabilities and hasattr(step, "predict_proba"):
            probabilities = step.predict_proba(inputs)
        said = (
            np.ravel(step.predict(inputs))
            if probabilities is None
            else step.classes_[probabilities.argmax(axis=1)]
        )
        predictions = Predictions(
            np.arange(len(truth)), truth, said, probabilities, getattr(step, "classes_", None)
        )
        return evaluate(metric.name, predictions, subject.positive)

    if (whole := score(pool)) is None:
        notes.append(f"These rows do not define the model's metric, {metric.name}, so accuracy stands in.")
        metric = METRICS["accuracy"]
        whole = score(pool)
    # scikit-learn shuffles row numbers in place of cells, so that a patch of pixels moves as one.
    picks = np.repeat(np.arange(len(truth))[:, None], len(names), axis=1)
    found = permutation_importance(
        step,
        picks,
        truth,
        scoring=lambda _, picks, __: metric.sign * (score(mix(pool, picks[:, owners])) or 0.0),
        n_repeats=shuffles,
        random_state=0,
    )
    some = f"{len(truth):,} " + f"of the {len(subject.X):,} " * (len(truth) < len(subject.X))
    measured = f"Measured on {some}{f'{subject.split} ' if subject.split else ''}rows of {subject.origin}"
    if has_labels:
        title, value = lower(metric.title), numbers.format_of(metric.name)(whole)
        caption = f"how much worse the {title} ({value}) gets when a feature is shuffled"
    else:
        caption = "the share of the answers that change when a feature is shuffled"
        measured += ", which lack labels to score against"
    notes.append(
        f"{measured}, with {shuffles} shuffles. Features that stand in for each other each look small."
    )
    if has_labels and not subject.split:
        cause = "If the model was trained on these rows,"
        if subject.is_training_file:
            cause = "The model was trained on this file, so"
        effect = "the score is flattered, and what the model memorised counts as important"
        notes.append(f"{cause} {effect}. New rows avoid that.")
    return Importance(names, found.importances, metric.name, f"Permutation importance: {caption}", notes)
