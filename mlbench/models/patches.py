"""Fixed image features for textured things: gradient directions, and the responses of random filters."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct
from scipy.special import softmax

from mlbench.models.common.threads import blocks
from mlbench.models.gradients import GradientFeatures
from mlbench.models.gradients.features import POOL_WIDTH, TYPICAL_BYTE

SIDE, FILTERS, GRID = 3, 48, 6
FLAT = 0.2  # a patch of less contrast than this counts for less
THRESHOLD = 1.0  # in deviations of a filter's response
BLOCK_PIXELS = 16_000


class PatchFeatures(GradientFeatures):
    """Gradient histograms of the pixels' square roots, then pooled responses of 48 fixed random 3×3 filters.

    Each patch is normalised for contrast first, so the filters see texture that is too faint for the
    gradients. Nothing is learned. The output is (n, directions · grid · grid + 1728), uint8.
    """

    @property
    def _n_features_out(self) -> int:
        return super()._n_features_out + FILTERS * GRID**2

    def _describe(self, images: np.ndarray) -> np.ndarray:
        grey = images.mean(axis=3, dtype=np.float32)
        grey -= grey.min(axis=(1, 2), keepdims=True)
        roots = np.sqrt(grey / grey.max(axis=(1, 2), keepdims=True).clip(1e-30))
        pooled = np.concatenate([pool_patches(part) for part in blocks(roots, BLOCK_PIXELS // roots[0].size)])
        textures = np.rint((pooled * (2.2 * TYPICAL_BYTE)).clip(0, 255)).astype(np.uint8)
        return np.hstack([super()._describe(roots[..., None]), textures])


@cache
def _filters() -> tuple[np.ndarray, np.ndarray]:
    """A cosine basis that favours fine detail over brightness, and filters in it, in opposite pairs."""
    cosines = dct(np.eye(SIDE), norm="ortho", axis=0)
    gains = np.sqrt(np.hypot(*np.indices((SIDE, SIDE)))).ravel()
    gains[0] = 0.16
    filters = np.random.RandomState(0).normal(size=(SIDE**2, FILTERS // 2))  # a stream that NumPy keeps fixed
    filters *= SIDE / np.linalg.norm(filters, axis=0)
    return (np.kron(cosines, cosines).T * gains).astype(np.float32), np.hstack(
        [filters, -filters], dtype=np.float32
    )


def pool_patches(images: np.ndarray) -> np.ndarray:
    """For images (n, height, width): the root of each filter's mean excess over THRESHOLD, in each cell."""
    (n, height, width), (basis, filters) = images.shape, _filters()
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)))
    patches = sliding_window_view(padded, (SIDE, SIDE), (1, 2)).reshape(-1, SIDE**2) @ basis
    patches /= np.sqrt(np.einsum("ij,ij->i", patches, patches) + FLAT**2)[:, None]
    responses = patches @ filters
    responses.clip(THRESHOLD, np.inf, out=responses)
    by_band = _means(height) @ responses.reshape(n, height, -1)
    pooled = _means(width) @ by_band.reshape(n, GRID, width, FILTERS)
    return np.sqrt((pooled.reshape(n, -1) - THRESHOLD).clip(0))


def _means(length: int) -> np.ndarray:
    """(GRID, length): Gaussian weights around the middle of each cell, which sum to 1."""
    cells = np.subtract.outer(np.arange(GRID) + 0.5, (np.arange(length) + 0.5) * GRID / length)
    return softmax(-((cells / POOL_WIDTH) ** 2).clip(max=60) / 2, axis=1).astype(np.float32)
