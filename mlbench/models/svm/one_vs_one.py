"""Trains an SVM for every pair of classes, on several threads."""

from concurrent.futures import CancelledError
from contextlib import closing
from itertools import combinations, product
from threading import Event

import numpy as np

from mlbench.models import progress
from mlbench.models.common.threads import Workers, parallel_map
from mlbench.models.svm import libsvm, rbf
from mlbench.models.svm.working_set import Pair

# Classes of at most this many rows are solved on their whole kernel matrix, in bundles up to this size.
BUNDLE_ROWS = 400
# So is a pair of up to this many rows; fewer, the more features they have.
NARROW_WHOLE_ROWS = 1500


def solve_all(
    lifted: np.ndarray, members: list[np.ndarray], C: float, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weights (classes, rows) and the biases (classes, classes). ``members`` lists each class's rows.

    ``weights[j, r]`` is row r's dual weight in the machine for its own class against class j, and
    ``biases[i, j]`` is added to the decision value of class i against class j.
    """
    weights, biases = np.zeros((len(members), len(lifted))), np.zeros((len(members), len(members)))
    jobs, stop = _plan([len(rows) for rows in members]), Event()

    def tick(fraction: float) -> None:
        if stop.is_set():
            raise CancelledError
        if len(jobs) == 1:
            progress.report(fraction, 1)

    def solve(classes: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, their weights against each other class in order, and the biases of the pairs in order."""
        rows = np.concatenate([members[k] for k in classes])
        labels = np.repeat(np.arange(len(classes)), [len(members[k]) for k in classes])
        if len(rows) > (2 * BUNDLE_ROWS if lifted.shape[1] >= rbf.WIDE else NARROW_WHOLE_ROWS):
            # With the classes mixed, the terms of a float32 sum cancel as they come, and it rounds less.
            order = np.random.default_rng(0).permutation(len(rows))
            with Workers(max(1, threads // len(jobs))) as workers:
                beta, bias = Pair(lifted[rows[order]], 1 - 2 * labels[order], C, workers).solve(tick)
            return rows, np.abs(beta[order.argsort()])[None], np.array([bias])
        return rows, *libsvm.fit(rbf.kernel(rbf.mirror(lifted[rows]), lifted[rows]), labels, C)

    with closing(parallel_map(solve, jobs, threads, stop)) as solved:
        for done, (job, (rows, found, intercepts)) in enumerate(zip(jobs, solved, strict=True)):
            classes, rivals = np.array(job), np.arange(len(job) - 1)[:, None]
            own = np.repeat(np.arange(len(job)), [len(members[k]) for k in job])
            weights[classes[rivals + (rivals >= own)], rows] = found
            first, second = classes[np.array(np.triu_indices(len(job), 1))]
            biases[first, second], biases[second, first] = intercepts, -intercepts
            progress.report(done + 1, len(jobs))
    return weights, biases


def _plan(sizes: list[int]) -> list[list[int]]:
    """Lists of classes that between them hold every pair: two classes, or two bundles of small ones."""
    large = [k for k, size in enumerate(sizes) if size > BUNDLE_ROWS]
    small = [k for k, size in enumerate(sizes) if size <= BUNDLE_ROWS]
    bundles: list[list[int]] = []
    for k in small:
        if not bundles or sum(sizes[other] for other in bundles[-1]) + sizes[k] > BUNDLE_ROWS:
            bundles.append([])
        bundles[-1].append(k)
    together = [first + second for first, second in combinations(bundles, 2)] or [small] * (len(small) > 1)
    return [*map(list, combinations(large, 2)), *map(list, product(large, small)), *together]
