"""All the training rows at once."""

from mlbench.runner.trial import Outcome, Trial, predict


class Batch:
    def __call__(self, trial: Trial) -> Outcome:
        data = trial.data
        with trial.timed("training") as training:
            pipeline = trial.fit(data.X_train, data.y_train, trial.checkpoint_dir)
        with trial.timed("testing") as testing:
            predicted = predict(pipeline, data.X_test)
        return Outcome(pipeline, predicted, training.seconds, testing.seconds)
