"""ARTMAP with a kernel read-out."""

from typing import Any

import numpy as np

from mlbench.models.artmap.kernel_readout import KernelReadout
from mlbench.models.artmap.summarised import SummarisedClassifier, count_numbers
from mlbench.models.artmap.summary import Summary
from mlbench.models.common.base import check_number
from mlbench.models.common.locking import reads


class KernelARTMAP(SummarisedClassifier[KernelReadout]):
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

    _readout_class = KernelReadout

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

    def _read_out(self, summary: Summary, random: np.random.Generator, threads: int) -> KernelReadout:
        return KernelReadout.fit(summary, self.max_centres, random, threads)

    @property
    @reads
    def n_parameters_(self) -> int:
        return count_numbers(self._ready()[0])

    @property
    @reads
    def details_(self) -> dict[str, Any]:
        return {"centres": len(self._ready()[0].centres), **super().details_}
