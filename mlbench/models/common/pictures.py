"""The first step of a pipeline that was trained on pictures."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from mlbench.pictures.decode import thumbnails
from mlbench.pictures.files import file_digest, pictures_under


class PictureReader(TransformerMixin, BaseEstimator):
    """Turns a folder, or a list of picture files, into an ``encoder``'s vectors or else into resized pixels.

    Rows that are ready pass through. ``training_files`` are the pictures that the model has learned, in
    order. It is empty where they were arrays of ``image_shape`` within ``bounds``, which it then also takes.
    """

    def __init__(
        self,
        image_shape: Sequence[int],
        encoder: Any = None,
        training_files: Sequence[str] = (),
        bounds: tuple[float, float] = (0, 255),
    ) -> None:
        self.image_shape = image_shape
        self.encoder = encoder
        self.training_files = training_files
        self.bounds = bounds

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, X: Any) -> Any:
        if isinstance(X, str | os.PathLike):
            X = pictures_under(Path(X)) if Path(X).is_dir() else [X]
        if not hasattr(X, "columns") and len(X) and isinstance(next(iter(X)), str | os.PathLike):
            paths = list(map(os.fspath, X))
            digests = list(map(file_digest, paths))
            if self.encoder is None:
                return thumbnails(paths, digests, self.image_shape)[0]
            return self.encoder.encode(paths, digests)[0]
        if self.encoder is None or np.shape(X)[1:] == (self.encoder.width_,):
            return X
        if len(self.training_files):
            raise ValueError("this model takes picture files, or a folder of them")
        pictures = as_pictures(X, self.image_shape, self.bounds)
        return self.encoder.encode(pictures, self.encoder.keys(pictures))[0]

    def check_state(self) -> None:
        if len(self.image_shape) not in (2, 3) or not all(
            isinstance(file, str) for file in self.training_files
        ):
            raise ValueError("the description of the training pictures is malformed")


def as_pictures(X: Any, shape: Sequence[int], bounds: tuple[float, float]) -> np.ndarray:
    """Bytes of shape (pictures, height, width) or (pictures, height, width, 3)."""
    if tuple(shape[2:]) not in ((), (1,), (3,)):
        raise ValueError(f"an encoder takes pictures of 1 or 3 channels, not {shape[2]}")
    pixels = np.asarray(X).reshape(len(X), *(shape if tuple(shape[2:]) == (3,) else shape[:2]))
    if pixels.dtype == np.uint8 and tuple(bounds) == (0, 255):
        return pixels
    return ((pixels - bounds[0]) * (255 / (bounds[1] - bounds[0]))).round().clip(0, 255).astype(np.uint8)
