"""Fuzzy ART, the clusterer: Fuzzy ARTMAP with a single class."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from mlbench.models.artmap.fuzzy_artmap import FuzzyARTMAP
from mlbench.models.common.locking import reads, writes


class FuzzyART(ClusterMixin, BaseEstimator):
    """A one-pass, online clusterer whose clusters are boxes around rows. Vigilance sets their number.

    Carpenter, Grossberg and Rosen, "Fuzzy ART", Neural Networks 4(6), 1991.

    Parameters
    ----------
    rho, alpha, beta, bounds, n_jobs
        As for ``FuzzyARTMAP``.

    Attributes
    ----------
    labels_ : (n_rows_seen,)
        The cluster that learned each row, over all batches. Clusters are numbered as they are made.
    lower_, upper_ : (n_clusters_, n_features)
        The boxes' corners, in the rows' own units.

    Examples
    --------
    >>> FuzzyART(rho=0.7).fit_predict([[0.0], [0.9], [0.1], [1.0]]).tolist()
    [0, 1, 0, 1]
    """

    artmap_: FuzzyARTMAP

    def __init__(
        self,
        rho: float = 0.9,
        alpha: float = 1e-3,
        beta: float = 1.0,
        bounds: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.rho = rho
        self.alpha = alpha
        self.beta = beta
        self.bounds = bounds
        self.n_jobs = n_jobs

    def _configured(self, model: FuzzyARTMAP) -> FuzzyARTMAP:
        """The model, with any parameter that has been set since it was last used."""
        for name in ("rho", "alpha", "beta", "bounds", "n_jobs"):
            setattr(model, name, getattr(self, name))
        return model

    @writes
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster rows of shape (n_samples, n_features) afresh. ``y`` is ignored."""
        self.artmap_ = self._configured(FuzzyARTMAP()).fit(X, _one_class(X))
        return self

    @writes
    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster more rows, once each. ``y`` is ignored."""
        model = self.artmap_ if hasattr(self, "artmap_") else FuzzyARTMAP()
        self.artmap_ = self._configured(model).partial_fit(X, _one_class(X))
        return self

    @reads
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's cluster of highest choice. There is no vigilance test, and nothing is learned."""
        check_is_fitted(self, "artmap_")
        return self._configured(self.artmap_).best_categories(X)[0]

    @property
    def labels_(self) -> np.ndarray:
        return self.artmap_.row_categories_

    @property
    def n_clusters_(self) -> int:
        return self.artmap_.n_categories_

    @property
    def lower_(self) -> np.ndarray:
        return self.artmap_.lower_

    @property
    def upper_(self) -> np.ndarray:
        return self.artmap_.upper_

    @property
    def n_features_in_(self) -> int:
        return self.artmap_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.artmap_.feature_names_in_

    def check_state(self) -> None:
        """Refuse a stored model without its boxes."""
        if not isinstance(getattr(self, "artmap_", None), FuzzyARTMAP):
            raise ValueError("the model's clusters are missing")
        self.artmap_.check_state()


def _one_class(X: Any) -> np.ndarray:
    return np.zeros(np.shape(X)[:1], np.int32)
