"""One layer of sigmoid or tanh units, trained one sample at a time. docs/sigmoid.md derives the update."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, softmax
from sklearn.utils import check_random_state

from mlbench.models import progress
from mlbench.models.common.base import Classifier, agreeing, check_choice, check_number
from mlbench.models.common.columns import column_range
from mlbench.models.common.state import check_array, check_bounds, check_sizes
from mlbench.models.common.threads import blocks, one_blas_thread
from mlbench.models.neural.checkpoints import Checkpoints
from mlbench.models.sigmoid.descent import BLOCK, GAINS, descend

TILE = 2**18
ON, OFF = np.float32(1), np.float32(-1)


class SigmoidNetwork(Classifier):
    """A unit for each class, trained by per-sample gradient descent on the squared error.

    Inputs are scaled to [0, 1] by ``bounds``, or else by each feature's range in the first rows seen. With
    ``checkpoint_dir``, every epoch is saved there, and a fit of the same rows and settings goes on from it.

    Fitted: ``weights_`` (classes, 1 + features), bias first; ``weights_by_epoch_``, which is not stored with
    the model; and ``details_["learning_curve"]["loss"]``, the mean loss of each epoch's samples.
    """

    def __init__(
        self,
        activation: str = "sigmoid",
        learning_rate: float = 0.1,
        epochs: int = 20,
        bounds: tuple[float, float] | None = None,
        random_state: int | None = 0,
        checkpoint_dir: str | None = None,
    ) -> None:
        self.activation = activation
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.bounds = bounds
        self.random_state = random_state
        self.checkpoint_dir = checkpoint_dir

    def check_params(self) -> None:
        check_choice("activation", self.activation, GAINS)
        check_number("learning_rate", self.learning_rate, 0, open_low=True)
        check_number("epochs", self.epochs, 1, whole=True)
        check_bounds(self.bounds)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.__dict__.pop("classes_", None)
        X, codes = self._begin(X, y, None)
        settings = (self.activation, self.learning_rate, self.seed_, self.low_, self.scale_)
        saved = Checkpoints(self.checkpoint_dir, X, codes, *settings)
        history = saved.load(self.epochs)
        if history:
            self.weights_ = history[-1]["weights"].copy()
            self.details_["resumed_after_epoch"] = len(history)
        for epoch in range(len(history), self.epochs):
            order = np.random.default_rng([self.seed_, 1, epoch]).permutation(len(X))
            with one_blas_thread():
                loss = self._descend(X, codes, order)
            history.append({"weights": self.weights_.copy(), "loss": np.array(loss)})
            saved.save(epoch, history[-1])
            progress.report(epoch + 1, self.epochs)
        self.n_epochs_ = self.epochs
        self.weights_by_epoch_ = [entry["weights"] for entry in history]
        self.details_["learning_curve"] = {"loss": [float(entry["loss"]) for entry in history]}
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """One pass over the rows in their order. A new class gets a new unit."""
        X, codes = self._begin(X, y, classes)
        self._descend(X, codes, np.arange(len(X)))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = self._test_rows(X)
        return self._labels(X, self.weights_)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The units' outputs, on a scale from 0 to 1, divided by their sum."""
        sums = np.concatenate(list(self._sums(self._test_rows(X), self.weights_)), dtype=np.float64)
        return agreeing(softmax(log_expit(2 * GAINS[self.activation] * sums), axis=1), sums.argmax(axis=1))

    def predict_by_epoch(self, X: ArrayLike) -> np.ndarray:
        """What the model would have predicted after each epoch of ``fit``; shape (epochs, rows)."""
        X = self._test_rows(X)
        return np.stack([self._labels(X, weights) for weights in self.weights_by_epoch_])

    def check_state(self) -> None:
        self.check_params()
        n_classes, width = check_sizes(self)
        check_array(self, "weights_", "f", (n_classes, 1 + width))
        check_array(self, "low_", "f", (width,))
        check_array(self, "scale_", "f", (width,), 0)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state.pop("weights_by_epoch_", None)
        return state | {"checkpoint_dir": None} if hasattr(self, "classes_") else state

    def _begin(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        """Checked rows and their class indices, with a scale for the rows and a unit for every class."""
        first = not hasattr(self, "classes_")
        self.check_params()
        X, y = self._training_rows(X, y, reset=first)
        if first:
            low, high = column_range(X) if self.bounds is None else self.bounds
            self.low_ = np.full(X.shape[1], low, np.float64)
            span = high - self.low_
            self.scale_ = 1 / np.where(span > 0, span, span.max() or 1)
            self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
            self.weights_ = np.empty((0, 1 + X.shape[1]), np.float32)
            self.n_epochs_ = 1
            self.details_: dict[str, Any] = {}
        codes, moved = self._add_classes(y, classes)
        if len(self.classes_) > len(moved):
            random = np.random.default_rng([self.seed_, 0, len(moved)])
            weights = random.normal(0, 0.01, (len(self.classes_), 1 + X.shape[1])).astype(np.float32)
            weights[moved] = self.weights_
            self.weights_ = weights
            self.n_parameters_ = weights.size
        return X, codes

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """Scaled rows, each after a 1 for the bias."""
        inputs = np.empty((len(X), 1 + X.shape[1]), np.float32)
        inputs[:, 0] = 1
        # Where that loses nothing, as for pixels, the arithmetic is in float32, which takes half the time.
        if X.itemsize <= 4 and not self.low_.any():
            np.multiply(X, self.scale_.astype(np.float32), out=inputs[:, 1:])
        else:
            np.multiply(X - self.low_, self.scale_, out=inputs[:, 1:])
        return inputs

    def _descend(self, X: np.ndarray, codes: np.ndarray, order: np.ndarray) -> float:
        """Update the weights after each row of ``order``; returns the mean loss."""
        gain, loss = GAINS[self.activation], 0.0
        for rows in blocks(order, BLOCK * max(1, TILE // BLOCK // sum(self.weights_.shape))):
            signs = np.where(codes.take(rows)[:, None] == np.arange(len(self.classes_)), ON, OFF)
            loss += descend(
                self.weights_, self._inputs(X.take(rows, axis=0)), signs, gain, self.learning_rate
            )
        if not math.isfinite(loss):
            raise ValueError("training diverged: lower learning_rate, or give bounds that cover the rows")
        return loss / len(order)

    def _sums(self, X: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
        """Each unit's weighted sum, (rows, classes), for one block of rows after another."""
        return (self._inputs(block) @ weights.T for block in blocks(X, max(256, TILE // sum(weights.shape))))

    def _labels(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.classes_[np.concatenate([sums.argmax(axis=1) for sums in self._sums(X, weights)])]
