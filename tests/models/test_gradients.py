"""The gradient features, against the same steps written plainly, one image at a time."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from sklearn.utils.estimator_checks import check_estimator

from mlbench.models.gradients import GradientFeatures
from mlbench.models.gradients import features as gradients
from mlbench.models.gradients.deskew import ASPECT, PULL, REACH, deskew
from mlbench.schema import Unsupported

RANDOM = np.random.default_rng(0)


def plain_features(image, directions, grid):
    height, width = np.subtract(image.shape, 1)
    step, pooled = 2 * np.pi / directions, np.zeros((directions, grid, grid))
    for y, x in np.ndindex(height, width):
        gradient = complex(image[y + 1, x + 1] - image[y, x], image[y + 1, x] - image[y, x + 1])
        k = int(np.angle(gradient) // step)
        sides = np.array([np.cos([k * step, (k + 1) * step]), np.sin([k * step, (k + 1) * step])])
        parts = np.linalg.solve(sides, [gradient.real, gradient.imag]).clip(0)
        down, across = (
            (at + 0.5) * grid / side - np.arange(grid) - 0.5 for at, side in ((y, height), (x, width))
        )
        weights = np.exp(-(down[:, None] ** 2 + across**2) / (2 * 0.4**2))
        pooled[[k % directions, (k + 1) % directions]] += parts[:, None, None] * weights
    return np.minimum(64 * np.sqrt(pooled.ravel() / pooled.mean()), 255)


def plain_deskew(image):
    ink = image - image.min()
    places = np.indices(ink.shape).reshape(2, -1)
    centre = np.average(places, axis=1, weights=ink.ravel())
    (yy, xy), (_, xx) = np.cov(places, aweights=ink.ravel(), bias=True) + np.eye(2) / 12
    tall, wide = np.sqrt(yy), np.sqrt(xx - xy**2 / yy)
    y, x = np.meshgrid(*(np.linspace(-REACH, REACH, side) for side in ink.shape), indexing="ij")
    x = centre[1] + xy / yy * tall * y + x * tall ** (1 - PULL) * (wide / ASPECT) ** PULL
    return ndimage.map_coordinates(ink, [centre[0] + tall * y, x], order=1, mode="grid-constant")


def stroke(slant=0.0, size=1.0, shift=0.0):
    """A ring on a 28×28 ground."""
    y, x = (np.indices((28, 28)) - 13.5 - shift) / size
    return 255 * np.exp(-((np.hypot(y, 1.3 * (x - slant * y)) - 7) ** 2) / 3).ravel()


@pytest.mark.parametrize(
    ("shape", "directions", "grid"), [((12, 12), 12, 6), ((7, 13), 8, 3), ((9, 4, 3), 5, 2)]
)
def test_features_equal_the_plain_ones(shape, directions, grid):
    images = RANDOM.integers(0, 256, (3, *shape), dtype=np.uint8)
    model = GradientFeatures(shape, directions=directions, grid=grid)
    ours = model.fit_transform(images.reshape(3, -1))
    greys = images.reshape(3, *shape[:2], -1).mean(axis=3)
    assert ours.dtype == np.uint8 and model.bounds_ == (0, 255)
    assert len(model.get_feature_names_out()) == ours.shape[1]
    np.testing.assert_allclose(ours, [plain_features(grey, directions, grid) for grey in greys], atol=0.55)


def test_deskew_equals_the_plain_one():
    images = RANDOM.integers(5, 256, (6, 11, 15)) * (RANDOM.random((6, 11, 15)) < 0.1) + 3.0
    np.testing.assert_allclose(
        deskew(images).transpose(2, 0, 1), [plain_deskew(i) for i in images], atol=0.01
    )


@pytest.mark.parametrize("change", [{"slant": 0.4}, {"size": 0.8}, {"shift": 2.5}])
def test_deskew_undoes_slant_size_and_place(change):
    def gap(straighten):
        first, second = GradientFeatures((28, 28), straighten).fit_transform([stroke(), stroke(**change)])
        return np.linalg.norm(first - second.astype(float))

    assert gap(True) < gap(False) / 4


@pytest.mark.parametrize("straighten", [False, True])
def test_rows_do_not_depend_on_their_batch_threads_or_scale(straighten, monkeypatch):
    rows = RANDOM.integers(0, 256, (70, 100), dtype=np.uint8)
    model = GradientFeatures((10, 10), straighten, n_jobs=1).fit(rows[:1])
    whole = model.transform(rows).astype(int)
    monkeypatch.setattr(gradients, "BLOCK_PIXELS", 1300)
    assert np.array_equal(model.transform(rows), model.set_params(n_jobs=3).transform(rows))
    signed = (rows.astype(int) - 128).astype(np.int8)
    for same in (rows, rows / 255, signed, np.asfortranarray(rows)):
        gaps = np.abs(model.transform(same) - whole)
        assert gaps.max() <= 1 and gaps.mean() < 0.001  # a value on a half may round either way


@pytest.mark.parametrize("straighten", [False, True])
def test_blank_images_dots_and_hairlines(straighten):
    images = np.zeros((4, 8, 8), bool)
    images[1], images[2, 0, 0], images[3, 4] = True, True, True
    with np.errstate(all="raise", under="ignore"):
        features = GradientFeatures((8, 8), straighten).fit_transform(images.reshape(4, -1))
    assert features.any(axis=1).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"image_shape": None}, Unsupported, "needs images"),
        ({"image_shape": (2, 32)}, Unsupported, "at least 4×4"),
        ({"image_shape": (5, 5)}, ValueError, "a row has 64"),
        ({"deskew": "no"}, ValueError, "deskew"),
        ({"directions": 2}, ValueError, "directions"),
        ({"grid": 0}, ValueError, "grid"),
    ],
)
def test_refusals(params, error, message):
    with pytest.raises(error, match=message):
        GradientFeatures((8, 8)).set_params(**params).fit(np.zeros((2, 64)))


def test_check_estimator(monkeypatch):
    """The checks' tables become images one line high, which are then tiled."""
    describe = GradientFeatures._describe
    monkeypatch.setattr(GradientFeatures, "_size", lambda self: (1, self.n_features_in_, 1))
    monkeypatch.setattr(
        GradientFeatures, "_describe", lambda self, x: describe(self, np.tile(x, (1, 4, 4, 1)))
    )
    check_estimator(GradientFeatures(deskew=True, grid=2), on_skip=None)


def test_it_needs_no_torch():
    code = "import sys, mlbench.models.gradients; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
