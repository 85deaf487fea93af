"""Classes arrive one after another, and earlier rows are gone."""

import inspect
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.datasets.splits import take
from mlbench.models.common.base import check_number
from mlbench.runner.build import takes
from mlbench.runner.measure import one_row_ms
from mlbench.runner.trial import Outcome, Trial, catch_up, predict, transform
from mlbench.schema import Unsupported


@dataclass(frozen=True)
class ClassIncremental:
    """The model gets one ``partial_fit`` a step, in sorted order, and is scored on the classes so far."""

    classes_per_step: int | None = None

    def check_params(self) -> None:
        if self.classes_per_step is not None:
            check_number("classes_per_step", self.classes_per_step, 1, whole=True)

    def __call__(self, trial: Trial) -> Outcome:
        if not hasattr(trial.new_model(), "partial_fit"):
            raise Unsupported("it has no partial_fit, so it cannot go on learning without the earlier rows")
        trial, data = with_known_range(trial), trial.data
        classes = np.unique(data.y_train)
        # The columns' scale is taken as known in advance: it is measured on all rows, without their labels.
        with trial.timed("preparing") as timer:
            prepare = trial.preprocessor().fit(data.X_train)
        train_seconds = timer.seconds
        size = self.classes_per_step or 1
        steps = [classes[first : first + size] for first in range(0, len(classes), size)]
        by_class = np.full((len(steps), len(classes)), np.nan)  # [step, class] -> accuracy
        by_step: list[float | None] = []
        order = [np.flatnonzero(np.isin(data.y_train, arriving)) for arriving in steps]
        for step, rows in enumerate(order):
            X, y = take(data.X_train, rows), data.y_train[rows]
            with trial.timed(f"step {step + 1}/{len(steps)}") as timer:
                if step == 0:
                    pipeline, inputs = trial.assemble(prepare, prepare.transform(X), y)
                    declares = "classes" in inspect.signature(pipeline["model"].partial_fit).parameters
                    _learn(pipeline, inputs, y, **({"classes": classes} if declares else {}))
                else:
                    _learn(pipeline, transform(pipeline, X), y)
            train_seconds += timer.seconds

            last = step == len(steps) - 1
            seen = np.flatnonzero(np.isin(data.y_test, classes[: (step + 1) * size]) | last)
            if not len(seen):
                by_step.append(None)
                continue
            X, truth = take(data.X_test, seen), data.y_test[seen]
            with trial.timed("testing") as testing:
                predicted = predict(pipeline, X)
            by_step.append(float(np.mean(predicted == truth)))
            by_class[step] = _class_accuracies(classes, truth, predicted)

        details = {
            "accuracy_by_step": by_step,
            "class_order": [str(label) for label in classes.tolist()],
            "forgetting": forgetting(by_class),
            "learn_one_ms": _learn_one_ms(trial, pipeline, classes),
        }
        return Outcome(
            pipeline, trial.answers(predicted), train_seconds, testing.seconds, details, np.concatenate(order)
        )


def forgetting(by_class: np.ndarray) -> float | None:
    """The mean over classes of their best accuracy at an earlier step less their final one."""
    earlier = by_class[:-1]
    scored = ~np.isnan(earlier).all(axis=0)
    if not scored.any():
        return None
    return float(np.mean(np.nanmax(earlier[:, scored], axis=0) - by_class[-1, scored]))


def with_known_range(trial: Trial) -> Trial:
    """A model that scales for itself would take its range from the first class, and clip the others."""
    case = trial.case
    has_range = case.meta.scaling != "none" or trial.data.bounds or case.model.params.get("bounds")
    if has_range or not takes(case.model, "bounds"):
        return trial
    return replace(trial, case=replace(case, meta=replace(case.meta, scaling="range")))


def _class_accuracies(classes: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    known = np.isin(truth, classes)
    codes = np.searchsorted(classes, truth[known])
    right = np.bincount(codes, weights=(predicted == truth)[known], minlength=len(classes))
    counts = np.bincount(codes, minlength=len(classes))
    return np.where(counts > 0, right / np.maximum(counts, 1), np.nan)


def _learn(pipeline: Pipeline, inputs: Any, y: np.ndarray, **options: Any) -> None:
    model = pipeline.steps[-1][1]
    model.partial_fit(inputs, y, **options)
    catch_up(model)


def _learn_one_ms(trial: Trial, pipeline: Pipeline, classes: np.ndarray) -> float | None:
    """Timed on a copy, with test rows because they are new to it."""
    data = trial.data
    known = np.flatnonzero(np.isin(data.y_test, classes))
    if not len(known):
        return None
    copy = deepcopy(pipeline)
    rows = replace(data, X_test=take(data.X_test, known), y_test=data.y_test[known])
    return one_row_ms(replace(trial, data=rows), lambda row, label: _learn(copy, transform(copy, row), label))
