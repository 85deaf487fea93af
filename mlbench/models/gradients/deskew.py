"""Brings a bright shape on a dark ground to a standard place, slant and size, by its moments."""

import numpy as np

REACH = 2.0  # deviations of the shape's height from the middle of the result to its edge
ASPECT = 0.85  # the ratio of width to height that shapes are drawn towards
PULL = 0.7  # how far: 0 keeps a shape's own ratio, 1 forces ASPECT


def deskew(images: np.ndarray) -> np.ndarray:
    """Images (n, height, width), resampled as (height, width, n) in float32."""
    n, height, width = images.shape
    ink = np.zeros((n, height + 3, width + 3), np.float32)  # a dark rim, for samples that fall outside
    ink[:, 1:-2, 1:-2] = np.subtract(images, images.min(axis=(1, 2), keepdims=True), dtype=np.float32)
    centre_y, centre_x, slant, deviation_y, deviation_x = moments(ink)
    down = np.linspace(-REACH, REACH, height, dtype=np.float32)[:, None] * deviation_y
    half_width = deviation_y * (deviation_x / deviation_y / ASPECT) ** PULL
    across = np.linspace(-REACH, REACH, width, dtype=np.float32)[:, None] * half_width
    return sample(ink, (centre_y + down)[:, None], (centre_x + slant * down)[:, None] + across)


def moments(ink: np.ndarray) -> np.ndarray:
    """Each image's centre (y, x), slant dx/dy, and deviations (y, x) once upright: (5, n)."""
    y, x = (np.arange(side, dtype=np.float64) ** np.arange(3)[:, None] for side in ink.shape[1:])
    by_line = ink.reshape(-1, ink.shape[2]) @ x.T.astype(np.float32)
    sums = y @ by_line.reshape(*ink.shape[:2], 3)  # sums[:, i, j] is that of y^i · x^j · ink
    mean = sums / np.where(sums[:, :1, :1] > 0, sums[:, :1, :1], 1)
    centre_y, centre_x = mean[:, 1, 0], mean[:, 0, 1]
    own = 1 / 12  # a pixel's own variance, which keeps a dot or a hairline from having no size
    variance_y = np.maximum(mean[:, 2, 0] - centre_y**2, 0) + own
    slant = (mean[:, 1, 1] - centre_y * centre_x) / variance_y
    variance_x = np.maximum(mean[:, 0, 2] - centre_x**2 - slant**2 * variance_y, 0) + own
    return np.array([centre_y, centre_x, slant, np.sqrt(variance_y), np.sqrt(variance_x)], np.float32)


def sample(ink: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Bilinear samples of images (n, height, width) at places whose last axis runs over the images."""
    n, height, width = ink.shape
    y, x = y.clip(0, height - 2), x.clip(0, width - 2)
    top, left = np.floor(y), np.floor(x)
    y -= top
    x -= left
    corner = left.astype(np.intp)
    corner += (np.arange(n) * height + top.astype(np.intp)) * width
    flat = ink.ravel()
    a, b, c, d = (flat[offset:].take(corner, mode="wrap") for offset in (0, 1, width, width + 1))
    return _blend(_blend(a, b, x), _blend(c, d, x), y)


def _blend(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
    """start + share · (end - start), in the memory of ``end``."""
    end -= start
    end *= share
    end += start
    return end
