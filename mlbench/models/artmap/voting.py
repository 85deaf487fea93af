"""Several Fuzzy ARTMAPs that learn the same rows in different orders, and vote."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from mlbench.models import progress
from mlbench.models.artmap.fuzzy_artmap import FuzzyARTMAP
from mlbench.models.common.base import Classifier, check_number
from mlbench.models.common.locking import reads, writes
from mlbench.models.common.native import native_rows
from mlbench.models.common.neighbor_votes import favor_winners
from mlbench.models.common.state import check_sizes
from mlbench.schema import Explanation


class VotingARTMAP(Classifier):
    """The voting strategy of Carpenter et al. (1992): a vote averages out the effect of row order.

    Each voter is a ``FuzzyARTMAP`` with these ``rho``, ``metric``, ``bounds`` and ``n_jobs``, and sees every
    batch in its own random order. Equal votes go to the voter with the best category.
    """

    voters_: list[FuzzyARTMAP]

    def __init__(
        self,
        n_voters: int = 5,
        rho: float = 0.9,
        metric: str = "choice",
        bounds: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_voters = n_voters
        self.rho = rho
        self.metric = metric
        self.bounds = bounds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _voter(self) -> FuzzyARTMAP:
        return FuzzyARTMAP(rho=self.rho, metric=self.metric, bounds=self.bounds, n_jobs=self.n_jobs)

    def check_params(self) -> None:
        check_number("n_voters", self.n_voters, 1, 1000, whole=True)
        self._voter().check_params()

    @writes
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn rows of shape (n_samples, n_features) afresh. A fit that fails leaves the model as it was."""
        before = vars(self).copy()
        try:
            self.__dict__.pop("classes_", None)
            return self.partial_fit(X, y)
        except BaseException:
            self.__dict__ = before
            raise

    @writes
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows, once in each voter."""
        self.check_params()
        first = not hasattr(self, "classes_")
        rows, labels = self._training_rows(X, y, reset=first)
        if first:
            self.voters_ = [self._voter() for _ in range(self.n_voters)]
            self.seed_ = int(check_random_state(self.random_state).randint(2**31))
            self.batch_sizes_: list[int] = []
            self.n_epochs_ = 1
        for number, voter in enumerate(self.voters_):
            order = self._order(number, len(self.batch_sizes_), len(rows))
            with progress.part(number / len(self.voters_), (number + 1) / len(self.voters_)):
                voter.partial_fit(rows[order], labels[order], classes)
        self.batch_sizes_.append(len(rows))
        self.classes_ = self.voters_[0].classes_
        return self

    def _order(self, voter: int, batch: int, size: int) -> np.ndarray:
        """The order in which a voter sees a batch. Not stored: RandomState's stream never changes."""
        if size == 1:  # seeding takes longer than learning one row
            return np.zeros(1, int)
        return np.random.RandomState([self.seed_, voter, batch]).permutation(size)

    def _elect(self, classes: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's winning class index, and the voter with the best category of that class.

        The arguments have shape (n_voters, n_samples), and describe each voter's best category.
        """
        support = sum(classes == vote for vote in classes)
        sign = -1 if self.voters_[0].metric == "choice" else 1
        best_voters = np.lexsort((sign * values, -support), axis=0)[0]
        return classes[best_voters, np.arange(classes.shape[1])], best_voters

    def _best_categories(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The id, class index and value of each voter's best category, as (n_voters, n_samples)."""
        ids, values = map(
            np.array, zip(*(voter.best_categories(rows) for voter in self.voters_), strict=True)
        )
        classes = [voter._class_indices(own) for voter, own in zip(self.voters_, ids, strict=True)]
        return ids, np.array(classes), values

    @reads
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the most votes."""
        _, classes, values = self._best_categories(self._test_rows(X))
        return self.classes_[self._elect(classes, values)[0]]

    @reads
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The mean of the voters' class shares, in which the predicted class leads."""
        rows = native_rows(self._test_rows(X))
        shares, classes, values = map(np.array, zip(*(v._vote(rows) for v in self.voters_), strict=True))
        return favor_winners(shares.mean(axis=0), self._elect(classes, values)[0])

    @reads
    def explain(self, X: ArrayLike) -> list[Explanation]:
        """The best winning voter's explanation, with every voter's category as ``neighbors``."""
        rows = native_rows(self._test_rows(X))
        ids, classes, values = self._best_categories(rows)
        _, best_voters = self._elect(classes, values)
        explanations: dict[int, Explanation] = {}
        votes = []
        for number, voter in enumerate(self.voters_):
            categories = self._row_categories(number)
            votes.append(voter._references(ids[number], values[number], categories))
            if len(own := np.flatnonzero(best_voters == number)):
                explanations.update(zip(own.tolist(), voter._explain(rows[own], categories), strict=True))
        return [replace(explanations[i], neighbors=each) for i, each in enumerate(zip(*votes, strict=True))]

    def _row_categories(self, number: int) -> np.ndarray:
        """One voter's category for each training row, in the order that the caller gave the rows."""
        starts = np.cumsum([0, *self.batch_sizes_])
        seen = np.concatenate(
            [starts[i] + self._order(number, i, n) for i, n in enumerate(self.batch_sizes_)]
        )
        return self.voters_[number].row_categories_[np.argsort(seen)]

    @property
    def simd_(self) -> str:
        return self.voters_[0].simd_

    @property
    @reads
    def n_parameters_(self) -> int:
        return sum(voter.n_parameters_ for voter in self.voters_)

    @property
    @reads
    def details_(self) -> dict[str, Any]:
        return {"categories": sum(voter.n_categories_ for voter in self.voters_), "voters": len(self.voters_)}

    @reads
    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "voters_" in state:  # copies, since they are pickled after the lock is released
            state.update(voters_=[copy(voter) for voter in self.voters_], batch_sizes_=[*self.batch_sizes_])
        return state

    def check_state(self) -> None:
        """Refuse a stored model whose voters do not fit together."""
        check_sizes(self)
        check_number("seed_", getattr(self, "seed_", None), 0, 2**31, whole=True)
        for size in self.batch_sizes_:
            check_number("a batch size", size, 1, whole=True)
        if not self.voters_ or not all(
            isinstance(voter, FuzzyARTMAP)
            and voter.n_features_in_ == self.n_features_in_
            and np.array_equal(voter.classes_, self.classes_)
            and len(voter.row_categories_) == sum(self.batch_sizes_)
            for voter in self.voters_
        ):
            raise ValueError("the voters do not fit the rest of the model")
