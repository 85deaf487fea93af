"""Labels -> class numbers."""

import numpy as np


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each label's index among them."""
    classes = np.unique(labels)
    return classes, classes.searchsorted(labels)  # faster than return_inverse, which sorts every label
