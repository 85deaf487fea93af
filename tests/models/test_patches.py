import numpy as np
from scipy.signal import correlate2d

from mlbench.models.patches import PatchFeatures, _filters, _means, pool_patches


def test_pooled_responses_equal_plain_convolutions():
    image = np.random.default_rng(0).random((9, 14), np.float32)
    basis, filters = _filters()
    parts = np.array([correlate2d(image, column.reshape(3, 3), "same") for column in basis.T])
    responses = np.tensordot(filters.T, parts / np.sqrt((parts**2).sum(axis=0) + 0.2**2), 1)
    expected = np.einsum("ay,fyx,bx->abf", _means(9), np.maximum(responses - 1, 0), _means(14))
    np.testing.assert_allclose(pool_patches(image[None])[0] ** 2, expected.ravel(), atol=1e-5)


def test_features_ignore_brightness_and_contrast_and_take_blank_pictures():
    X = np.random.default_rng(0).integers(0, 100, (30, 8 * 8 * 3)).astype(np.uint8)
    X[0] = 7
    features = PatchFeatures((8, 8, 3)).fit(X)
    described = features.transform(X)
    assert described.shape == (30, len(features.get_feature_names_out())) and not described[0].any()
    assert np.abs(features.transform(X * 2.0 + 40).astype(int) - described).max() <= 1
