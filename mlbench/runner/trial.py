"""What a protocol works with: the data, a way to make the case's pipeline, and the clock."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.models import progress
from mlbench.models.common.base import Classifier
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.runner.build import build, resolve
from mlbench.schema import Case, Dataset, Predictions


@dataclass
class Outcome:
    """What a protocol hands back.

    ``predicted`` covers the test rows once or, for several draws, several times over. ``train_rows`` are the
    positions that ``pipeline`` learned from, if not all.
    """

    pipeline: Pipeline
    predicted: np.ndarray
    train_seconds: float
    test_seconds: float
    details: dict[str, Any] = field(default_factory=dict)
    train_rows: np.ndarray | None = None

    def predictions(self, data: Dataset) -> Predictions:
        repeats = len(self.predicted) // len(data.y_test)
        return Predictions(np.tile(data.test_ids, repeats), np.tile(data.y_test, repeats), self.predicted)


@dataclass
class Timer:
    seconds: float = 0.0


@dataclass(frozen=True)
class Trial:
    case: Case
    data: Dataset
    threads: int
    watcher: Callable[[str, float | None], None]
    checkpoint_dir: Path | None = None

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
        if self.case.hardware.device == "cuda":
            sys.modules["torch"].cuda.synchronize()
        return time.perf_counter()

    def fit(self, X: Any, y: np.ndarray, checkpoint_dir: Path | None = None) -> Pipeline:
        prepare = self.preprocessor()
        pipeline, rows = self.assemble(prepare, prepare.fit_transform(X), y, checkpoint_dir)
        pipeline[-1].fit(rows, y)
        if checkpoint_dir:  # the folder will be gone, and a saved model should not carry the path
            pipeline[-1].checkpoint_dir = None
        return pipeline

    def preprocessor(self) -> Preprocessor:
        """Features are taken from unscaled rows, so that every model gets the same ones."""
        scaling = "none" if self.case.features else self._scaling(self.data.bounds)
        return Preprocessor(scaling, self.data.bounds, self.data.feature_names)

    def _scaling(self, bounds: tuple[float, float] | None) -> str:
        """``standard`` leaves pixels as bytes. Our models expect that; in others, they might overflow."""
        if self.case.meta.scaling != "standard" or bounds is None:
            return self.case.meta.scaling
        return (
            "standard" if Classifier in getattr(resolve(self.case.model.target), "__mro__", ()) else "range"
        )

    def assemble(
        self, prepare: Preprocessor, rows: np.ndarray, y: np.ndarray, checkpoint_dir: Path | None = None
    ) -> tuple[Pipeline, np.ndarray]:
        """Fit the features on prepared rows. Returns the pipeline with an unfitted model, and its input."""
        case = self.case
        steps: list[tuple[str, Any]] = [("prepare", prepare)]
        offered = {
            "random_state": case.seed,
            "n_jobs": self.threads,
            "device": case.hardware.device,
            "bounds": prepare.bounds_,
            "image_shape": self.data.image_shape,
        }
        if case.features:
            features = build(case.features, **offered)
            rows = features.fit_transform(rows, y)
            steps.append(("features", features))
            bounds = getattr(features, "bounds_", None)
            scaling = self._scaling(bounds)
            if scaling == "range" or (scaling == "standard" and bounds is None):
                scale = Preprocessor(scaling, bounds)
                rows, bounds = scale.fit_transform(rows), scale.bounds_
                steps.append(("scale", scale))
            offered |= {"bounds": bounds, "image_shape": None}
        model = build(case.model, **offered, checkpoint_dir=str(checkpoint_dir) if checkpoint_dir else None)
        return Pipeline([*steps, ("model", model)]), rows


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


def take(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
