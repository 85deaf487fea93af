"""What a record of format 1 lacks, derived from what it has. Its files are never rewritten."""

from typing import Any

import numpy as np

from mlbench.results.metrics import matthews
from mlbench.results.scores import OWN_FIELDS
from mlbench.schema import Result
from mlbench.schema.record import DENSE_CLASSES, confusion_cells, confusion_matrix

_DETERMINISTIC = ("FuzzyARTMAP", "GaussianBayes", "KernelSVM", "NearestNeighbor")


def upgrade(record: Result) -> None:
    """The training labels were not kept, so the baseline guesses the commonest class of the test rows."""
    record.metrics = {name: value for name in OWN_FIELDS if (value := getattr(record, name)) is not None}
    if not record.confusion or not (cells := confusion_cells(record.confusion)):
        return
    size = len(record.confusion)
    if size > DENSE_CLASSES:
        record.confusion = confusion_matrix(size, cells)
    truth, predicted = np.array([cell[:2] for cell in cells]).T
    counts = np.array([cell[2] for cell in cells], dtype=float)
    actual, claimed = (np.bincount(column, counts, size) for column in (truth, predicted))
    record.metrics["mcc"] = matthews(counts[truth == predicted], actual, claimed)
    share, classes = float(actual.max() / actual.sum()), int(np.count_nonzero(actual))
    record.baseline = {
        "accuracy": share,
        "balanced_accuracy": 1 / classes,
        "macro_f1": 2 * share / (1 + share) / classes,
        "mcc": 0.0,
    }


def upgrade_model(record: Result, config: dict[str, Any]) -> None:
    """The model's class is in the run's config."""
    match config:
        case {"model": {"_target_": str(target)} | {"target": str(target)}}:
            record.target_class = target
            if target.startswith("mlbench."):
                record.randomised = target.rpartition(".")[2] not in _DETERMINISTIC
