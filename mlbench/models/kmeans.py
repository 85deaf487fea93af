"""K-means clusters, each labelled by the majority of its training rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import MiniBatchKMeans

from mlbench.models.base import Classifier, check_number
from mlbench.models.state import check_array, check_sizes
from mlbench.models.threads import blocks
from mlbench.schema import Explanation, Reference

TILE = 2**18


class KMeansClassifier(Classifier):
    """Gives a row the label of the nearest centroid. Clustering, by ``MiniBatchKMeans``, sees no labels.

    Fitted: ``centroids_`` (clusters, features), ``centroid_labels_`` and ``centroid_sizes_`` (clusters,).
    Clusters without a row are dropped. ``details_["classes_without_centroid"]`` can never be predicted.
    """

    def __init__(
        self, n_clusters: int = 50, batch_size: int = 4096, n_init: int = 5, random_state: int | None = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.batch_size = batch_size
        self.n_init = n_init
        self.random_state = random_state

    def check_params(self) -> None:
        for name in ("n_clusters", "batch_size", "n_init"):
            check_number(name, getattr(self, name), 1, whole=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        X, y = self._training_rows(X, y, reset=True)
        self.classes_, codes = np.unique(y, return_inverse=True)
        # float32 halves the work, and keeps its precision once the rows are near the origin.
        self.origin_ = (
            np.zeros(X.shape[1]) if X.itemsize == 1 else X[:: len(X) // 256 + 1].mean(0, np.float64)
        )
        clusters = MiniBatchKMeans(
            min(self.n_clusters, len(X)),
            batch_size=self.batch_size,
            n_init=self.n_init,
            random_state=self.random_state,
        ).fit(self._shifted(X))
        votes = np.zeros((clusters.n_clusters, len(self.classes_)), np.int64)
        np.add.at(votes, (clusters.labels_, codes), 1)
        used = votes.any(axis=1)
        self.centroids_ = clusters.cluster_centers_[used] + self.origin_
        self.centroid_classes_ = votes[used].argmax(axis=1)
        self.centroid_sizes_ = votes[used].sum(axis=1)
        self.n_parameters_ = self.centroids_.size + len(self.centroids_)
        self.n_epochs_ = int(clusters.n_iter_)
        self.details_: dict[str, Any] = {
            "centroids": len(self.centroids_),
            "classes_without_centroid": np.delete(self.classes_, self.centroid_classes_).tolist(),
        }
        return self

    @property
    def centroid_labels_(self) -> np.ndarray:
        return self.classes_[self.centroid_classes_]

    def predict(self, X: ArrayLike) -> np.ndarray:
        nearest = self._nearest(self._test_rows(X))
        return self.centroid_labels_[nearest]

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """The nearest centroid and the nearest of another class.

        The features' parts sum to the difference between the two squared distances.
        """
        X = self._test_rows(X)
        labels, explanations = self.centroid_labels_.tolist(), []
        for row, nearest in zip(X, self._nearest(X).tolist(), strict=True):
            squares = (self.centroids_ - row) ** 2
            distances = np.sqrt(squares.sum(axis=1))
            others = np.flatnonzero(self.centroid_classes_ != self.centroid_classes_[nearest])
            best = [nearest, *others[np.argsort(distances[others], kind="stable")[:1]].tolist()]
            winner, *rivals = (
                Reference("centroid", k, labels[k], "distance", float(distances[k]), (), centroid, centroid)
                for k, centroid in zip(best, self.centroids_[best], strict=True)
            )
            lead = squares[best[-1]] - squares[nearest]
            explanations.append(Explanation(winner.label, winner, *((rivals[0], lead) if rivals else ())))
        return explanations

    def check_state(self) -> None:
        n_classes, width = check_sizes(self)
        count = max(1, len(check_array(self, "centroids_", "f", (None, width))))
        check_array(self, "centroids_", "f", (count, width))
        check_array(self, "centroid_classes_", "i", (count,), 0, n_classes - 1)
        check_array(self, "centroid_sizes_", "i", (count,), 1)
        check_array(self, "origin_", "f", (width,))

    def _shifted(self, X: np.ndarray) -> np.ndarray:
        if not self.origin_.any():
            return X.astype(np.float32, order="C", copy=False)
        origin = self.origin_.astype(np.promote_types(X.dtype, np.float32))
        return np.subtract(X, origin, out=np.empty(X.shape, np.float32))

    def _nearest(self, X: np.ndarray) -> np.ndarray:
        centroids = self._shifted(self.centroids_)
        half_norms = np.einsum("kf,kf->k", centroids, centroids) / 2

        def nearest(block: np.ndarray) -> np.ndarray:
            closeness = self._shifted(block) @ centroids.T
            closeness -= half_norms
            return closeness.argmax(axis=1)

        return np.concatenate([nearest(block) for block in blocks(X, max(256, TILE // sum(centroids.shape)))])
