"""The metrics. Each equals scikit-learn's, whose input checks cost more than a small case's whole budget.

A new metric is one decorated function here. Its influence function is optional: it gives each row's
first-order effect on the value, from which intervals and tests follow at once. Without one they use a
jackknife.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mlbench.results.encoding import Coded, encode
from mlbench.schema import Predictions, UserError

Influence = Callable[[Coded], np.ndarray]


@dataclass(eq=False)
class Metric:
    """``title`` heads its column, and ``about`` explains it to a newcomer."""

    function: Callable[[Coded], float | None]
    name: str
    title: str
    about: str
    greater_is_better: bool = True
    needs_probabilities: bool = False
    percent: bool = False
    bounds: tuple[float, float] = (0.0, 1.0)
    influence: Influence | None = None

    def __call__(self, rows: Coded) -> float | None:
        """The value, or None where these predictions do not define it."""
        if self.needs_probabilities and rows.probabilities is None:
            return None
        value = self.function(rows)
        return None if value is None else float(min(max(value, self.bounds[0]), self.bounds[1]))

    def effects(self, rows: Coded, groups: np.ndarray | None = None) -> np.ndarray:
        """Each row's influence. Lacking a formula, it leaves out a few batches of rows or groups in turn."""
        if self.influence:
            return self.influence(rows)
        units = np.arange(len(rows.truth)) if groups is None else np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(batch := units % 101)
        whole = self(rows) or 0.0
        without = [self(rows.take(batch != i)) if len(sizes) > 1 else None for i in range(len(sizes))]
        totals = (len(batch) - sizes) * np.array([0 if v is None else whole - v for v in without])
        found = np.zeros(len(batch))
        found[np.unique(batch, return_index=True)[1]] = totals - totals.mean()
        return found

    @property
    def sign(self) -> int:
        """``sign * value`` is greater for the better model."""
        return 1 if self.greater_is_better else -1

    def has_influence(self, function: Influence) -> Influence:
        self.influence = function
        return function


METRICS: dict[str, Metric] = {}


def metric(
    title: str,
    *,
    greater_is_better: bool = True,
    needs_probabilities: bool = False,
    percent: bool = False,
    bounds: tuple[float, float] = (0.0, 1.0),
) -> Callable[[Callable[[Coded], float | None]], Metric]:
    """Register a metric under its function's name. Reports quote the docstring."""

    def register(function: Callable[[Coded], float | None]) -> Metric:
        name, about = function.__name__, " ".join((function.__doc__ or "").split())
        METRICS[name] = Metric(
            function, name, title, about, greater_is_better, needs_probabilities, percent, bounds
        )
        return METRICS[name]

    return register


def named(name: str) -> Metric:
    if name not in METRICS:
        raise UserError(f"there is no metric {name!r}: choose from {', '.join(METRICS)}")
    return METRICS[name]


def evaluate(name: str, predictions: Predictions, positive: object = None) -> float | None:
    """One metric, or None if it needs probabilities that are missing or a class that the rows lack."""
    if not named(name).needs_probabilities:
        predictions = replace(predictions, probabilities=None)
    return METRICS[name](encode(predictions, positive))


@metric("Accuracy", percent=True)
def accuracy(rows: Coded) -> float:
    """The share of test rows that were given the right class."""
    return np.count_nonzero(rows.hits) / len(rows.hits)


@accuracy.has_influence
def _(rows: Coded) -> np.ndarray:
    return rows.hits - rows.hits.mean()


@metric("Balanced accuracy", percent=True)
def balanced_accuracy(rows: Coded) -> float:
    """The share of each class's test rows that were labelled rightly, averaged over the classes."""
    right, actual, _ = rows.counts
    return np.mean(right[actual > 0] / actual[actual > 0])


@balanced_accuracy.has_influence
def _(rows: Coded) -> np.ndarray:
    right, actual, _ = rows.counts
    weight = len(rows.truth) / np.count_nonzero(actual) / np.maximum(actual - 1, 1)
    return (rows.hits - (right / np.maximum(actual, 1))[rows.truth]) * weight[rows.truth]


@metric("Macro F1", percent=True)
def macro_f1(rows: Coded) -> float:
    """The harmonic mean of each class's precision and recall, averaged over the classes."""
    right, actual, claimed = rows.counts
    seen = actual + claimed > 0
    return np.mean(2 * right[seen] / (actual + claimed)[seen])


@macro_f1.has_influence
def _(rows: Coded) -> np.ndarray:
    right, actual, claimed = rows.counts
    both = actual + claimed
    f1, weight = 2 * right / np.maximum(both, 1), len(rows.truth) / np.count_nonzero(both)
    true, said = ((rows.hits - f1[c]) / np.maximum(both - 1, 1)[c] for c in (rows.truth, rows.predicted))
    return weight * (true + said)


@metric("MCC", bounds=(-1.0, 1.0))
def mcc(rows: Coded) -> float:
    """Matthews' correlation between the predicted and the true classes: 1 is perfect, and 0 is guessing."""
    return matthews(*rows.counts)


def matthews(right: np.ndarray, actual: np.ndarray, claimed: np.ndarray) -> float:
    n = actual.sum()
    spreads = (n * n - actual @ actual) * (n * n - claimed @ claimed)
    return float((n * right.sum() - actual @ claimed) / np.sqrt(spreads)) if spreads > 0 else 0.0


