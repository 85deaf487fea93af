"""An ARTMAP of bounded size for streams that drift, on the native core."""

from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mlbench import _core
from mlbench.models import progress
from mlbench.models.common.base import Classifier, check_number
from mlbench.models.common.locking import reads, writes
from mlbench.models.common.native import native_rows
from mlbench.models.common.state import check_array, check_sizes
from mlbench.schema import Explanation, Reference

MAX_CATEGORIES = 10**7
MEMORIES = ("short_", "long_")
# What each of the core's stored fields may hold. Those of a memory are stored under both prefixes.
RANGES = {
    "rows": (0, 2**53),
    "smoothing": (1e-3, 0.9),
    "typical_log_distance": (-10, 900),
    "gate": (-8, 8),
    "gate_square": (0, 1e30),
    "seen": (0, 1),
    "window": (-1e100, 1e100),
    "log_scales": (-334, 334),
    "windows_seen": (0, 2**53),
}
MEMORY_RANGES = {
    "centres": (-1e100, 1e100),
    "labels": (0, 2**31),
    "counts": (1, 50),
    "agreed": (0, 6),
    "judged": (0, 6),
    "relevance": (-9, 0),
    "log_sharpness": (-1, 5),
    "recency": (0, 8),
    "by_count": (-2, 2),
    "by_trust": (0, 8),
    "exponents_square": (0, 1e30),
    "relevance_square": (0, 1e30),
    "fast_loss": (-1, 3),
    "slow_loss": (-1, 3),
}


