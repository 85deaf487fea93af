"""Several Fuzzy ARTMAPs that learn the same rows in different orders, and vote."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from mlbench.models import progress
from mlbench.models.artmap.fuzzy_artmap import FuzzyARTMAP
from mlbench.models.common.base import Classifier, check_number
from mlbench.models.common.state import check_sizes
from mlbench.schema import Explanation, Reference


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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn rows of shape (n_samples, n_features) afresh."""
        self.__dict__.pop("classes_", None)
        return self.partial_fit(X, y)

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
        return (
            np.random.RandomState([self.seed_, voter, batch]).permutation(size)
            if size > 1
            else np.zeros(1, int)
        )

    def _poll(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class as a place in ``classes_``, and the voter with the best category of that class."""
        found = [voter.best_categories(rows) for voter in self.voters_]
        votes = np.array(
            [voter._class_places(ids) for voter, (ids, _) in zip(self.voters_, found, strict=True)]
        )
        support = sum(votes == vote for vote in votes)
        sign = -1 if self.voters_[0].metric == "choice" else 1
        speaker = np.lexsort((sign * np.array([values for _, values in found]), -support), axis=0)[0]
        return votes[speaker, np.arange(len(rows))], speaker

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the most votes."""
        places, _ = self._poll(self._test_rows(X))
        return self.classes_[places]

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """The best winning voter's explanation, with every voter's category as ``neighbors``."""
        rows = self._test_rows(X)
        opinions = [self._explain_voter(number, rows) for number in range(len(self.voters_))]
        return [
            replace(
                opinions[speaker][i], neighbors=tuple(filter(None, (each[i].winner for each in opinions)))
            )
            for i, speaker in enumerate(self._poll(rows)[1])
        ]

    def _explain_voter(self, number: int, rows: np.ndarray) -> list[Explanation]:
        """One voter's explanations, with training rows numbered as the caller gave them."""
        starts = np.cumsum([0, *self.batch_sizes_])
        given = np.concatenate(
            [starts[i] + self._order(number, i, n) for i, n in enumerate(self.batch_sizes_)]
        )

        def renumber(category: Reference | None) -> Reference | None:
            return category and replace(category, rows=tuple(sorted(given[list(category.rows)].tolist())))

        return [
            replace(each, winner=renumber(each.winner), rival=renumber(each.rival))
            for each in self.voters_[number].explain(rows)
        ]

    @property
    def simd_(self) -> str:
        return self.voters_[0].simd_

    @property
    def n_parameters_(self) -> int:
        return sum(voter.n_parameters_ for voter in self.voters_)

    @property
    def details_(self) -> dict[str, Any]:
        return {"categories": sum(voter.n_categories_ for voter in self.voters_), "voters": len(self.voters_)}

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
