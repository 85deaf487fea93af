"""Exact nearest neighbours, on the search that Fuzzy ARTMAP uses."""

from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from mlbench import _core
from mlbench.models import progress
from mlbench.models.common.base import check_choice, check_number, count_threads
from mlbench.models.common.native import NativeClassifier, native_rows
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

    def _voters(self) -> int:
        self.check_params()
        if self.metric != self.metric_:
            raise ValueError(
                f"metric={self.metric!r} needs a new fit: this model was fitted with {self.metric_!r}"
            )
        return min(int(self.n_neighbors), len(self._boxes))

    def kneighbors(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Distances and training-row numbers of shape (n_samples, n_neighbors), nearest first."""
        rows = native_rows(self._test_rows(X))
        ids, distances = self._boxes.find(rows, self._voters(), None, self._threads, progress.report)
        return distances, ids

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most common class among each row's neighbours."""
        rows = native_rows(self._test_rows(X))
        k, places = self._voters(), []
        step = max(1, BATCH_NEIGHBORS // k)
        for start in range(0, len(rows), step):
            ids, _ = self._boxes.find(rows[start : start + step], k, None, self._threads, progress.report)
            places.append(plurality(self._class_places(ids)))
        return self.classes_[np.concatenate(places)]

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """For each row: its nearest voter of the winning class, and the nearest training row of any other."""
        rows = native_rows(self._test_rows(X))
        ids, distances = self._boxes.find(rows, self._voters(), None, self._threads, progress.report)
        votes = self._class_places(ids)
        first = (votes == plurality(votes)[:, None]).argmax(axis=1)
        chosen = self._boxes.labels(ids[np.arange(len(ids)), first])
        rivals, rival_distances = self._boxes.find(rows, 1, chosen, self._threads, progress.report)
        power = 2 if self.metric == "euclidean" else 1

        def reference(index: int, distance: float) -> Reference:
            point = self._boxes.corners([index], False)[0].astype(float)
            label = self.classes_[self._class_places([index])[0]]
            return Reference("training row", index, label, "distance", distance, (index,), point, point)

        explanations = []
        for i, x in enumerate(rows):
            voters = tuple(map(reference, ids[i].tolist(), distances[i].tolist()))
            winner, rival, parts = voters[first[i]], None, None
            if rivals[i, 0] >= 0:
                rival = reference(int(rivals[i, 0]), float(rival_distances[i, 0]))
                parts = np.abs(x - rival.lower) ** power - np.abs(x - winner.lower) ** power
            explanations.append(
                Explanation(winner.label, winner, rival, parts, neighbors=voters * (len(voters) > 1))
            )
        return explanations

    @property
    def n_parameters_(self) -> int:
        """Every value of every training row."""
        return len(self._boxes) * self.n_features_in_

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"rows": self._boxes.corners(self._all, False)}

    def _restore(self, stored: SimpleNamespace, codes: np.ndarray) -> None:
        check_choice("metric_", getattr(self, "metric_", None), METRICS)
        rows = native_rows(check_array(stored, "rows", "uf", (len(codes), self.n_features_in_)))
        core = _core.Neighbors(self.metric_ == "euclidean", self.n_features_in_)
        core.add(rows, _core.ColumnStats(rows, self._threads), codes, self._threads)
        self._boxes = core
