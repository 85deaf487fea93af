"""Generated data that takes each path through the core, and switches for its kernels and bounds."""

from contextlib import contextmanager

import numpy as np

from mlbench import _core


def clustered(seed, rows, width, classes=4, noise=0.06):
    """Correlated features in [0, 1], a tenth of the labels wrong so that match tracking has work to do."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    hidden = rng.normal(size=(classes, 4))[y] + 0.7 * rng.normal(size=(rows, 4))
    X = 0.5 + 0.07 * hidden @ rng.normal(size=(4, width)) + noise * rng.normal(size=(rows, width)) / 3
    return X.clip(0, 1), np.where(rng.random(rows) < 0.1, rng.integers(classes, size=rows), y)


def as_bytes(X, top=255):
    return np.round(X * top).astype(np.uint8)


@contextmanager
def core_with(simd=None, bounds=True):
    before = _core.simd()
    _core.use_simd(simd or before)
    _core.use_bounds(bounds)
    try:
        yield
    finally:
        _core.use_simd(before)
        _core.use_bounds(True)


def awkward(rng, rows, width):
    """Rows of a kind that strains rounding: ties, huge offsets, outliers, heavy tails or tiny values."""
    X, _ = clustered(rng.integers(2**31), rows, width)
    return [
        lambda: as_bytes(X),
        lambda: as_bytes(X, 3),
        lambda: rng.integers(256, size=X.shape, dtype=np.uint8),
        lambda: X.astype(np.float32),
        lambda: X + 1e9,
        lambda: X * 1e-40,
        lambda: X * 10.0 ** rng.integers(-6, 7, size=width),
        lambda: np.where(rng.random(X.shape) < 0.002, 1e12, X),
        lambda: rng.standard_cauchy(X.shape),
        lambda: np.sort(X, axis=0),
    ][rng.integers(10)]()
