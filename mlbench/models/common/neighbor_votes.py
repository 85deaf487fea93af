"""Class probabilities for models that predict by their nearest rows or categories."""

import numpy as np

EXTRA_NEIGHBORS = 9  # looked at beyond those that decide, so that even one neighbour gives graded values
SMOOTHING = 0.1  # a vote shared among all classes, so that none has probability 0


def vote_shares(classes: np.ndarray, distances: np.ndarray, n_voters: int, n_classes: int) -> np.ndarray:
    """Each class's share of a weighted vote among neighbours of shape (n_samples, k), nearest first.

    The first ``n_voters`` weigh 1. Later ones weigh less, in inverse proportion to rank and to distance.
    """
    # The offset keeps a neighbour at distance 0 from silencing the rest.
    distances = distances + distances[:, -1:] / 4 + np.finfo(float).tiny
    ranks = np.arange(1, classes.shape[1] + 1)
    weights = np.minimum(1, n_voters / ranks * (distances[:, [n_voters - 1]] / distances))
    cells = classes + n_classes * np.arange(len(classes))[:, None]
    votes = np.bincount(cells.ravel(), weights.ravel(), len(classes) * n_classes).reshape(-1, n_classes)
    smoothed = votes + SMOOTHING / n_classes
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def favor_winners(shares: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Where a row's predicted class does not lead, move just enough probability to it, in place.

    Its lead then grows with its original share, so that such rows still rank among themselves.
    """
    rows = np.arange(len(shares))
    own = shares[rows, winners]
    shares[rows, winners] = 0
    deficit = np.maximum(shares.max(axis=1) - own + 1e-2 * own, 0)
    shares[rows, winners] = own + deficit
    shares /= 1 + deficit[:, None]
    return shares
