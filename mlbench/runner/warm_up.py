"""Pays the libraries' one-off costs before any timer starts."""

import random
import sys
import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_X_y

from mlbench.models.common.preprocessing import Preprocessor
from mlbench.models.common.threads import one_blas_thread
from mlbench.runner.build import takes
from mlbench.schema import Case


@cache
def _warm_libraries() -> None:
    """What any first fit in a process would pay: the search for BLAS, and scikit-learn's late imports."""
    with one_blas_thread():
        check_classification_targets(check_X_y([[0.0], [1.0]], [0, 1])[1])
        table = pd.DataFrame({"number": [0.0, 1.0], "word": pd.Categorical(["a", "b"])})
        Preprocessor().fit_transform(table)


def warm_up() -> None:
    """It starts no threads, so a fork may follow. It costs nothing the second time."""
    _warm_libraries()
    if "torch" in sys.modules:
        torch = sys.modules["torch"]
        torch.optim.SGD([torch.zeros(1)])  # the first optimiser imports torch's compiler, in a second


def uses_gpu(case: Case) -> bool:
    """Under ``hardware=cuda``, a model that takes no ``device`` stays on the CPU and gets no CUDA context."""
    parts = filter(None, (case.model, case.features))
    return case.hardware.device == "cuda" and any(takes(part, "device") for part in parts)


def ready(case: Case, threads: int) -> str | None:
    """Seed the global generators, and start torch if the case uses it. Returns the GPU's name, if any."""
    random.seed(case.seed)  # for a model that takes no random_state
    np.random.seed(case.seed)
    warm_up()
    if case.model.name == "logistic":  # scikit-learn has no other name for C before 1.10
        warnings.filterwarnings("ignore", "'C' was deprecated", FutureWarning)
    if (torch := sys.modules.get("torch")) is None:
        return None
    torch.set_num_threads(threads)
    gpu = None
    if uses_gpu(case):
        # A convolution and a matrix product, forward and back, load cuDNN and cuBLAS.
        network = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.Flatten(), torch.nn.Linear(8, 2))
        network.to("cuda")(torch.zeros(2, 1, 4, 4, device="cuda")).sum().backward()
        torch.cuda.synchronize()
        gpu = torch.cuda.get_device_name()
    torch.manual_seed(case.seed)
    return gpu
