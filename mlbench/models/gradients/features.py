"""Fixed image features: how much edge there is in each direction, in each part of the picture."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mlbench.models.common.base import check_number, count_threads
from mlbench.models.common.heap import keep_freed_memory
from mlbench.models.common.images import check_image_shape, image_size
from mlbench.models.common.threads import blocks, parallel_map
from mlbench.models.gradients.deskew import deskew

BLOCK_PIXELS = 300_000  # in a piece of work; with smaller pieces, threads queue for the GIL
POOL_WIDTH = 0.4  # a Gaussian's deviation, in cells
TYPICAL_BYTE = 64  # the root mean square of a row's features, before the largest are clipped to 255


class GradientFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Histograms of gradient direction on a grid, as bytes. Nothing is learned, so a model stays online.

    Each pixel's gradient (Roberts' cross) is split between the two nearest of ``directions`` directions.
    Each direction is pooled by Gaussians on a ``grid`` × ``grid`` lattice. The square roots, scaled to one
    length, are the output: (n, directions · grid · grid), uint8. Channels are averaged first.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels) of a row, at least 4×4.
    deskew : centre, straighten and size each image by its moments. For one bright shape on a dark ground.
    """

    def __init__(
        self,
        image_shape: tuple[int, ...] | None = None,
        deskew: bool = False,
        directions: int = 12,
        grid: int = 6,
        n_jobs: int | None = -1,
    ) -> None:
        self.image_shape = image_shape
        self.deskew = deskew
        self.directions = directions
        self.grid = grid
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        check_image_shape(self.image_shape)
        if not isinstance(self.deskew, bool | np.bool_):
            raise ValueError(f"deskew must be true or false, not {self.deskew!r}")
        check_number("directions", self.directions, 4, 64, whole=True)
        check_number("grid", self.grid, 1, 64, whole=True)
        count_threads(self.n_jobs)

    def check_state(self) -> None:
        """Refuse a stored state whose rows are not its images."""
        self.check_params()
        self._size()

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check that the rows are images. Their values are not used."""
        validate_data(self, X)
        self.check_state()
        self.bounds_ = (0, 255)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "bounds_")
        rows = validate_data(self, X, reset=False)
        height, width, channels = self._size()
        pieces = blocks(rows.reshape(-1, height, width, channels), BLOCK_PIXELS // (height * width))
        keep_freed_memory()
        return np.concatenate(list(parallel_map(self._describe, pieces, self.n_jobs)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self, "bounds_")
        return self.directions * self.grid**2

    def _size(self) -> tuple[int, int, int]:
        return image_size(self.image_shape, self.n_features_in_, smallest=4)

    def _describe(self, images: np.ndarray) -> np.ndarray:
        grey = images[..., 0] if images.shape[3] == 1 else images.mean(axis=3)
        # Images lie along the last axis from here on, so that every step runs over long contiguous stretches.
        pixels = deskew(grey) if self.deskew else np.ascontiguousarray(grey.transpose(1, 2, 0), np.float32)
        pooled = pool_directions(pixels, self.directions, self.grid)
        features = np.sqrt(pooled.reshape(-1, len(images)).T, order="C")
        typical = np.sqrt(np.einsum("ij,ij->i", features, features) / features.shape[1])
        features *= (TYPICAL_BYTE / np.where(typical > 0, typical, 1))[:, None]
        return np.rint(features.clip(max=255)).astype(np.uint8)


def pool_directions(pixels: np.ndarray, directions: int, grid: int) -> np.ndarray:
    """Pooled gradient strength (directions, grid, grid, n) of images (height, width, n)."""
    gradients = np.stack([pixels[1:, 1:] - pixels[:-1, :-1], pixels[1:, :-1] - pixels[:-1, 1:]])
    _, height, width, n = gradients.shape
    # A gradient between two neighbouring directions is a sum of the two. Direction k's part is the smaller of
    # its cross products with directions k - 1 and k + 1, taken from opposite sides, and never below zero.
    step = 2 * np.pi / directions
    angles = step * np.arange(directions)
    sides = np.concatenate([angles - step + np.pi / 2, angles + step - np.pi / 2])
    normals = np.stack([np.cos(sides), np.sin(sides)], axis=1).astype(np.float32)
    across = _gaussians(width, grid)
    by_line = np.empty((directions, height, grid, n), np.float32)
    for line in range(height):
        before, after = (normals @ gradients[:, line].reshape(2, -1)).reshape(2, directions, width, n)
        np.minimum(before, after, out=before)
        np.matmul(across, before.clip(0, np.inf, out=before), out=by_line[:, line])
    return (_gaussians(height, grid) @ by_line.reshape(directions, height, -1)).reshape(
        directions, grid, grid, n
    )


def _gaussians(length: int, grid: int) -> np.ndarray:
    """Weights (grid, length): a Gaussian on the middle of each of ``grid`` equal cells."""
    cells = (np.arange(length) + 0.5) * grid / length - (np.arange(grid) + 0.5)[:, None]
    return np.exp(-0.5 * np.minimum((cells / POOL_WIDTH) ** 2, 60)).astype(np.float32)
