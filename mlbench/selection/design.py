"""How the models will be compared on this data: by which metric, and on which rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlbench.schema import Case

FOLDS = 5
ALWAYS_CROSS_VALIDATED = 10_000  # rows
CELLS_A_SECOND = 40_000  # of budget; this sets how many rows of large data the comparison uses
FEWEST_ROWS = 5_000
PILOT_SHARE = 1 / 8
VECTOR_WIDTH = 384  # of a typical encoder
DOMINANT_SHARE = 0.6


@dataclass(frozen=True)
class Profile:
    """``shares`` are the classes', largest first. ``test_rows`` are those that the source sets aside."""

    rows: int
    test_rows: int
    columns: int
    shares: list[float]
    most_folds: int
    facts: dict[str, Any]
    has_encoder: bool = False


@dataclass(frozen=True)
class Rung:
    """One run on the way to a candidate's score: a fold, or a validation split of ``train_size`` rows."""

    rows: int
    fold: int | None = None
    train_size: int | None = None


def profile(case: Case) -> Profile:
    """Runs in a worker, which has the data and the libraries."""
    from mlbench.datasets.splits import splitter_for
    from mlbench.runner.frozen import is_frozen
    from mlbench.runner.sources import source_of

    source = source_of(case)
    counts = np.sort(np.unique(source.y_train, return_counts=True)[1])[::-1]
    splitter = splitter_for(source, case.seed)
    # With two classes, a fold that lacked one would have no ROC AUC.
    folds = min(splitter.most_folds(splitter.all_rows()), max(2, counts[:2].min()))
    shares = (counts / counts.sum()).tolist()
    has_encoder = is_frozen(case)
    columns = VECTOR_WIDTH if has_encoder else source.X_train.shape[1]
    rows = len(source.y_train), len(source.y_test)
    return Profile(*rows, columns, shares, int(folds), source.facts, has_encoder)


def encode_all(case: Case, threads: int) -> None:
    """Runs in a worker, and leaves a frozen encoder's vectors in its cache."""
    from mlbench.datasets.load import whole
    from mlbench.runner.frozen import encoded
    from mlbench.runner.sources import source_of

    encoded(case, whole(source_of(case)), threads)


def pick_metric(data: Profile) -> tuple[str, str]:
    """The metric, and a sentence that says why."""
    if len(data.shares) == 2:
        return "roc_auc", (
            "The metric is ROC AUC because there are two classes: it scores how well the rows are ranked, "
            "whatever the threshold and however rare one class is."
        )
    classes, commonest = len(data.shares), f"{data.shares[0]:.0%} of the rows"
    if data.shares[0] >= DOMINANT_SHARE:
        return "balanced_accuracy", (
            f"The metric is balanced accuracy because one of the {classes} classes has {commonest}, "
            "so plain accuracy would overlook the others."
        )
    return (
        "accuracy",
        f"The metric is accuracy because none of the {classes} classes has more than {commonest}.",
    )


def rungs(data: Profile, case: Case, budget: float) -> list[Rung]:
    """Folds for small data. Otherwise a pilot run and a larger one, which leave the test rows alone."""
    affordable = max(FEWEST_ROWS, int(budget * CELLS_A_SECOND / max(data.columns, 20)))
    params = case.dataset.params
    available = min(data.rows, params.get("train_size") or data.rows)
    is_small = data.rows <= max(ALWAYS_CROSS_VALIDATED, affordable / 3) and not data.test_rows
    if params.get("folds") or is_small:
        folds = params.get("folds") or max(2, min(FOLDS, data.most_folds))
        rows = min(available, data.rows * (folds - 1) // folds)
        return [Rung(rows, fold, params.get("train_size")) for fold in range(folds)]
    size = min(affordable, available if data.test_rows else min(available, data.rows * 4 // 5))
    sizes = [int(size * PILOT_SHARE), size] if size >= FEWEST_ROWS else [size]
    return [Rung(size * 4 // 5, None, size) for size in sizes]
