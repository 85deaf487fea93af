"""Turns least-squares class scores into probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from mlbench.models.artmap.ridge import Points

KNEE = 0.05  # the probability below which the logarithm straightens out


@dataclass(frozen=True)
class Calibration:
    """Logits from scores: a weighted sum of three terms.

    A score plus its class's prior estimates that class's probability. The estimate itself suits classes that
    separate cleanly, its logarithm suits those that overlap, and the prior's logarithm suits rare ones.
    """

    priors: np.ndarray
    weights: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, _terms(scores, self.priors), 1).T


def _terms(scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """(3, n_classes, n_rows)"""
    terms = np.empty((3, *scores.T.shape), scores.dtype)
    terms[0] = (scores + priors).T
    terms[1] = np.arcsinh(terms[0] / KNEE)  # a logarithm that goes on below 0
    terms[2] = np.log(priors / priors.max())[:, None]
    return terms


def calibrate(scores: np.ndarray, points: Points) -> tuple[Calibration, float]:
    """The calibration that fits held-out scores best, by Newton's method, and its mean log loss."""
    n, priors = points.counts.sum(dtype=float), points.priors
    shares = (points.counts / max(n, 1)).astype(scores.dtype)
    terms = _terms(scores, priors)
    # As in Platt scaling, one doubtful label keeps the weights finite where every answer is right.
    own = terms[:, points.labels, np.arange(len(points))]
    observed = (n * own + priors @ terms) @ shares / (n + 1)
    # Where the rows say little, the weights stay near these.
    usual, stiffness = np.array([5.0, 0.0, 0.0]), np.array([0.003, 0.1, 1.0]) / (n + 1)
    least = np.array([1.0, 0.0, -1.0])
    best, loss, step = usual, np.inf, np.zeros(3)
    for _ in range(30):
        trial = np.maximum(best - step, least)
        logits = (trial.astype(terms.dtype) @ terms.reshape(3, -1)).reshape(terms.shape[1:])
        top = logits.max(axis=0)
        odds = np.exp((logits - top).clip(-40))
        totals = odds.sum(axis=0)
        value = (top + np.log(totals)) @ shares - trial @ observed + stiffness @ (trial - usual) ** 2 / 2
        if value > loss + 1e-6:
            step /= 2
            continue
        best, loss, gain = trial, value, loss - value
        if gain <= 3e-4 * loss + 1e-7:
            break
        odds /= totals
        means = (terms * odds).sum(axis=1)
        centred = ((terms - means[:, None]) * np.sqrt(odds * shares)).reshape(3, -1)
        hessian = centred @ centred.T + np.diag(stiffness)
        gradient = means @ shares - observed + stiffness * (best - usual)
        step = _bounded_step(hessian, gradient, best - least)
    return Calibration(priors, best), float(loss)


def _bounded_step(hessian: np.ndarray, gradient: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Newton's step, to be subtracted, with no part of it above ``room``."""
    root = np.linalg.cholesky(hessian * (1 + 1e-5 * np.eye(3))).T
    return room - nnls(root, root @ room - np.linalg.solve(root.T, gradient))[0]
