import numpy as np
import pytest
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from mlbench.models.kmeans import KMeansClassifier

X, Y = (part[:600] for part in load_digits(return_X_y=True))


def test_is_minibatch_kmeans_with_a_majority_vote():
    model = KMeansClassifier(7, random_state=3).fit(X, Y)
    with threadpool_limits(1):
        peer = MiniBatchKMeans(7, batch_size=4096, n_init=5, random_state=3).fit(X.astype(np.float32))
    labels = np.array([np.bincount(Y[peer.labels_ == k]).argmax() for k in range(7)])
    np.testing.assert_allclose(model.centroids_, peer.cluster_centers_, atol=1e-4)
    assert (model.predict(X) == labels[peer.labels_]).all()
    assert (model.predict(X[:50]) == labels[peer.labels_[:50]]).all()
    assert model.details_["classes_without_centroid"] == sorted(set(range(10)) - set(labels))
    sizes = np.bincount(peer.labels_)
    shares = [(np.bincount(Y[peer.labels_ == k], minlength=10) + 0.1) / (n + 1) for k, n in enumerate(sizes)]
    np.testing.assert_allclose(model.predict_proba(X), np.array(shares)[peer.labels_])


def test_wide_bytes_get_the_nearest_centroid():
    rows = np.tile(X, 2).astype(np.uint8)
    model = KMeansClassifier(7).fit(rows, Y)
    nearest = np.linalg.norm(rows[:, None] - model.centroids_, axis=2).argmin(axis=1)
    assert (model.predict(rows) == model.centroid_labels_[nearest]).all()


def test_fewer_rows_than_clusters():
    assert KMeansClassifier().fit(X[:5], Y[:5]).predict(X[:5]).tolist() == Y[:5].tolist()


def test_explains_by_the_nearest_centroid_of_its_own_and_of_another_class():
    model = KMeansClassifier(20, n_init=1).fit(X, Y)
    for row, explanation in zip(X[:50], model.explain(X[:50]), strict=True):
        distances = np.linalg.norm(model.centroids_ - row, axis=1)
        winner, rival = explanation.winner, explanation.rival
        assert winner.index == distances.argmin()
        assert rival.value == pytest.approx(distances[model.centroid_labels_ != winner.label].min())
        assert explanation.contributions.sum() == pytest.approx(rival.value**2 - winner.value**2)
