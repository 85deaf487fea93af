"""All the training rows at once."""

from sklearn.pipeline import Pipeline

from mlbench.runner.calibrate import calibrated
from mlbench.runner.trial import Outcome, Trial, predict


class Batch:
    calibrates = True

    def __call__(self, trial: Trial) -> Outcome:
        with trial.timed("training") as training:
            pipeline = train(trial)
        with trial.timed("testing") as testing:
            predicted = predict(pipeline, trial.data.X_test)
        return Outcome(pipeline, trial.answers(predicted), training.seconds, testing.seconds)


def train(trial: Trial) -> Pipeline:
    pipeline = trial.fit(trial.data.X_train, trial.data.y_train, trial.checkpoint_dir)
    return calibrated(trial, pipeline) if trial.case.calibrate else pipeline
