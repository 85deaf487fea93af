"""Calibrates a fitted pipeline on training rows that other fits of it did not see."""

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.datasets.splits import hold_out, inner_folds, select
from mlbench.models.common.wrappers import Calibrated, columns_of, uncalibrated
from mlbench.results.metrics import METRICS
from mlbench.runner.trial import Trial, transform

FOLDS = 5
ENOUGH_FOR_ONE_SPLIT = 20_000


def calibrated(trial: Trial, pipeline: Pipeline) -> Pipeline:
    """Cross-validation, or for many rows one validation split, supplies the held-out probabilities."""
    data, seed = trial.data, trial.case.seed
    if len(data.y_train) >= ENOUGH_FOR_ONE_SPLIT:
        parts = [hold_out(data, seed)]
    else:
        parts = [select(data, *rows) for rows in inner_folds(data, seed, FOLDS)]
    held = []
    for part in parts:
        other = trial.fit(part.X_train, part.y_train)
        model = other["model"]
        held.append((uncalibrated(model, transform(other, part.X_test)), model.classes_, part.y_test))
    return with_calibration(pipeline, held, trial.case.metric)


def with_calibration(
    pipeline: Pipeline, held: list[tuple[np.ndarray, np.ndarray, np.ndarray]], metric: str
) -> Pipeline:
    """``held`` has probabilities, their columns' classes and the true labels, for each held-out part."""
    classes = pipeline["model"].classes_
    blocks = []
    for probabilities, own_classes, truth in held:  # a part's fit may have lacked a rare class
        blocks.append(block := np.zeros((len(truth), len(classes))))
        block[:, columns_of(own_classes, classes)] = probabilities
    # The likeliest class maximises accuracy, but would undo the class weights that suit the other metrics.
    own_labels = metric != "accuracy" and not METRICS[metric].needs_probabilities
    model = Calibrated(pipeline["model"], own_labels)
    model.calibrate(np.concatenate(blocks), np.concatenate([truth for *_, truth in held]))
    return Pipeline([*pipeline.steps[:-1], ("model", model)])
