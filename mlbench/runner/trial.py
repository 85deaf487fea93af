"""What a protocol works with: the data, a way to make the case's pipeline, and the clock."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from mlbench.models import progress
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.models.common.wrappers import adapted
from mlbench.runner.build import build, class_of
from mlbench.schema import Case, Dataset, Predictions, UserError


@dataclass
class Outcome:
    """What a protocol hands back. ``train_rows`` are the rows that ``pipeline`` learned, if not all."""

    pipeline: Pipeline
    predictions: Predictions
    train_seconds: float
    test_seconds: float
    details: dict[str, Any] = field(default_factory=dict)
    train_rows: np.ndarray | None = None


@dataclass
class Timer:
    seconds: float = 0.0


@dataclass(frozen=True)
class Trial:
    """The last three fields are for pictures and frozen encoders: see ``frozen.encoded``."""

    case: Case
    data: Dataset
    threads: int
    watcher: Callable[[str, float | None], None] = lambda stage, fraction: None
    checkpoint_dir: Path | None = None
    text_encoder: Any = None
    reader: Any = None
    encoder_details: dict[str, Any] = field(default_factory=dict)

    @contextmanager
    def timed(self, stage: str | None = None) -> Iterator[Timer]:
        """Time a block, waiting for the GPU at both ends. With a ``stage``, its progress is shown."""
        if stage:
            self.watcher(stage, None)
        timer = Timer()
        with progress.listen(lambda fraction: self.watcher(stage, fraction) if stage else None):
            start = self._now()
            yield timer
            timer.seconds = self._now() - start

    def _now(self) -> float:
        torch = sys.modules.get("torch")
        if self.case.hardware.device == "cuda" and torch and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter()

    def fit(self, X: Any, y: np.ndarray, checkpoint_dir: Path | None = None) -> Pipeline:
        prepare = self.preprocessor()
        pipeline, rows = self.assemble(prepare, prepare.fit_transform(X, y), y, checkpoint_dir)
        model = pipeline["model"]
        model.fit(rows, y)
        catch_up(model)
        if checkpoint_dir:  # the folder will be gone, and a saved model should not carry the path
            model.checkpoint_dir = None
        return pipeline

    def preprocessor(self) -> Preprocessor:
        """Features are taken from unscaled rows, so that every model gets the same ones."""
        scaling = "none" if self.case.features else self._scaling(self.data.bounds)
        categories = "one_hot" if self.case.features else self.case.meta.categories
        return Preprocessor(scaling, self.data.bounds, self.data.feature_names, categories, self.text_encoder)

    def _scaling(self, bounds: tuple[float, float] | None) -> str:
        """``standard`` leaves pixels as bytes. Our models expect that; in others, they might overflow."""
        if self.case.meta.scaling != "standard" or bounds is None:
            return self.case.meta.scaling
        bases = getattr(class_of(self.case.model), "__mro__", ())
        return "standard" if any(base.__module__.startswith("mlbench.") for base in bases) else "range"

    def assemble(
        self, prepare: Preprocessor, rows: Any, y: np.ndarray, checkpoint_dir: Path | None = None
    ) -> tuple[Pipeline, Any]:
        """Fit the features on prepared rows. Returns the pipeline with an unfitted model, and its input."""
        steps: list[tuple[str, Any]] = [("prepare", prepare)]
        inputs = {"bounds": prepare.bounds_, "image_shape": self.data.image_shape}
        if self.case.features:
            features = build(self.case.features, **self._offered(), **inputs)
            rows = features.fit_transform(rows, y)
            steps.append(("features", features))
            bounds = getattr(features, "bounds_", None)
            scaling = self._scaling(bounds)
            if scaling == "range" or (scaling == "standard" and bounds is None):
                scale = Preprocessor(scaling, bounds)
                rows, bounds = scale.fit_transform(rows), scale.bounds_
                steps.append(("scale", scale))
            inputs = {"bounds": bounds}
        model = self.new_model(**inputs, checkpoint_dir=str(checkpoint_dir) if checkpoint_dir else None)
        return Pipeline([*steps, ("model", model)]), rows

    def new_model(self, **offered: Any) -> Any:
        """The case's model, unfitted, behind scikit-learn's interface."""
        model = build(self.case.model, **self._offered(), **offered)
        if hasattr(model, "__sklearn_tags__") and is_regressor(model):
            raise UserError(f"{type(model).__name__} is a regressor, and mlbench measures classifiers")
        return adapted(model)

    def _offered(self) -> dict[str, Any]:
        return {"random_state": self.case.seed, "n_jobs": self.threads, "device": self.case.hardware.device}

    def answers(self, predicted: np.ndarray) -> Predictions:
        """Labels for the test rows, with what identifies those rows."""
        data = self.data
        return Predictions(
            data.test_ids, data.y_test, predicted, groups=data.test_groups, times=data.test_times
        )


def catch_up(model: Any) -> None:
    """Work that a model puts off until its next prediction counts as learning."""
    if hasattr(model, "catch_up"):
        model.catch_up()


def transform(pipeline: Pipeline, X: Any) -> Any:
    for _, step in pipeline.steps[:-1]:
        X = step.transform(X)
    return X


def predict(pipeline: Pipeline, X: Any) -> np.ndarray:
    """As ``pipeline.predict``, without the bookkeeping that would dwarf a quick model's one-row time."""
    labels = np.asarray(pipeline.steps[-1][1].predict(transform(pipeline, X)))
    if labels.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"predict gave shape {labels.shape} for {len(X)} rows")
    return labels.reshape(-1)
