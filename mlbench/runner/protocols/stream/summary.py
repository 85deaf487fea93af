"""What the record of a stream holds, overall and window by window."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.models.common.wrappers import unwrap
from mlbench.results.metrics import evaluate
from mlbench.results.scores import positive_class
from mlbench.runner.measure import model_bytes
from mlbench.runner.protocols.stream.log import Log
from mlbench.runner.sizes import parameters
from mlbench.schema import Case, Predictions

MAX_WINDOWS, MAX_PICKLES = 200, 20


class Windows:
    """Stretches of the stream, each a multiple of ``window`` rows, and the model's size after each."""

    def __init__(self, n_rows: int, lag: int, window: int) -> None:
        self.rows = window * math.ceil(n_rows / (window * MAX_WINDOWS))
        # A short last window joins its neighbour.
        ends = range(self.rows, n_rows - self.rows // 2 + 1, self.rows)
        self.ends = [*(end for end in ends if end > lag), n_rows]
        self.bytes: list[int | None] = []
        self.parameters: list[int | None] = []

    def measure(self, pipeline: Pipeline | None) -> None:
        to_come = len(self.ends) - 1 - len(self.bytes)
        is_due = to_come % math.ceil(len(self.ends) / MAX_PICKLES) == 0
        self.bytes.append(model_bytes(pipeline) if pipeline is not None and is_due else None)
        self.parameters.append(None if pipeline is None else parameters(unwrap(pipeline["model"])))


def summary(case: Case, log: Log, predictions: Predictions, windows: Windows) -> dict[str, Any]:
    lag, positive = log.lag, positive_class(log.y, case.positive)
    parts = [slice(start - lag, stop - lag) for start, stop in pairwise([lag, *windows.ends])]
    right = {
        "accuracy": predictions.predicted == predictions.truth,
        "no_change": log.codes[:-lag] == log.codes[lag:],
        "majority": log.majority[:-lag] == log.codes[lag:],
    }
    accuracy, no_change, majority = (float(hits.mean()) for hits in right.values())
    median, p99 = (
        (1000 * np.percentile(log.row_seconds, [50, 99])).tolist() if log.row_seconds else (None, None)
    )
    return {
        "no_change_accuracy": no_change,
        "majority_accuracy": majority,
        "kappa_temporal": (accuracy - no_change) / (1 - no_change) if no_change < 1 else None,
        "rows_per_second": log.rows_per_second(),
        "row_ms_median": median,
        "row_ms_p99": p99,
        "window": windows.rows,
        "rows": windows.ends,
        **{f"{name}_by_window": [float(hits[part].mean()) for part in parts] for name, hits in right.items()},
        "metric_by_window": [evaluate(case.metric, _part(predictions, part), positive) for part in parts],
        "bytes_by_window": windows.bytes,
        "parameters_by_window": windows.parameters,
    }


def _part(whole: Predictions, rows: slice) -> Predictions:
    probabilities = None if whole.probabilities is None else whole.probabilities[rows]
    return Predictions(
        whole.ids[rows], whole.truth[rows], whole.predicted[rows], probabilities, whole.classes
    )
