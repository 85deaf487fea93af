"""The estimator: a CNN backbone, a PCA of its feature maps, and the index head."""

import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize

from mlbench.models import progress
from mlbench.models.cnn import CNN
from mlbench.models.cnn_dan.index import best_rows, pca, train_head
from mlbench.models.cnn_fast import FastCNN
from mlbench.models.common.base import Classifier, check_choice, check_number, count_threads
from mlbench.models.common.state import check_array, check_sizes
from mlbench.models.neural.images import flatten
from mlbench.models.neural.network import as_tensor
from mlbench.models.neural.training import count_batches, running_on
from mlbench.schema import Explanation, Reference

BACKBONES: dict[str, type[CNN | FastCNN]] = {"cnn": CNN, "cnn_fast": FastCNN}
BACKBONE_SHARE = {"cnn": 0.95, "cnn_fast": 0.6}  # of a fit's time, for its progress
GRID = 6  # feature maps are averaged down to at most this many cells a side
EMBEDDING = 320
PROJECTION_ROWS = 3000
MAX_SOFTMAX_ROWS = 4096  # a larger class is split into random groups, so that time stays linear
CPU = torch.device("cpu")


class AttributionCNN(Classifier):
    """A CNN, then a head on its frozen feature maps that is trained to predict a training row's index.

    The CNN alone gives the class. ``attribute`` and ``explain`` add the head's best row of that class.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels) of a row.
    backbone : "cnn" or "cnn_fast". With the same ``random_state`` it is that very model.
    epochs : the backbone's passes; None keeps its recipe's.
    head_epochs : the head's passes.

    Attributes
    ----------
    network_ : the fitted backbone.
    centre_, projection_ : take its pooled feature maps to the embedding.
    head_, row_classes_ : for each training row, its unit vector and its class's index in ``classes_``.
    """

    row_classes_: np.ndarray
    details_: dict[str, Any]

    def __init__(
        self,
        image_shape: tuple[int, ...] | None = None,
        backbone: str = "cnn",
        epochs: int | None = None,
        head_epochs: int = 2,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        device: str = "cpu",
    ) -> None:
        self.image_shape = image_shape
        self.backbone = backbone
        self.epochs = epochs
        self.head_epochs = head_epochs
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def check_params(self) -> None:
        check_choice("backbone", self.backbone, BACKBONES)
        check_number("head_epochs", self.head_epochs, 1, whole=True)
        self._new_network().check_params()

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        rows, labels = self._training_rows(X, y, reset=True)
        for name in ("classes_", "head_"):
            self.__dict__.pop(name, None)
        self.network_ = self._new_network()
        return self._learn(rows, labels, lambda: self.network_.fit(rows, labels))

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Continue training the CNN on these rows alone, and add them to the head.

        Earlier rows keep their vectors, which fit the CNN less well as it moves on.
        """
        self.check_params()
        is_new = not hasattr(self, "head_")
        rows, labels = self._training_rows(X, y, reset=is_new)
        if is_new:
            self.network_ = self._new_network()
        return self._learn(rows, labels, lambda: self.network_.partial_fit(rows, labels, classes))

    def predict(self, X: ArrayLike) -> np.ndarray:
        rows = self._test_rows(X)
        return self.network_.predict(rows)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        rows = self._test_rows(X)
        return self.network_.predict_proba(rows)

    def attribute(self, X: ArrayLike) -> np.ndarray:
        """The number of the training row that each row retrieves; -1 if its predicted class has no rows."""
        rows = self._test_rows(X)
        return self._retrieve(self._embed(rows), self.network_.outputs(rows).argmax(axis=1))[0]

    def implied_labels(self, X: ArrayLike) -> np.ndarray:
        """The class of the head's best training row of any class: its answer without the CNN."""
        embeddings = self._embed(self._test_rows(X))
        with running_on(CPU, self.network_._threads(len(embeddings))):
            return self.classes_[self.row_classes_[best_rows(self.head_, embeddings)[0]]]

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """The retrieved training row, with the best row of the CNN's second choice as its rival."""
        rows = self._test_rows(X)
        embeddings = self._embed(rows)
        choices = np.argsort(-self.network_.outputs(rows), axis=1, kind="stable")[:, :2]
        labels = self.classes_.tolist()

        def reference(row: int, score: float) -> Reference | None:
            if row < 0:
                return None
            label = labels[self.row_classes_[row]]
            return Reference("training row", int(row), label, "similarity", float(score), (int(row),))

        references = [map(reference, *self._retrieve(embeddings, choice)) for choice in choices.T]
        return [
            Explanation(labels[first], *found)
            for first, *found in zip(choices[:, 0], *references, strict=True)
        ]

    @property
    def n_parameters_(self) -> int:
        """The CNN, the projection and the head. The training images themselves are not stored."""
        return self.network_.n_parameters_ + self.centre_.size + self.projection_.size + self.head_.size

    def check_state(self) -> None:
        """Refuse a stored state whose parts do not fit together."""
        self.check_params()
        n_classes, n_features = check_sizes(self)
        if not isinstance(self.network_, BACKBONES[self.backbone]):
            raise ValueError(f"network_ must be the backbone {self.backbone}")
        self.network_.check_state()
        if n_features != self.network_.n_features_in_ or list(self.classes_) != list(self.network_.classes_):
            raise ValueError("the backbone must have the model's features and classes")
        centre = check_array(self, "centre_", "f", self._features(np.zeros((1, n_features))).shape[1:])
        projection = check_array(self, "projection_", "f", (len(centre), None))
        codes = check_array(self, "row_classes_", "i", (None,), 0, n_classes - 1)
        check_array(self, "head_", "f", (len(codes), projection.shape[1]))

    def _new_network(self) -> CNN | FastCNN:
        network = BACKBONES[self.backbone](
            self.image_shape, random_state=self.random_state, n_jobs=self.n_jobs, device=self.device
        )
        return network if self.epochs is None else network.set_params(epochs=self.epochs)

    def _learn(self, rows: np.ndarray, labels: np.ndarray, train_network: Callable[[], object]) -> Self:
        share = BACKBONE_SHARE[self.backbone]
        start = time.perf_counter()
        with progress.part(0, share):
            train_network()
        middle = time.perf_counter()
        random = check_random_state(self.random_state)
        if hasattr(self, "head_"):
            self.row_classes_ = np.searchsorted(self.network_.classes_, self.classes_)[self.row_classes_]
        else:
            self._start_head(rows, random)
        self.classes_ = self.network_.classes_
        with progress.part(share, 1):
            curve = self._extend_head(self._embed(rows), np.searchsorted(self.classes_, labels), random)
        self.n_epochs_ = self.network_.n_epochs_ + self.head_epochs
        self.details_ = self.network_.details_ | {
            "head_curve": curve,
            "cnn_seconds": self.details_["cnn_seconds"] + middle - start,
            "attribution_seconds": self.details_["attribution_seconds"] + time.perf_counter() - middle,
        }
        return self

    def _start_head(self, rows: np.ndarray, random: np.random.RandomState) -> None:
        sample = self._features(rows[random.permutation(len(rows))[:PROJECTION_ROWS]])
        self.centre_ = sample.mean(axis=0)
        size = min(EMBEDDING, sample.shape[1])
        with running_on(CPU, count_threads(self.n_jobs)):
            basis = pca(torch.from_numpy(sample - self.centre_), size, random)
        self.projection_ = basis.contiguous().numpy()
        self.head_ = np.empty((0, size), np.float32)
        self.row_classes_ = np.empty(0, np.int64)
        self.details_ = {"cnn_seconds": 0.0, "attribution_seconds": 0.0}

    def _extend_head(
        self, embeddings: np.ndarray, codes: np.ndarray, random: np.random.RandomState
    ) -> dict[str, list[float]]:
        """Train a vector for each new row, class by class. Returns the curve over all of them."""
        device = self.network_._device()
        head = np.empty_like(embeddings)
        curves: list[dict[str, list[float]]] = []
        sizes: list[int] = []
        for code in np.unique(codes):
            members = random.permutation(np.flatnonzero(codes == code))
            for group in np.array_split(members, count_batches(len(members), MAX_SOFTMAX_ROWS)):
                done = sum(sizes)
                with (
                    running_on(device, self.network_._threads(len(group))),
                    progress.part(done / len(codes), (done + len(group)) / len(codes)),
                ):
                    vectors, curve = train_head(
                        as_tensor(embeddings[group], device), self.head_epochs, random
                    )
                head[group] = vectors.cpu().numpy()
                curves.append(curve)
                sizes.append(len(group))
        self.head_ = np.concatenate([self.head_, head])
        self.row_classes_ = np.concatenate([self.row_classes_, codes])
        return {
            name: np.average([c[name] for c in curves], axis=0, weights=sizes).tolist() for name in curves[0]
        }

    def _pooled(self, images: Tensor) -> Tensor:
        maps = self.network_._ready().features(images)
        grid = (min(maps.shape[2], GRID), min(maps.shape[3], GRID))
        return flatten(adaptive_avg_pool2d(maps, grid))

    def _features(self, rows: np.ndarray) -> np.ndarray:
        return self.network_._apply(self._pooled, rows)

    def _embed(self, rows: np.ndarray) -> np.ndarray:
        device = self.network_._device()
        centre, projection = as_tensor(self.centre_, device), as_tensor(self.projection_, device)
        return self.network_._apply(lambda x: normalize((self._pooled(x) - centre) @ projection), rows)

    def _retrieve(self, embeddings: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each embedding's best training row within the class that has its code, and that row's score."""
        found, scores = np.full(len(codes), -1), np.zeros(len(codes))
        with running_on(CPU, self.network_._threads(len(codes))):
            for code in np.intersect1d(codes, self.row_classes_):
                members, queries = np.flatnonzero(self.row_classes_ == code), codes == code
                best, scores[queries] = best_rows(self.head_[members], embeddings[queries])
                found[queries] = members[best]
        return found, scores
