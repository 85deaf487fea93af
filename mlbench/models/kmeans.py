"""K-means clusters, each labelled by the majority of its training rows."""

from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import MiniBatchKMeans

from mlbench.labels import encode
from mlbench.models.common.base import Classifier, check_number, count_threads
from mlbench.models.common.columns import training_matrix
from mlbench.models.common.state import as_float32, check_array, check_sizes
from mlbench.models.common.threads import blocks, one_blas_thread, one_openmp_thread, parallel_map
from mlbench.schema import Explanation, Reference

TILE = 2**18
# Rows are shifted if their squared distance from the origin is this many times their variance.
FAR = 1000


class KMeansClassifier(Classifier):
    """Gives a row the label of the nearest centroid. Clustering, by ``MiniBatchKMeans``, sees no labels.

    Fitted: ``centroids_`` (clusters, features), ``centroid_labels_`` and ``centroid_sizes_`` (clusters,), and
    ``centroid_counts_`` (clusters, classes), the training rows of each class. Clusters without a row are
    dropped. ``details_["classes_without_centroid"]`` can never be predicted.
    """

    def __init__(
        self,
        n_clusters: int = 50,
        batch_size: int = 4096,
        n_init: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.batch_size = batch_size
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        for name in ("n_clusters", "batch_size", "n_init"):
            check_number(name, getattr(self, name), 1, whole=True)
        count_threads(self.n_jobs)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        X, y = self._training_rows(X, y, reset=True)
        self.classes_, codes = encode(y)
        # float32 halves the work, and keeps its precision if the rows are moved to near the origin.
        sample = X[:: len(X) // 256 + 1].astype(np.float64)
        centre = sample.mean(axis=0)
        self.origin_ = centre * (centre @ centre > FAR * sample.var(axis=0).sum())
        clusters = MiniBatchKMeans(
            min(self.n_clusters, len(X)),
            batch_size=self.batch_size,
            n_init=self.n_init,
            random_state=self.random_state,
        )
        if len(X) <= self.n_clusters:
            clusters.set_params(reassignment_ratio=0)  # every row keeps a centroid of its own
        # The steps are too short to share: threads spend longer waiting for each other than working.
        with one_blas_thread(), one_openmp_thread():
            clusters.fit(training_matrix(X, self._shifted, "csr"))
        votes = np.zeros((clusters.n_clusters, len(self.classes_)), np.int64)
        np.add.at(votes, (clusters.labels_, codes), 1)
        used = votes.any(axis=1)
        self.centroids_ = clusters.cluster_centers_[used] + self.origin_
        self.centroid_counts_ = votes[used]
        self.n_parameters_ = self.centroids_.size + len(self.centroids_)
        self.n_epochs_ = int(clusters.n_iter_)
        self.details_: dict[str, Any] = {
            "centroids": len(self.centroids_),
            "classes_without_centroid": np.delete(self.classes_, self.centroid_classes_).tolist(),
        }
        return self

    @property
    def centroid_classes_(self) -> np.ndarray:
        return self.centroid_counts_.argmax(axis=1)

    @property
    def centroid_sizes_(self) -> np.ndarray:
        return self.centroid_counts_.sum(axis=1)

    @property
    def centroid_labels_(self) -> np.ndarray:
        return self.classes_[self.centroid_classes_]

    def predict(self, X: ArrayLike) -> np.ndarray:
        nearest = self._nearest(self._test_rows(X))
        return self.centroid_labels_[nearest]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The class shares in the nearest cluster, after adding one row that is split among all classes."""
        nearest = self._nearest(self._test_rows(X))
        counts = self.centroid_counts_ + 1 / len(self.classes_)
        return (counts / counts.sum(axis=1, keepdims=True))[nearest]

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """The nearest centroid and the nearest of another class.

        The features' parts sum to the difference between the two squared distances.
        """
        X = self._test_rows(X)
        classes, labels, explanations = self.centroid_classes_, self.centroid_labels_.tolist(), []
        for row, nearest in zip(X, self._nearest(X).tolist(), strict=True):
            squares = (self.centroids_ - row) ** 2
            distances = np.sqrt(squares.sum(axis=1))
            others = np.flatnonzero(classes != classes[nearest])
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
        check_array(self, "centroid_counts_", "i", (count, n_classes), 0)
        check_array(self, "origin_", "f", (width,))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "centroid_sizes_" in state:  # format 1 has only each cluster's size and majority class
            old = SimpleNamespace(**state)
            n_classes, _ = check_sizes(old)
            sizes = check_array(old, "centroid_sizes_", "i", (None,), 1)
            majority = check_array(old, "centroid_classes_", "i", sizes.shape, 0, n_classes - 1)
            self.centroid_counts_ = sizes[:, None] * (majority[:, None] == np.arange(n_classes))
            del vars(self)["centroid_sizes_"], vars(self)["centroid_classes_"]

    def _shifted(self, X: np.ndarray) -> np.ndarray:
        return as_float32(X - self.origin_ if self.origin_.any() else X)

    def _nearest(self, X: np.ndarray) -> np.ndarray:
        centroids = self._shifted(self.centroids_)
        half_norms = np.einsum("kf,kf->k", centroids, centroids) / 2

        def search(rows: np.ndarray) -> np.ndarray:
            closeness = self._shifted(rows) @ centroids.T
            closeness -= half_norms
            return closeness.argmax(axis=1)

        pieces = blocks(X, max(256, TILE // sum(centroids.shape)))
        return np.concatenate(list(parallel_map(search, pieces, self.n_jobs)))
