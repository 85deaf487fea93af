"""Exact nearest neighbours, on the search that Fuzzy ARTMAP uses."""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from mlbench import _core
from mlbench.models import progress
from mlbench.models.common.base import check_choice, check_number, count_threads
from mlbench.models.common.locking import reads
from mlbench.models.common.native import NativeClassifier, native_rows
from mlbench.models.common.neighbor_votes import EXTRA_NEIGHBORS, favor_winners, vote_shares
from mlbench.models.common.state import check_array
from mlbench.schema import Explanation, Reference

METRICS = ("euclidean", "manhattan")
BATCH_NEIGHBORS = 2**22  # neighbours held at once while predicting


def plurality(votes: np.ndarray) -> np.ndarray:
    """The most common value of each row; of several, the lowest."""
    if votes.shape[1] == 1:
        return votes[:, 0]
    votes, columns = np.sort(votes, axis=1), np.arange(votes.shape[1])
    run_starts = np.maximum.accumulate(columns * (np.diff(votes, axis=1, prepend=-1) != 0), axis=1)
    return votes[np.arange(len(votes)), (columns - run_starts).argmax(axis=1)]


class NearestNeighbor(NativeClassifier):
    """Gives a row the most common class of its nearest training rows (Cover and Hart, 1967).

    Distances are exact, on the features as given. Equal distances go to the earlier training row, and equal
    votes to the first class in ``classes_``.

    Parameters
    ----------
    metric : "euclidean" or "manhattan"
    n_neighbors : int
        Voters. While fewer rows have been learned, they all vote.
    n_jobs : int or None
        Threads; -1 is every usable CPU.

    Examples
    --------
    >>> NearestNeighbor().fit([[0, 0], [4, 4]], ["near", "far"]).predict([[1, 2]]).tolist()
    ['near']
    """

    _boxes: _core.Neighbors

    def __init__(self, metric: str = "euclidean", n_neighbors: int = 1, n_jobs: int | None = -1) -> None:
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        count_threads(self.n_jobs)

    def _start(self, X: np.ndarray, stats: _core.ColumnStats, *, online: bool) -> None:
        self._boxes = _core.Neighbors(self.metric == "euclidean", X.shape[1])
        self.metric_ = self.metric
        self.n_epochs_ = 1

    def _learn(self, X: np.ndarray, stats: _core.ColumnStats, codes: np.ndarray, *, online: bool) -> None:
        self._boxes.add(X, stats, codes, self._threads)

    def _n_voters(self) -> int:
        self.check_params()
        if self.metric != self.metric_:
            raise ValueError(
                f"metric={self.metric!r} needs a new fit: this model was fitted with {self.metric_!r}"
            )
        return min(int(self.n_neighbors), len(self._boxes))

    def _find(
        self, rows: np.ndarray, k: int, excluded: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._boxes.find(rows, k, excluded, self._threads, progress.report)

    def _batches(self, rows: np.ndarray, k: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The class indices and distances of each row's k neighbours, in batches of bounded memory."""
        step = max(1, BATCH_NEIGHBORS // k)
        for start in range(0, len(rows), step):
            ids, distances = self._find(rows[start : start + step], k)
            yield self._class_indices(ids), distances

    @reads
    def kneighbors(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Distances and training-row numbers of shape (n_samples, n_neighbors), nearest first."""
        ids, distances = self._find(native_rows(self._test_rows(X)), self._n_voters())
        return distances, ids

    @reads
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most common class among each row's neighbours."""
        batches = self._batches(native_rows(self._test_rows(X)), self._n_voters())
        return self.classes_[np.concatenate([plurality(classes) for classes, _ in batches])]

    @reads
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Class probabilities from the voters and, with less weight, the next nine rows.

        The predicted class leads.
        """
        rows, k = native_rows(self._test_rows(X)), self._n_voters()
        batches = [
            favor_winners(vote_shares(classes, distances, k, len(self.classes_)), plurality(classes[:, :k]))
            for classes, distances in self._batches(rows, min(k + EXTRA_NEIGHBORS, len(self._boxes)))
        ]
        return np.concatenate(batches)

    @reads
    def explain(self, X: ArrayLike) -> list[Explanation]:
        """For each row: its nearest voter of the winning class, and the nearest training row of any other."""
        rows = native_rows(self._test_rows(X))
        ids, distances = self._find(rows, self._n_voters())
        votes = self._class_indices(ids)
        first = (votes == plurality(votes)[:, None]).argmax(axis=1)
        winner_ids = ids[np.arange(len(ids)), first]
        rival_ids, rival_distances = self._find(rows, 1, self._boxes.labels(winner_ids))
        power = 2 if self.metric == "euclidean" else 1

        explanations = []
        for i, x in enumerate(rows):
            voters = self._references(ids[i], distances[i])
            winner, rival, gaps = voters[first[i]], None, None
            if rival_ids[i, 0] >= 0:
                [rival] = self._references(rival_ids[i], rival_distances[i])
                gaps = np.abs(x - rival.lower) ** power - np.abs(x - winner.lower) ** power
            neighbors = voters if len(voters) > 1 else ()
            explanations.append(Explanation(winner.label, winner, rival, gaps, neighbors=neighbors))
        return explanations

    def _references(self, ids: np.ndarray, distances: np.ndarray) -> tuple[Reference, ...]:
        points, labels = (
            self._boxes.corners(ids, False).astype(float),
            self.classes_[self._class_indices(ids)],
        )
        return tuple(
            Reference("training row", index, label, "distance", distance, (index,), point, point)
            for index, label, distance, point in zip(
                ids.tolist(), labels, distances.tolist(), points, strict=True
            )
        )

    @property
    @reads
    def n_parameters_(self) -> int:
        """Every value of every training row."""
        return len(self._boxes) * self.n_features_in_

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"rows": self._boxes.corners(self._all_ids, False)}

    def _restore(self, stored: SimpleNamespace, codes: np.ndarray) -> None:
        check_choice("metric_", getattr(self, "metric_", None), METRICS)
        rows = native_rows(check_array(stored, "rows", "uf", (len(codes), self.n_features_in_)))
        core = _core.Neighbors(self.metric_ == "euclidean", self.n_features_in_)
        core.add(rows, _core.ColumnStats(rows, self._threads), codes, self._threads)
        self._boxes = core
