import numpy as np
import pytest

from mlbench.labels import MANY_LABELS, encode


@pytest.mark.parametrize("dtype", [int, str, object])
@pytest.mark.parametrize("rows", [0, 1, 4096, MANY_LABELS + 1])
def test_agrees_with_numpy_when_some_classes_are_rare(rows, dtype):
    labels = np.random.default_rng(rows).geometric(0.3, rows).astype(dtype)
    for ours, theirs in zip(encode(labels), np.unique(labels, return_inverse=True), strict=True):
        np.testing.assert_array_equal(ours, theirs)
