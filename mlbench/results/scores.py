"""A record's scores: every metric, the baseline's, and the confusion matrix."""

from dataclasses import replace

import numpy as np

from mlbench import labels
from mlbench.results.encoding import Coded, encode, position, rarer
from mlbench.results.metrics import METRICS
from mlbench.schema import Predictions, Result, UserError
from mlbench.schema.record import Confusion, confusion_matrix

OWN_FIELDS = ("accuracy", "balanced_accuracy", "macro_f1")


def fill_scores(record: Result, predictions: Predictions, y_train: np.ndarray) -> None:
    """Set the record's metrics, baseline, positive class and confusion matrix.

    ``record.positive`` is the class that the user named, if any. A metric that is not defined is left out.
    """
    known, codes = labels.encode(np.asarray(y_train))
    counts = np.bincount(codes)
    record.positive = _positive(known, counts, record.positive)
    rows = encode(predictions, record.positive)
    record.metrics = _all_metrics(rows)
    vars(record).update({name: record.metrics[name] for name in OWN_FIELDS})
    record.classes, record.confusion = _confusion(rows)
    record.baseline = _all_metrics(_guesses(rows, known, counts, record.positive))


def _guesses(rows: Coded, known: np.ndarray, counts: np.ndarray, positive: str | None) -> Coded:
    """The baseline's answers: the training rows' class shares, and so the commonest class, for every row."""
    # One row of each true class is encoded, and then repeated.
    first = np.asarray(rows.classes[np.flatnonzero(rows.counts[1])])
    guess = np.repeat(known[[counts.argmax()]], len(first))
    shares = np.broadcast_to(counts / counts.sum(), (len(first), len(known)))
    each = encode(Predictions(first, first, guess, shares, known), positive)
    truth = each.truth[(np.cumsum(rows.counts[1] > 0) - 1)[rows.truth]]
    probabilities = np.broadcast_to(each.scores[0], (len(truth), len(each.classes)))
    guessed = np.full_like(truth, each.predicted[0])
    return replace(each, truth=truth, predicted=guessed, probabilities=probabilities)


def positive_class(y_train: np.ndarray, named: object = None) -> str | None:
    """The class that the user named, or else the rarer of two. More classes have none unless named."""
    known, codes = labels.encode(np.asarray(y_train))
    return _positive(known, np.bincount(codes), named)


def _positive(known: np.ndarray, counts: np.ndarray, named: object) -> str | None:
    names = [str(label) for label in known.tolist()]
    if named is None:
        return names[rarer(counts)] if len(names) == 2 else None
    if (place := position(named, known)) is None:
        listed = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
        raise UserError(f"positive={named} is not among the classes of the training rows: {listed}")
    return names[place]


def _all_metrics(rows: Coded) -> dict[str, float]:
    return {name: value for name, metric in METRICS.items() if (value := metric(rows)) is not None}


def _confusion(rows: Coded) -> tuple[list[str], Confusion]:
    """Over the classes that are true or predicted in some test row."""
    seen = rows.counts[1] + rows.counts[2] > 0
    place, k = np.cumsum(seen) - 1, int(seen.sum())
    cells, counts = np.unique(place[rows.truth] * k + place[rows.predicted], return_counts=True)
    triples = np.column_stack([cells // k, cells % k, counts]).tolist()
    return [str(label) for label in rows.classes[seen].tolist()], confusion_matrix(k, triples)
