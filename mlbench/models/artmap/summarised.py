"""What PrototypeARTMAP and KernelARTMAP share: learning a summary, and a read-out that is fitted to it later."""

from abc import ABC, abstractmethod
from dataclasses import fields, replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from mlbench.models import progress
from mlbench.models.artmap.ridge import Points
from mlbench.models.artmap.summary import Summary
from mlbench.models.common.base import Classifier, check_number, count_threads
from mlbench.models.common.locking import reads, writes
from mlbench.models.common.state import check_array, check_sizes
from mlbench.models.common.threads import blocks, one_blas_thread, parallel_map

BLOCK_ROWS = 512
KEPT_SHARE = 2 / 3  # of a full summary's categories
LARGEST = 1e300


class SummarisedClassifier(Classifier, ABC):
    """Learns rows into a bounded ``Summary``, and predicts with a read-out of that summary alone.

    The summary does not depend on how the rows are cut into batches. A read-out is a namespace of arrays,
    among them ``classes``: the places in ``classes_`` of the classes that have rows, which are all that it knows.
    """

    max_categories: int
    random_state: int | None
    n_jobs: int | None
    n_epochs_ = 1
    learns_in_batches = True  # each prediction that follows learning refits the read-out
    _summary: Summary
    _waiting: list[
        tuple[np.ndarray, np.ndarray]
    ]  # batches not yet joined to it, so that one row costs little
    _room: int  # how many more rows may wait
    _fitted: list[SimpleNamespace]  # the read-out, unless it is out of date

    @abstractmethod
    def _read_out(self, summary: Summary, random: np.random.Generator) -> dict[str, np.ndarray]:
        """The arrays that predict, fitted to a summary whose labels run from 0 without gaps."""

    @abstractmethod
    def _logits(self, readout: SimpleNamespace, X: np.ndarray) -> np.ndarray:
        """Log probabilities, up to a constant for each row. In float64, so that batches do not matter."""

    @abstractmethod
    def _check_readout(self, readout: SimpleNamespace) -> None:
        """Refuse a stored read-out whose arrays do not fit together."""

    def check_params(self) -> None:
        check_number("max_categories", self.max_categories, 2, 10**6, whole=True)
        if self.random_state is not None:
            check_number("random_state", self.random_state, 0, whole=True)
        count_threads(self.n_jobs)

    @writes
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn rows of shape (n_samples, n_features) afresh. A fit that fails leaves the model as it was."""
        before = vars(self).copy()
        try:
            vars(self).pop("classes_", None)
            with progress.part(0, 0.5):
                self.partial_fit(X, y)
            self.catch_up()
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @writes
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows, of any classes. The read-out waits for the next prediction, or for ``catch_up``."""
        self.check_params()
        first = not hasattr(self, "classes_")
        rows, labels = self._training_rows(X, y, reset=first)
        if rows.dtype.kind == "f" and rows.itemsize > 4 and max(rows.max(), -rows.min()) > LARGEST:
            raise ValueError(f"X holds a value beyond ±{LARGEST:g}")
        codes, moved = self._add_classes(labels, classes)
        if first:
            self._summary, self._waiting, self._room = Summary.empty(rows.shape[1]), [], 0
        elif len(moved) < len(self.classes_):
            self._join()
            self._summary = replace(self._summary, labels=moved[self._summary.labels])
        self._fitted = []
        dtype = np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64
        done = 0
        while done < len(rows):
            if not self._room:
                self._make_room()
            batch = slice(done, min(len(rows), done + self._room))
            self._waiting.append((rows[batch].astype(dtype, order="C"), codes[batch]))
            self._room -= batch.stop - done
            done = batch.stop
            progress.report(done, len(rows))
        return self

    def _make_room(self) -> None:
        self._join()
        capacity = max(self.max_categories, 2 * len(np.unique(self._summary.labels)))
        if len(self._summary) >= capacity:
            self._summary = self._summary.coarsened(int(capacity * KEPT_SHARE), count_threads(self.n_jobs))
        self._room = capacity - len(self._summary)

    def _join(self) -> None:
        self._summary, self._waiting = self._whole_summary(), []

    def _whole_summary(self) -> Summary:
        if not self._waiting:
            return self._summary
        return self._summary.with_rows(*map(np.concatenate, zip(*self._waiting, strict=True)))

    @writes
    def catch_up(self) -> None:
        """Do now what ``partial_fit`` left for the next prediction."""
        check_is_fitted(self, "classes_")
        self._join()
        self._ready()

    def _ready(self) -> SimpleNamespace:
        if not hasattr(self, "classes_"):
            check_is_fitted(self, "classes_")
        if not self._fitted:
            summary = self._whole_summary()
            classes, labels = np.unique(summary.labels, return_inverse=True)
            with one_blas_thread():
                arrays = self._read_out(
                    replace(summary, labels=labels), np.random.default_rng(self.random_state)
                )
            self._fitted.append(SimpleNamespace(classes=classes, **arrays))  # of two readers, the first wins
        return self._fitted[0]

    @reads
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities (n_samples, n_classes). A class that was only declared has none."""
        rows, readout = self._test_rows(X), self._ready()
        pieces = parallel_map(
            lambda block: self._logits(readout, block), blocks(rows, BLOCK_ROWS), self.n_jobs
        )
        probabilities = np.zeros((len(rows), len(self.classes_)))
        for block, logits in zip(blocks(probabilities, BLOCK_ROWS), pieces, strict=True):
            block[:, readout.classes] = softmax(logits, axis=1)
        return probabilities

    @reads
    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    @reads
    def n_categories_(self) -> int:
        return len(self._whole_summary())

    @property
    @reads
    def details_(self) -> dict[str, Any]:
        summary = self._whole_summary()
        return {"categories": len(summary), "learning_parameters": summary.size}

    @reads
    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        if hasattr(self, "classes_"):
            summary = self._whole_summary()
            state["summary"] = {field.name: getattr(summary, field.name) for field in fields(summary)}
            state["readout"] = dict(vars(self._ready()))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            {name: value for name, value in state.items() if name not in ("summary", "readout")}
        )
        if "summary" in state:
            self._summary, self._waiting, self._room = Summary(**state["summary"]), [], 0
            self._fitted = [SimpleNamespace(**state["readout"])]

    def check_state(self) -> None:
        """Refuse a stored model whose arrays do not fit together."""
        self.check_params()
        n_classes, width = check_sizes(self)
        if not hasattr(self, "_summary"):
            raise ValueError("the model's arrays are missing")
        self._summary.check(n_classes, width)
        readout = self._ready()
        if not np.array_equal(
            check_array(readout, "classes", "i", (None,)), np.unique(self._whole_summary().labels)
        ):
            raise ValueError("the read-out's classes are not those of the summary")
        knots = check_array(readout, "knots", "f", (None, width))
        levels = check_array(readout, "levels", "f", knots.shape, -100, 100)
        if len(knots) < 2 or (np.diff(knots, axis=0) < 0).any() or (np.diff(levels, axis=0) < 0).any():
            raise ValueError("the features' scales do not rise")
        self._check_readout(readout)


def shuffled_points(summary: Summary, random: np.random.Generator) -> Points:
    """The categories' means in a random order, with counts whose mean is 1."""
    totals = np.bincount(summary.labels, summary.counts)
    counts = (summary.counts / summary.counts.mean()).astype(np.float32)
    return Points(summary.means, summary.labels, counts, totals / totals.sum())[
        random.permutation(len(summary))
    ]
