"""Accuracy from a few rows per class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlbench.datasets.splits import take
from mlbench.models.common.base import check_number
from mlbench.runner.answers import with_probabilities
from mlbench.runner.trial import Outcome, Trial, predict
from mlbench.schema import Predictions, Unsupported


@dataclass(frozen=True)
class FewShot:
    """A new model for each number of ``shots`` and each draw. The outcome covers the draws of the largest."""

    shots: Any
    draws: int

    def check_params(self) -> None:
        check_number("draws", self.draws, 1, whole=True)
        for count in self._counts():
            check_number("each of shots", count, 1, whole=True)

    def _counts(self) -> list[int]:
        return self.shots if isinstance(self.shots, list) and self.shots else [self.shots]

    def __call__(self, trial: Trial) -> Outcome:
        y = trial.data.y_train
        smallest = int(np.unique(y, return_counts=True)[1].min())
        too_few = f"the smallest class has {smallest} training rows"
        accuracies: dict[int, list[float]] = {}
        left_out: dict[int, str] = {}
        failure: ValueError = Unsupported(too_few)
        for count in sorted(set(self._counts())):
            if count > smallest:
                left_out[count] = too_few
                continue
            try:
                outcome, accuracies[count] = self._measure(trial, count)
            except Unsupported:
                raise
            except ValueError as error:  # some models need more rows than this
                left_out[count], failure = str(error), error
        if not accuracies:
            raise failure
        outcome.details = {
            "shots": list(accuracies),
            "accuracy_by_shots": [float(np.mean(values)) for values in accuracies.values()],
            "spread_by_shots": [
                float(np.std(values, ddof=1)) if len(values) > 1 else None for values in accuracies.values()
            ],
            "draws": self.draws,
        } | ({"shots_left_out": left_out} if left_out else {})
        return outcome

    def _measure(self, trial: Trial, count: int) -> tuple[Outcome, list[float]]:
        data, predictions, times = trial.data, [], []
        for number in range(self.draws):
            rows = draw(data.y_train, count, trial.case.seed, number)
            X, y = take(data.X_train, rows), data.y_train[rows]
            with trial.timed(f"{count} per class, draw {number + 1}/{self.draws}") as training:
                pipeline = trial.fit(X, y)
            with trial.timed() as testing:
                predicted = predict(pipeline, data.X_test)
            predictions.append(with_probabilities(trial, pipeline, trial.answers(predicted), {}))
            times.append((training.seconds, testing.seconds))
        train_seconds, test_seconds = np.mean(times, axis=0).tolist()
        outcome = Outcome(pipeline, _joined(predictions), train_seconds, test_seconds, train_rows=rows)
        return outcome, [float(np.mean(each.predicted == data.y_test)) for each in predictions]


def _joined(draws: list[Predictions]) -> Predictions:
    """The draws' predictions one after another. Every draw has all the classes."""
    joined = {
        name: np.concatenate([vars(each)[name] for each in draws])
        for name in vars(draws[0])
        if name != "classes" and all(vars(each)[name] is not None for each in draws)
    }
    return Predictions(**joined, classes=draws[0].classes if "probabilities" in joined else None)


def draw(y: np.ndarray, count: int, seed: int, number: int) -> np.ndarray:
    """Positions of ``count`` rows of each class, in random order. A draw contains its smaller ones."""
    order = np.random.default_rng([seed, number]).permutation(len(y))
    _, codes, sizes = np.unique(y[order], return_inverse=True, return_counts=True)
    by_class = np.argsort(codes, kind="stable")
    firsts = (np.cumsum(sizes) - sizes)[:, None] + np.arange(count)
    return order[np.sort(by_class[firsts], axis=None)]