class StreamingARTMAP(Classifier):
    """An online classifier of bounded size that follows drift, and needs no scaling or tuning.

    The newest rows form a short-term memory. A long-term memory merges rows into categories as ARTMAP does,
    and makes room by dropping those that newer rows contradict. The best categories of each vote. How much
    their distance, age, size and record count, which features matter, and which memory to believe are all
    learned from the stream. docs/streams.md has the method.

    Rows are always taken as a stream, oldest first, by ``fit`` too: shuffle a table that is sorted by class.
    The model is the same for every batch size and instruction set.

    Parameters
    ----------
    max_categories : int >= 2
        The most categories in both memories together. Time per row and size are proportional to it.

    Attributes
    ----------
    centres_ : (n_categories_, n_features)
        In the rows' own units, the short-term memory's first.
    category_labels_ : (n_categories_,)
    category_ages_ : (n_categories_,)
        The rows seen since each category last learned one.
    n_samples_seen_ : int

    Examples
    --------
    >>> X, y = [[0.0], [1.0]] * 20, ["low", "high"] * 10 + ["high", "low"] * 10
    >>> StreamingARTMAP().test_then_train(X, y)[[18, 19, 38, 39]].tolist()
    ['low', 'high', 'high', 'low']
    """

    _refuses_nan_itself = True
    _stream: _core.Stream
    _capacity: int

    def __init__(self, max_categories: int = 1000) -> None:
        self.max_categories = max_categories

    def check_params(self) -> None:
        check_number("max_categories", self.max_categories, 2, MAX_CATEGORIES, whole=True)

    @writes
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn rows of shape (n_samples, n_features) afresh. A fit that fails leaves the model as it was."""
        self._learn_afresh(X, y)
        return self

    @writes
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows, in order. New classes may arrive at any time, so ``classes`` is optional."""
        (self._learn if hasattr(self, "_stream") else self._learn_afresh)(X, y, classes)
        return self

    @writes
    def test_then_train(
        self, X: ArrayLike, y: ArrayLike, *, X_test: ArrayLike | None = None, return_proba: bool = False
    ) -> Any:
        """Each row's label, predicted before it is learned: ``predict`` then ``partial_fit``, row by row.

        A new model cannot predict its first row, and gives 0 or "" for it. Where labels arrive late,
        ``X_test`` holds the newer rows: its row i is predicted in place of ``X[i]``. With ``return_proba``
        the result is the labels and their probabilities, with a column for each of the final ``classes_``.
        """
        learn = self._learn if hasattr(self, "_stream") else self._learn_afresh
        places, probabilities = learn(X, y, None, X_test, return_proba)
        labels = self.classes_[places]
        if places[0] < 0:
            labels[0] = "" if isinstance(labels[0], str) else 0
        return (labels, probabilities) if return_proba else labels

    def _learn_afresh(self, *arguments: Any) -> tuple[np.ndarray, np.ndarray]:
        self.check_params()
        before = vars(self).copy()
        try:
            for name in ("classes_", "_stream"):
                self.__dict__.pop(name, None)
            self._capacity = int(self.max_categories)
            return self._learn(*arguments)
        except BaseException:
            self.__dict__ = before
            raise

    def _learn(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        X_test: ArrayLike | None = None,
        with_probabilities: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.max_categories != self._capacity:
            raise ValueError(f"max_categories was {self._capacity}, and only fit can change it")
        is_new = not hasattr(self, "_stream")
        rows, labels = self._training_rows(X, y, reset=is_new)
        if rows.shape[1] > _core.MAX_FEATURES:
            raise ValueError(f"X has {rows.shape[1]:,} features; the limit is {_core.MAX_FEATURES:,}")
        rows = _checked(rows)
        if is_new:
            self._stream, self.classes_ = _core.Stream(rows.shape[1], self._capacity), labels[:0]
        asked = None if X_test is None else _checked(self._test_rows(X_test))
        if asked is not None and len(asked) != len(rows):
            raise ValueError(f"X_test has {len(asked)} rows, but X has {len(rows)}")
        known = self.classes_
        try:
            places, _ = self._add_classes(labels, classes)
        finally:  # even on Ctrl-C, the core's numbers must follow classes_
            if len(self.classes_) > len(known):
                self._stream.renumber(np.searchsorted(self.classes_, known), len(self.classes_))
        return self._stream.learn(
            rows, places, asked, len(self.classes_), with_probabilities, progress.report
        )

    @reads
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the most votes."""
        rows = _checked(self._test_rows(X))
        return self.classes_[self._stream.predict(rows, len(self.classes_), False, progress.report)[0]]

    @reads
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the votes, smoothed by as much as recent labels have called for."""
        rows = _checked(self._test_rows(X))
        return self._stream.predict(rows, len(self.classes_), True, progress.report)[1]

    @reads
    def explain(self, X: ArrayLike) -> list[Explanation]:
        """For each row: every category that votes, heaviest first, with its weight, distance and age.

        A category's ``rows`` holds only the last row that it learned.
        """
        rows = _checked(self._test_rows(X))
        answers = self.classes_[self._stream.predict(rows, len(self.classes_), False, progress.report)[0]]
        ids, distances, weights = (
            values.reshape(len(rows), -1) for values in self._stream.voters(rows, progress.report)
        )
        centres, labels, ages = self.centres_, self.category_labels_, self.category_ages_.tolist()
        last_row, n_short = self.n_samples_seen_ - 1, len(self._stream.state()["short_labels"])
        feature_weights = [self._stream.feature_weights(long_term) for long_term in (False, True)]

        def voter(index: int, distance: float, weight: float) -> Reference:
            centre, age = centres[index], ages[index]
            where = (last_row - age,), centre, centre
            return Reference("category", index, labels[index], "distance", distance, *where, weight, age)

        def gaps(x: np.ndarray, index: int) -> np.ndarray:
            return feature_weights[index >= n_short] * np.abs(x - centres[index])

        explanations = []
        for i, (x, answer) in enumerate(zip(rows, answers, strict=True)):
            order = np.argsort(-weights[i], kind="stable")
            voters = tuple(map(voter, *(values[i, order].tolist() for values in (ids, distances, weights))))
            winner = next(each for each in voters if each.label == answer)
            rival = next((each for each in voters if each.label != answer), None)
            contributions = gaps(x, rival.index) - gaps(x, winner.index) if rival else None
            explanations.append(Explanation(answer, winner, rival, contributions, neighbors=voters))
        return explanations

    def _of_categories(self, field: str) -> np.ndarray:
        state = self._stream.state()
        return np.concatenate([state[memory + field] for memory in MEMORIES])

    @property
    def n_categories_(self) -> int:
        return len(self._stream)

    @property
    def n_samples_seen_(self) -> int:
        return int(self._stream.state()["rows"][0])

    @property
    @reads
    def centres_(self) -> np.ndarray:
        return self._of_categories("centres").reshape(-1, self.n_features_in_)

    @property
    @reads
    def category_labels_(self) -> np.ndarray:
        return self.classes_[self._of_categories("labels").astype(np.intp)]

    @property
    @reads
    def category_ages_(self) -> np.ndarray:
        return self.n_samples_seen_ - self._of_categories("learned_at").astype(np.int64)

    @property
    def n_parameters_(self) -> int:
        """Each category's centre, age, size and record, and each memory's feature weights and exponents."""
        return self.n_categories_ * (self.n_features_in_ + 3) + 2 * (self.n_features_in_ + 4)

    @property
    def details_(self) -> dict[str, Any]:
        stored = sum(map(len, self._stream.state().values()))
        return {"categories": self.n_categories_, "learning_parameters": stored - self.n_parameters_}

    @property
    def simd_(self) -> str:
        """The instruction set of the kernels in use."""
        return _core.simd()

    @reads
    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_stream" in state:
            state["arrays"] = state.pop("_stream").state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "arrays"})
        if "arrays" not in state:
            return
        check_number("max_categories", state.get("_capacity"), 2, MAX_CATEGORIES, whole=True)
        n_classes, n_features = check_sizes(self)
        stored = SimpleNamespace(**state["arrays"])
        n_rows = check_array(stored, "rows", "f", (1,), 1)[0]
        check_array(stored, "log_scales", "f", (n_features,))
        ranges = RANGES | {
            memory + name: limits
            for memory in MEMORIES
            for name, limits in (MEMORY_RANGES | {"learned_at": (1, n_rows)}).items()
        }
        arrays = {name: check_array(stored, name, "f", (None,), *limits) for name, limits in ranges.items()}
        self._stream = _core.Stream(n_features, self._capacity, n_classes, arrays)

    def check_state(self) -> None:
        """Refuse a stored model without arrays. ``__setstate__`` checks them before the core sees them."""
        if not isinstance(getattr(self, "_stream", None), _core.Stream):
            raise ValueError("the model's arrays are missing")


def _checked(X: np.ndarray) -> np.ndarray:
    """Rows as the core takes them. Their statistics are taken only to refuse NaN and huge values."""
    rows = native_rows(X)
    _core.ColumnStats(rows, 1)
    return rows
