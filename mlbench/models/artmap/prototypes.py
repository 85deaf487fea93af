"""ARTMAP with a read-out of a few prototypes, which explain each answer."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlbench.models.artmap.prototype_readout import VOTERS, PrototypeReadout
from mlbench.models.artmap.summarised import BLOCK_ROWS, SummarisedClassifier, count_numbers
from mlbench.models.artmap.summary import Summary
from mlbench.models.common.base import check_number
from mlbench.models.common.locking import reads
from mlbench.models.common.threads import blocks
from mlbench.schema import Explanation, Reference


class PrototypeARTMAP(SummarisedClassifier[PrototypeReadout]):
    """A one-pass classifier whose few prototypes, fitted to a Fuzzy ARTMAP summary, each vote for one class.

    A prototype's vote falls with its distance from the row, and a class's probability is its share of the
    votes. The model chooses its own feature scales, metric and size. docs/artmap-variants.md has the method.

    Parameters
    ----------
    max_prototypes : int
        The most prototypes, or the number of classes if that is more.
    max_categories : int
        The most categories that learning keeps.
    random_state : int or None
    n_jobs : int or None
        Threads; -1 is every usable CPU. They do not change the model.

    Attributes
    ----------
    prototypes_ : (n_prototypes, n_features)
        In the rows' own units, sorted by class.
    prototype_labels_ : (n_prototypes,)
    feature_relevance_ : (n_features,)
        Each feature's share of the metric.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> PrototypeARTMAP().fit(X, y).explain([[6]])[0].winner.label
    'high'
    """

    _readout_class = PrototypeReadout

    def __init__(
        self,
        max_prototypes: int = 200,
        max_categories: int = 12_000,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.max_prototypes = max_prototypes
        self.max_categories = max_categories
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        check_number("max_prototypes", self.max_prototypes, 1, 20_000, whole=True)

    def _read_out(self, summary: Summary, random: np.random.Generator, threads: int) -> PrototypeReadout:
        return PrototypeReadout.fit(summary, self.max_prototypes, random, threads)

    @reads
    def explain(self, X: ArrayLike) -> list[Explanation]:
        """For each row, the prototypes with the largest votes: as few as settle the answer, five at most.

        A reference's ``weight`` is its share of all votes, and its ``rows`` are training rows of its class
        near it, nearest first. ``contributions`` splits the gap between the squared distances of ``rival``
        and ``winner`` among the features.
        """
        rows, (readout, _) = self._test_rows(X), self._ready()
        model, listed = readout.prototypes, self.overview()

        def explain_row(z: np.ndarray, votes: np.ndarray, answer: int) -> Explanation:
            def measured(i: int) -> tuple[Reference, np.ndarray]:
                gap = z - model.positions[i]
                parts = gap * (model.axes @ (gap @ model.axes)) * np.exp(model.sharpness[i])
                distance = max(float(parts.sum()), 0) ** 0.5
                return replace(listed[i], measure="distance", value=distance, weight=float(votes[i])), parts

            order = np.argsort(-votes, kind="stable")
            own = model.labels[order] == answer
            shown = tuple(measured(i)[0] for i in order[: _enough(votes[order], model.labels[order])])
            winner, parts = measured(order[own][0])
            if own.all():
                return Explanation(winner.label, winner, neighbors=shown)
            rival, rival_parts = measured(order[~own][0])
            return Explanation(winner.label, winner, rival, rival_parts - parts, neighbors=shown)

        explanations: list[Explanation] = []
        for block in blocks(rows, BLOCK_ROWS):
            Z = readout.warp(block, np.float64)
            votes = model.votes(Z)
            explanations += map(explain_row, Z, votes.T, readout.answers(votes))
        return explanations

    @reads
    def overview(self) -> list[Reference]:
        """Every prototype. Its ``value`` and ``weight`` are its share of the training rows' votes."""
        readout = self._ready()[0]
        parts = self.prototype_labels_.tolist(), readout.shares.tolist(), readout.examples, self.prototypes_
        return [
            Reference(
                "prototype", i, label, "share of rows", share, tuple(rows[rows >= 0].tolist()), at, at, share
            )
            for i, (label, share, rows, at) in enumerate(zip(*parts, strict=True))
        ]

    @property
    @reads
    def prototypes_(self) -> np.ndarray:
        readout = self._ready()[0]
        return readout.warp.inverse(readout.prototypes.positions)

    @property
    @reads
    def prototype_labels_(self) -> np.ndarray:
        readout, places = self._ready()
        return self.classes_[places[readout.prototypes.labels]]

    @property
    @reads
    def feature_relevance_(self) -> np.ndarray:
        return self._ready()[0].relevance.copy()

    @property
    @reads
    def n_parameters_(self) -> int:
        readout = self._ready()[0]
        return count_numbers(readout.warp) + count_numbers(readout.prototypes)

    @property
    @reads
    def details_(self) -> dict[str, Any]:
        return {"prototypes": len(self._ready()[0].prototypes), **super().details_}


def _enough(votes: np.ndarray, labels: np.ndarray) -> int:
    """How many of these votes, largest first, it takes until one class has most of all votes."""
    most = VOTERS - (len(set(labels[:VOTERS])) == 1)  # if they all agree, the rival takes the last place
    totals = np.tril(labels[:VOTERS, None] == labels[:VOTERS]) @ votes[:VOTERS]
    return min(1 + int(np.argmax(totals > 0.5)) if totals.max() > 0.5 else len(totals), most)
