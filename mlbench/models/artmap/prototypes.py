"""ARTMAP with a read-out of a few prototypes, which explain each answer."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlbench.models.artmap.descent import Prototypes
from mlbench.models.artmap.distillation import fit_prototypes
from mlbench.models.artmap.scaling import Warp
from mlbench.models.artmap.summarised import BLOCK_ROWS, SummarisedClassifier
from mlbench.models.artmap.summary import Summary
from mlbench.models.common.base import check_number, count_threads
from mlbench.models.common.locking import reads
from mlbench.models.common.state import check_array
from mlbench.models.common.threads import blocks
from mlbench.schema import Explanation, Reference

MAX_SHOWN = 5


class PrototypeARTMAP(SummarisedClassifier):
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

    def _read_out(self, summary: Summary, random: np.random.Generator) -> dict[str, np.ndarray]:
        return fit_prototypes(summary, self.max_prototypes, random, count_threads(self.n_jobs))

    def _logits(self, readout: SimpleNamespace, X: np.ndarray) -> np.ndarray:
        warp, model = _parts(readout)
        return np.log(model.by_class(model.votes(warp(X, np.float64) @ model.axes))).T

    @reads
    def explain(self, X: ArrayLike) -> list[Explanation]:
        """For each row, the prototypes with the largest votes: as few as settle the answer, and five at most.

        A reference's ``weight`` is its share of all votes, and its ``rows`` are training rows of its class near
        it, nearest first. ``contributions`` splits the gap between the squared distances of ``rival`` and
        ``winner`` among the features.
        """
        rows, readout = self._test_rows(X), self._ready()
        warp, model = _parts(readout)
        listed, labels = self.overview(), self.classes_[readout.classes].tolist()
        explanations = []
        for block in blocks(rows, BLOCK_ROWS):
            Z = warp(block, np.float64)
            votes = model.votes(Z @ model.axes)
            for z, shares, answer in zip(Z, votes.T, model.by_class(votes).argmax(axis=0), strict=True):
                order = np.argsort(-shares, kind="stable")
                own = model.labels[order] == answer
                shown = order[: _enough(shares[order[:MAX_SHOWN]], own[:MAX_SHOWN])].tolist()
                leaders = [*order[own][:1].tolist(), *order[~own][:1].tolist()]
                references, parts = {}, {}
                for i in {*shown, *leaders}:
                    gap = z - model.positions[i]
                    parts[i] = gap * (model.axes @ (gap @ model.axes))
                    distance = max(float(parts[i].sum()), 0) ** 0.5
                    measured = {"measure": "distance", "value": distance, "weight": float(shares[i])}
                    references[i] = Reference(**{**vars(listed[i]), **measured})
                rival = references[leaders[1]] if len(leaders) > 1 else None
                gaps = (parts[leaders[1]] - parts[leaders[0]]).astype(float) if rival else None
                neighbors = tuple(references[i] for i in shown)
                explanations.append(
                    Explanation(labels[answer], references[leaders[0]], rival, gaps, neighbors=neighbors)
                )
        return explanations

    @reads
    def overview(self) -> list[Reference]:
        """Every prototype. Its ``value`` and ``weight`` are its share of the training rows' votes."""
        readout, labels = self._ready(), self.prototype_labels_.tolist()
        return [
            Reference(
                "prototype",
                i,
                labels[i],
                "share of rows",
                share,
                tuple(rows[rows >= 0].tolist()),
                at,
                at,
                share,
            )
            for i, (at, share, rows) in enumerate(
                zip(self.prototypes_, readout.shares.tolist(), readout.examples, strict=True)
            )
        ]

    @property
    @reads
    def prototypes_(self) -> np.ndarray:
        warp, model = _parts(self._ready())
        return warp.inverse(model.positions)

    @property
    @reads
    def prototype_labels_(self) -> np.ndarray:
        readout = self._ready()
        return self.classes_[readout.classes[readout.labels]]

    @property
    @reads
    def feature_relevance_(self) -> np.ndarray:
        return self._ready().relevance.copy()

    @property
    @reads
    def n_parameters_(self) -> int:
        return sum(array.size for part in _parts(self._ready()) for array in vars(part).values())

    @property
    @reads
    def details_(self) -> dict[str, Any]:
        return {"prototypes": len(self._ready().labels), **super().details_}

    def _check_readout(self, readout: SimpleNamespace) -> None:
        width = self.n_features_in_
        count = len(check_array(readout, "positions", "f", (None, width), -100, 100))
        labels = check_array(readout, "labels", "i", (count,))
        if (np.diff(labels) < 0).any() or not np.array_equal(
            np.unique(labels), np.arange(len(readout.classes))
        ):
            raise ValueError("the prototypes are not sorted by class, or a class has none")
        check_array(readout, "biases", "f", (count,))
        check_array(readout, "axes", "f", (width, None))
        check_array(readout, "shares", "f", (count,), 0)
        check_array(readout, "relevance", "f", (width,), 0)
        check_array(readout, "examples", "i", (count, None), -1)


def _parts(readout: SimpleNamespace) -> tuple[Warp, Prototypes]:
    warp = Warp(readout.knots, readout.levels)
    return warp, Prototypes(readout.positions, readout.labels, readout.biases, readout.axes)


def _enough(largest: np.ndarray, own: np.ndarray) -> int:
    """How many of the largest votes it takes until the answer's class holds most of all the votes."""
    return min(len(largest), 1 + int(np.searchsorted(np.cumsum(largest * own), 0.5, "right")))
