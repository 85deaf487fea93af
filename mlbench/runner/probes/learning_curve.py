"""Accuracy after each epoch, for a model that can say what it would have predicted then."""

from typing import Any

from sklearn.pipeline import Pipeline

from mlbench.schema import Dataset


def accuracy_by_epoch(pipeline: Pipeline, data: Dataset, seed: int) -> dict[str, Any]:
    """The model's learning curve, with ``train_accuracy`` and ``test_accuracy`` added."""
    model = pipeline[-1]
    if not hasattr(model, "weights_by_epoch_"):
        return {}
    curve = dict(model.details_["learning_curve"])
    for name, X, y in (("train", data.X_train, data.y_train), ("test", data.X_test, data.y_test)):
        curve[f"{name}_accuracy"] = (
            (model.predict_by_epoch(pipeline[:-1].transform(X)) == y).mean(axis=1).tolist()
        )
    return {"learning_curve": curve}