@mcc.has_influence
def _(rows: Coded) -> np.ndarray:
    """Exact leave-one-out differences."""
    right, actual, claimed = rows.counts
    m, truth, predicted, hits = len(rows.truth) - 1, rows.truth, rows.predicted, rows.hits
    chance = actual @ claimed - claimed[truth] - actual[predicted] + hits
    spreads = m * m - (actual @ actual - 2 * actual[truth] + 1)
    spreads *= m * m - (claimed @ claimed - 2 * claimed[predicted] + 1)
    without = (m * (right.sum() - hits) - chance) / np.sqrt(np.where(spreads > 0, spreads, np.inf))
    return m * (without.mean() - without)


@metric("ROC AUC", needs_probabilities=True)
def roc_auc(rows: Coded) -> float | None:
    """How often a row that belongs to a class is ranked above one that does not: 1 is perfect, and 0.5 is
    guessing."""
    areas = [
        _share_below(np.sort(scores[~member]), np.sort(scores[member])).mean()
        for scores, member in rows.one_vs_rest()
    ]
    return sum(areas) / len(areas) if areas else None


def _share_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))


@roc_auc.has_influence
def _(rows: Coded) -> np.ndarray:
    """DeLong's placement values."""
    total, classes = np.zeros(len(rows.truth)), 0
    for scores, member in rows.one_vs_rest():
        order = scores.argsort()
        scores, member = scores[order], member[order]
        starts = np.flatnonzero(np.r_[True, scores[1:] != scores[:-1]])  # of each run of tied scores
        sizes = np.diff(starts, append=len(scores))
        members = np.add.reduceat(member, starts, dtype=np.intp)
        effects = []
        for own, rest, sign in ((members, sizes - members, 1), (sizes - members, members, -1)):
            placed = (rest.cumsum() - rest / 2) / rest.sum()
            effect = sign * (placed - (placed * own).sum() / own.sum()) / max(own.sum() - 1, 1)
            effects.append(effect.repeat(sizes))
        total[order] += np.where(member, *effects)
        classes += 1
    return total * (len(total) / classes)


@metric("Average precision", needs_probabilities=True)
def average_precision(rows: Coded) -> float | None:
    """The area under the precision-recall curve: 1 is perfect, and guessing scores the class's share of
    the rows."""
    areas = []
    for scores, member in rows.one_vs_rest():
        own = np.sort(scores[member])
        areas.append(np.mean(_at_least(own, own) / _at_least(np.sort(scores), own)))
    return sum(areas) / len(areas) if areas else None


def _at_least(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return len(ordered) - ordered.searchsorted(values)


@average_precision.has_influence
def _(rows: Coded) -> np.ndarray:
    """Exact leave-one-out differences. Leaving a row out changes the precision at each member below it."""
    total, classes = np.zeros(len(rows.truth)), 0
    for scores, member in rows.one_vs_rest():
        order = scores.argsort()
        scores, member = scores[order], member[order]
        own = scores[member]
        found, flagged = _at_least(own, own), _at_least(scores, own)
        precision, fewer = found / flagged, np.maximum(flagged - 1, 1)
        below = own.searchsorted(scores, "right")
        without = np.append(0, np.cumsum(found / fewer - precision))[below] / len(own)
        change = np.append(0, np.cumsum((found - 1) / fewer - precision))[below[member]]
        without[member] = (change - (found - 1) / fewer + precision.mean()) / max(len(own) - 1, 1)
        total[order] += without.mean() - without
        classes += 1
    return total * ((len(total) - 1) / classes)


@metric("Log loss", greater_is_better=False, needs_probabilities=True, bounds=(0.0, np.inf))
def log_loss(rows: Coded) -> float:
    """The mean of -ln(the probability given to the true class). Lower is better, and a confident mistake
    costs dearly."""
    return _log_losses(rows).mean()


def _log_losses(rows: Coded) -> np.ndarray:
    eps = float(np.finfo(rows.scores.dtype).eps)
    return -np.log(_true_class_probability(rows).clip(eps, 1 - eps))


def _true_class_probability(rows: Coded) -> np.ndarray:
    return rows.scores[np.arange(len(rows.truth)), rows.truth].astype(float)


@log_loss.has_influence
def _(rows: Coded) -> np.ndarray:
    return (loss := _log_losses(rows)) - loss.mean()


@metric("Brier score", greater_is_better=False, needs_probabilities=True, bounds=(0.0, 2.0))
def brier(rows: Coded) -> float:
    """The mean squared error of the probabilities. Lower is better, and 0 is perfect."""
    return _squared_errors(rows).mean()


def _squared_errors(rows: Coded) -> np.ndarray:
    """Summed over the classes; for two, the error of either one."""
    summed = (
        np.einsum("ij,ij->i", rows.scores, rows.scores, dtype=float) - 2 * _true_class_probability(rows) + 1
    )
    return summed / 2 if len(rows.classes) == 2 else summed


@brier.has_influence
def _(rows: Coded) -> np.ndarray:
    return (loss := _squared_errors(rows)) - loss.mean()
