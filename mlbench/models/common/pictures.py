"""The first step of a pipeline that was trained on pictures."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from mlbench.pictures.decode import thumbnails
from mlbench.pictures.files import file_digest, pictures_under
from mlbench.schema import UserError


class PictureReader(TransformerMixin, BaseEstimator):
    """Turns picture files and folders into an ``encoder``'s vectors or, without one, into resized pixels.

    Rows that are already in that form pass through. ``training_files`` lists the pictures that the model has
    learned, in order. If it is empty, the model learned from arrays of ``image_shape`` within ``bounds``, and
    takes such arrays too.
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
        if isinstance(X, Iterator):
            X = list(X)
        elif isinstance(X, str | os.PathLike) or not hasattr(X, "__len__"):
            X = [X]
        if not hasattr(X, "columns") and len(X) and isinstance(next(iter(X)), str | os.PathLike):
            paths = picture_files(X)
            digests = list(map(file_digest, paths))
            if self.encoder is None:
                return thumbnails(paths, digests, self.image_shape)[0]
            return self.encoder.encode(paths, digests)[0]
        if self.encoder is None or np.shape(X)[1:] == (self.encoder.width_,):
            return X
        if len(self.training_files):
            raise ValueError("this model takes the paths of picture files, or of a folder of them")
        pictures = as_pictures(X, self.image_shape, self.bounds)
        return self.encoder.encode(pictures, self.encoder.keys(pictures))[0]

    def check_state(self) -> None:
        if len(self.image_shape) not in (2, 3) or not all(
            isinstance(file, str) for file in self.training_files
        ):
            raise ValueError("the description of the training pictures is malformed")


def picture_files(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The paths, with each folder replaced by the pictures under it."""
    files = []
    for path in (Path(each).expanduser() for each in paths):
        if not (found := pictures_under(path) if path.is_dir() else [str(path)]):
            raise UserError(f"there are no pictures in {path}")
        files += found
    return files


def as_pictures(X: Any, shape: Sequence[int], bounds: tuple[float, float]) -> np.ndarray:
    """Bytes of shape (pictures, height, width) or (pictures, height, width, 3)."""
    if tuple(shape[2:]) not in ((), (1,), (3,)):
        raise ValueError(f"an encoder takes pictures of 1 or 3 channels, not {shape[2]}")
    pixels = np.asarray(X).reshape(len(X), *(shape if tuple(shape[2:]) == (3,) else shape[:2]))
    if pixels.dtype == np.uint8 and tuple(bounds) == (0, 255):
        return pixels
    return ((pixels - bounds[0]) * (255 / (bounds[1] - bounds[0]))).round().clip(0, 255).astype(np.uint8)
