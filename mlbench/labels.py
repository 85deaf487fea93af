"""Labels -> class numbers."""

import numpy as np

SAMPLE = 4096


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each label's index among them.

    ``np.unique`` is slow on a long array of text, so it sees a sample, and then what the sample missed.
    """
    classes = np.unique(labels[:: len(labels) // SAMPLE + 1])
    codes = classes.searchsorted(labels)
    if len(labels) >= SAMPLE and (missed := classes.take(codes, mode="clip") != labels).any():
        classes = np.union1d(classes, labels[missed])
        codes = classes.searchsorted(labels)
    return classes, codes
