"""Finds copies of a picture, also where one was saved again at another size or quality."""

import numpy as np
from scipy.spatial import KDTree

from mlbench.datasets.duplicates import connected
from mlbench.pictures.decode import SIGNATURE_SIDE

DISTANCE = 0.08  # between two signatures, each less its mean colour and of length 1
COLOUR_GAP = 8  # between their mean colours, of 255
LEAST_CONTRAST = 4  # a standard deviation, of 255; a flatter picture has only exact copies
NEIGHBOURS = 4
BLOCK = 4096
LOOK_SHARE = 1 / 3  # of a class


def picture_groups(signatures: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number for each picture, shared by its copies.

    Where much of a class looks alike, as parts on a conveyor belt do, that is no copying: only
    equal signatures then count.
    """
    count = len(signatures)
    _, first, exact = np.unique(
        np.ascontiguousarray(signatures).view(f"V{signatures.shape[1]}").ravel(), True, True
    )
    pairs = first[_near_pairs(signatures[first])]
    edges = np.concatenate([pairs, np.column_stack([np.arange(count), first[exact]])])
    near = connected(edges[:, 0], edges[:, 1], count)
    classes = np.unique(labels, return_inverse=True)[1]
    distinct = np.bincount(near[first])[near]
    is_look = (distinct > 2) & (
        distinct > LOOK_SHARE * np.bincount(classes[first], minlength=classes.max() + 1)[classes]
    )
    is_look |= np.isin(classes, classes[is_look])
    return np.where(is_look, count + exact, near)


def _near_pairs(signatures: np.ndarray) -> np.ndarray:
    """Shape (pairs, 2). Sums over sixteen squares give a lower bound on the distance, for a k-d tree."""
    starts = range(0, len(signatures), BLOCK)
    coarse = np.concatenate([_coarse(_normalised(signatures[first : first + BLOCK])[0]) for first in starts])
    _, found = KDTree(coarse).query(coarse, NEIGHBOURS + 1, distance_upper_bound=DISTANCE)
    own = np.broadcast_to(np.arange(len(coarse))[:, None], found.shape)
    pairs = np.stack([own, found], axis=-1)[(found < len(coarse)) & (found != own)]
    kept = [pairs[:0]]
    for first in range(0, len(pairs), BLOCK):
        some = pairs[first : first + BLOCK]
        (a, colour_a), (b, colour_b) = (
            _normalised(signatures[some[:, 0]]),
            _normalised(signatures[some[:, 1]]),
        )
        alike = (((a - b) ** 2).sum(axis=(1, 2)) < DISTANCE**2) & a.any(axis=(1, 2))
        kept.append(some[alike & (np.abs(colour_a - colour_b).max(axis=1) < COLOUR_GAP)])
    return np.concatenate(kept)


def _normalised(signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape (pictures, pixels, 3), all zeros for a flat picture; and the mean colours."""
    pixels = signatures.reshape(len(signatures), -1, 3).astype(np.float32)
    colours = pixels.mean(axis=1)
    pixels -= colours[:, None]
    contrast = pixels.std(axis=(1, 2), keepdims=True)
    return pixels / np.where(contrast < LEAST_CONTRAST, np.inf, contrast * np.sqrt(pixels[0].size)), colours


def _coarse(pixels: np.ndarray) -> np.ndarray:
    side = SIGNATURE_SIDE // 4
    return pixels.reshape(-1, 4, side, 4, side, 3).sum(axis=(2, 4, 5)).reshape(-1, 16) / np.sqrt(3 * side**2)
