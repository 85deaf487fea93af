"""What PrototypeARTMAP and KernelARTMAP share: a summary, and a read-out that is fitted to it later."""

from abc import ABC, abstractmethod
from dataclasses import asdict, fields, is_dataclass, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from mlbench.models import progress
from mlbench.models.artmap.summary import Summary
from mlbench.models.common.base import Classifier, check_number, count_threads
from mlbench.models.common.heap import keep_freed_memory
from mlbench.models.common.locking import reads, writes
from mlbench.models.common.state import check_sizes
from mlbench.models.common.threads import blocks, one_blas_thread, parallel_map

BLOCK_ROWS = 256
KEPT_SHARE, AIM = 0.85, 0.7  # of a full summary's categories, at most; and of that, about
READ_SHARE = 2 / 3  # of them, for a read-out
LARGEST = 1e300
UNSTORED = ("_summary", "_waiting", "_room", "_fitted")


class Readout(Protocol):
    """A frozen dataclass of arrays, numbers and such dataclasses."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def logits(self, X: np.ndarray) -> np.ndarray:
        """Log probabilities, up to a constant for each row. In float64, so that batches do not matter."""

    def check(self, n_classes: int, width: int) -> None:
        """Refuse stored arrays that do not fit together."""


R = TypeVar("R", bound=Readout)


class SummarisedClassifier(Classifier, ABC, Generic[R]):
    """Learns rows into a bounded ``Summary``, and predicts with a read-out of that summary alone.

    The summary does not depend on how the rows are cut into batches.
    """

    _readout_class: type[R]
    max_categories: int
    random_state: int | None
    n_jobs: int | None
    n_epochs_ = 1
    learns_in_batches = True  # each prediction that follows learning refits the read-out
    _summary: Summary
    _waiting: list[tuple[np.ndarray, np.ndarray]]  # batches not yet joined to it: one row costs little
    _room: int  # how many more rows may wait
    _fitted: list[tuple[R, np.ndarray]]  # what _ready gives, unless that is out of date

    @abstractmethod
    def _read_out(self, summary: Summary, random: np.random.Generator, threads: int) -> R:
        """Fit the read-out to a summary whose labels run from 0 without gaps."""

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
            self.__dict__.pop("classes_", None)
            with progress.part(0, 0.5):
                self.partial_fit(X, y)
            self.catch_up()
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @writes
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows, of any classes. The read-out waits for the next prediction or ``catch_up``."""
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
        keep_freed_memory()
        dtype, done = rows.dtype if rows.itemsize <= 4 else np.float64, 0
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
            self._summary = self._summary.coarsened(
                int(capacity * KEPT_SHARE), count_threads(self.n_jobs), AIM
            )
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

    def _ready(self) -> tuple[R, np.ndarray]:
        """The read-out, and the places in ``classes_`` of the classes that it knows: those that have rows."""
        if not hasattr(self, "classes_"):
            check_is_fitted(self, "classes_")
        if not self._fitted:
            summary, threads = self._whole_summary(), count_threads(self.n_jobs)
            if len(summary.lower):  # some rows have merged
                summary = summary.coarsened(int(self.max_categories * READ_SHARE), threads, aim=0.93)
            places, labels = np.unique(summary.labels, return_inverse=True)
            random = np.random.default_rng(self.random_state)
            with one_blas_thread():
                readout = self._read_out(replace(summary, labels=labels), random, threads)
            self._fitted.append((readout, places))  # of two readers at once, the first wins
        return self._fitted[0]

    @reads
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities (n_samples, n_classes). A class that was only declared has none."""
        rows, (readout, places) = self._test_rows(X), self._ready()
        pieces = parallel_map(readout.logits, blocks(rows, BLOCK_ROWS), self.n_jobs)
        probabilities = np.zeros((len(rows), len(self.classes_)))
        for block, logits in zip(blocks(probabilities, BLOCK_ROWS), pieces, strict=True):
            block[:, places] = softmax(logits, axis=1)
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
        return {"categories": len(summary), "learning_parameters": count_numbers(summary)}

    @reads
    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in UNSTORED}
        if hasattr(self, "classes_"):
            state.update(summary=asdict(self._whole_summary()), readout=asdict(self._ready()[0]))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({name: state[name] for name in state.keys() - {"summary", "readout"}})
        if "summary" in state:
            self._summary, self._waiting, self._room = _from_dict(Summary, state["summary"]), [], 0
            readout = _from_dict(self._readout_class, state["readout"])
            self._fitted = [(readout, np.unique(self._summary.labels))]

    def check_state(self) -> None:
        """Refuse a stored model whose arrays do not fit together."""
        self.check_params()
        n_classes, width = check_sizes(self)
        if not hasattr(self, "_summary"):
            raise ValueError("the model's arrays are missing")
        self._whole_summary().check(n_classes, width)
        readout, places = self._ready()
        readout.check(len(places), width)


def count_numbers(value: Any) -> int:
    """How many numbers an array holds, or a dataclass in all its fields."""
    if is_dataclass(value):
        return sum(count_numbers(getattr(value, field.name)) for field in fields(value))
    return int(np.size(value))


def _from_dict(kind: Any, stored: Any) -> Any:
    """The inverse of ``asdict``."""
    if not is_dataclass(kind):
        return stored
    if not isinstance(stored, dict) or stored.keys() != {field.name for field in fields(kind)}:
        raise ValueError("some of the model's arrays are missing or unknown")
    return cast(type, kind)(
        **{field.name: _from_dict(field.type, stored[field.name]) for field in fields(kind)}
    )
