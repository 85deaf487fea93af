"""ARTMAP with a kernel read-out."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from mlbench.models.artmap.ridge import Kernel, calibrate, solve, solve_on_centres
from mlbench.models.artmap.scaling import Warp
from mlbench.models.artmap.summarised import SummarisedClassifier, shuffled_points
from mlbench.models.artmap.summary import Summary
from mlbench.models.artmap.tuning import Metric, tune
from mlbench.models.common.base import check_number, count_threads
from mlbench.models.common.locking import reads
from mlbench.models.common.state import check_array

HELD = 1000  # categories whose leave-one-out scores calibrate the probabilities


class KernelARTMAP(SummarisedClassifier):
    """A one-pass classifier: kernel ridge regression on a Fuzzy ARTMAP summary of the rows.

    It chooses its own feature scales, metric, kernel and ridge, and calibrates its probabilities. Its terms
    have both signs and cancel, so it gives no explanation. docs/artmap-variants.md has the method.

    Parameters
    ----------
    max_centres : int
        The most kernels that a prediction sums, or the number of classes if that is more.
    max_categories : int
        The most categories that learning keeps.
    random_state : int or None
    n_jobs : int or None
        Threads; -1 is every usable CPU. They do not change the model.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> KernelARTMAP().fit(X, y).predict([[6]]).tolist()
    ['high']
    """

    def __init__(
        self,
        max_centres: int = 3000,
        max_categories: int = 12_000,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.max_centres = max_centres
        self.max_categories = max_categories
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        check_number("max_centres", self.max_centres, 1, 20_000, whole=True)

    def _read_out(self, summary: Summary, random: np.random.Generator) -> dict[str, np.ndarray]:
        return fit_kernels(summary, self.max_centres, random, count_threads(self.n_jobs))

    def _logits(self, readout: SimpleNamespace, X: np.ndarray) -> np.ndarray:
        return kernel_logits(readout, Warp(readout.knots, readout.levels)(X, np.float64))

    def _check_readout(self, readout: SimpleNamespace) -> None:
        width, n_classes = self.n_features_in_, len(readout.classes)
        check_array(readout, "relevance", "f", (width,))
        check_array(readout, "axes", "f", (width, None))
        centres = check_array(readout, "centres", "f", (None, width + readout.axes.shape[1]))
        check_array(readout, "weights", "f", (len(centres), n_classes))
        check_array(readout, "biases", "f", (n_classes,))
        if not len(centres) or check_array(readout, "kernel", "f", (2,), 0, 100)[0] not in (1, 2):
            raise ValueError("the model has no centres, or an unknown kernel")

    @property
    @reads
    def n_parameters_(self) -> int:
        return sum(array.size for array in vars(self._ready()).values())

    @property
    @reads
    def details_(self) -> dict[str, Any]:
        readout = self._ready()
        kernel = "laplacian" if readout.kernel[0] == 1 else "gaussian"
        return {**super().details_, "centres": len(readout.centres), "kernel": kernel}


def fit_kernels(
    summary: Summary, most: int, random: np.random.Generator, threads: int
) -> dict[str, np.ndarray]:
    """A read-out with at most ``most`` centres, or one for each class."""
    coarse = summary.coarsened(most, threads)
    exact = len(summary) <= 2 * len(coarse)
    points = shuffled_points(coarse if exact else summary, random)
    warp, metric, kernel, ridge = tune(points, summary.ordered)
    points, held = points.at(metric(warp(points.X))), min(HELD, len(points))
    if exact:
        centres = points.X
        weights, scores = solve(kernel.between(centres, centres, threads), points, ridge, held)
    else:
        centres = metric(warp(coarse.means))
        weights, scores = solve_on_centres(kernel, centres, points, ridge, held, threads)
    slope, biases, _ = calibrate(scores, points[-held:])
    return {
        "knots": warp.knots,
        "levels": warp.levels,
        "relevance": metric.weights,
        "axes": metric.axes,
        "kernel": np.array(kernel, float),
        "centres": centres,
        "weights": weights * np.float32(slope),
        "biases": biases,
    }


def kernel_logits(readout: SimpleNamespace, Z: np.ndarray) -> np.ndarray:
    """The logits of warped rows."""
    values = Kernel(*readout.kernel).between(Metric(readout.relevance, readout.axes)(Z), readout.centres)
    return values @ readout.weights + readout.biases
