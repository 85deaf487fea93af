"""The costs of a fitted model other than its training and test times."""

import pickle
import resource
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from mlbench.datasets.splits import take
from mlbench.runner.trial import Trial

MOST_CALLS = 25
ENOUGH_CALLS = 3
ENOUGH_SECONDS = 0.002


def one_row_ms(trial: Trial, call: Callable[[Any, Any], object]) -> float:
    """The median time of ``call(row, label)`` over different test rows. A slow model gets fewer calls."""
    X, y = trial.data.X_test, trial.data.y_test
    times: list[float] = []
    start = time.perf_counter()
    for i in range(min(MOST_CALLS, len(y))):
        row, label = take(X, np.array([i])), y[i : i + 1]
        with trial.timed() as timer:
            call(row, label)
        times.append(timer.seconds)
        if len(times) >= ENOUGH_CALLS and time.perf_counter() - start - times[0] > ENOUGH_SECONDS:
            break
    return 1000 * statistics.median(times)


def model_bytes(model: Any) -> int | None:
    """The size of its pickle, which is counted and not kept. None if it cannot be pickled."""

    class Counter:
        size = 0

        def write(self, chunk: Any) -> None:
            self.size += memoryview(chunk).nbytes

    counter = Counter()
    with suppress(pickle.PicklingError, TypeError, AttributeError, ValueError):
        cloudpickle.dump(model, counter, protocol=5)
        return counter.size
    return None


def peak_memory_mb() -> float:
    """This process's largest resident size so far, in MiB."""
    with suppress(OSError):  # on Linux, getrusage would count the parent's size before the exec too
        for line in Path("/proc/self/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
