"""artlib's Gaussian and Hypersphere ARTMAP (C++ backend) for the harness, which scales features to [0, 1]."""

from typing import Any, Self

import numpy as np
from artlib import GaussianARTMAP, HypersphereARTMAP
from sklearn.base import BaseEstimator, ClassifierMixin


class _Artlib(ClassifierMixin, BaseEstimator):
    """artlib takes whole numbers for labels, and no value outside [0, 1]."""

    def _make(self, width: int) -> Any:
        raise NotImplementedError

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model_ = self._make(X.shape[1]).fit(X.clip(0, 1), codes)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.model_.predict(X.clip(0, 1))]


class Gaussian(_Artlib):
    def __init__(self, rho: float, sigma: float) -> None:
        self.rho = rho
        self.sigma = sigma

    def _make(self, width: int) -> Any:
        return GaussianARTMAP(rho=self.rho, alpha=1e-10, sigma_init=np.full(width, self.sigma))


class Hypersphere(_Artlib):
    def __init__(self, rho: float) -> None:
        self.rho = rho

    def _make(self, width: int) -> Any:
        return HypersphereARTMAP(rho=self.rho, alpha=1e-3, beta=1.0, r_hat=width**0.5 / 2)
