"""The first study's two-layer network."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from mlbench.models.common.base import check_choice, check_number
from mlbench.models.common.columns import column_moments
from mlbench.models.common.state import check_bounds
from mlbench.models.neural.network import Network

WIDE = 256  # features from which bfloat16 pays, and its rounding averages out
MANY_ROWS = 16


class MLPModule(nn.Module):
    def __init__(self, n_features: int, hidden: int, n_classes: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(n_features, hidden)
        self.output = nn.Linear(hidden, n_classes)

    def forward(self, x: Tensor) -> Tensor:  # (n, features)
        if not self.training and suits_onednn(x):
            x = x.to_mkldnn()
        x = self.hidden(x).to_dense().relu_()  # (n, hidden)
        return self.output(x)  # (n, classes)


def suits_onednn(x: Tensor) -> bool:
    """oneDNN multiplies large float32 matrices twice as fast as torch's BLAS on AMD's processors."""
    return x.is_cpu and len(x) >= MANY_ROWS and x.shape[1] >= WIDE and torch.backends.mkldnn.is_available()


class MLP(Network):
    """One hidden layer of ReLUs, trained by AdamW on a one-cycle rate.

    Parameters
    ----------
    hidden : neurons in the hidden layer.
    epochs, min_steps : passes over the rows; ``fit`` makes more where that gives under ``min_steps`` steps.
    batch_size, learning_rate : the largest batch, and the peak rate.
    smoothing : label smoothing, from 0 to 1.
    bounds : (low, high) says that all columns share a scale, as pixels do, and keeps it shared. With None,
        each column is standardised by itself.
    precision : "auto" trains on 256 features or more in bfloat16, where the CPU has it; or "float32".

    Examples
    --------
    >>> MLP(hidden=16, random_state=0).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).predict([[0, 1]])
    array([1])
    """

    def __init__(
        self,
        hidden: int = 1024,
        epochs: int = 4,
        min_steps: int = 1000,
        batch_size: int = 256,
        learning_rate: float = 0.006,
        smoothing: float = 0.1,
        bounds: tuple[float, float] | None = None,
        precision: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        device: str = "cpu",
    ) -> None:
        super().__init__(epochs, min_steps, batch_size, learning_rate, random_state, n_jobs, device)
        self.hidden = hidden
        self.smoothing = smoothing
        self.bounds = bounds
        self.precision = precision

    def check_params(self) -> None:
        super().check_params()
        check_number("hidden", self.hidden, 1, whole=True)
        check_number("smoothing", self.smoothing, 0, 1)
        check_choice("precision", self.precision, ("auto", "float32"))
        check_bounds(self.bounds)

    @property
    def coefs_(self) -> list[np.ndarray]:
        """Weights (features, hidden) and (hidden, classes), for rows in their own units."""
        return [(self.weights_["hidden.weight"] / self.scale_).T, self.weights_["output.weight"].T]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """The biases that go with ``coefs_``."""
        return [self.weights_["hidden.bias"] - self.offset_ @ self.coefs_[0], self.weights_["output.bias"]]

    def _new_module(self) -> nn.Module:
        return MLPModule(self.n_features_in_, self.hidden, len(self.classes_))

    def _measure_scale(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = column_moments(rows)
        if self.bounds is None:
            return mean, np.sqrt(np.where(variance > 0, variance, 1))
        return mean, np.full_like(mean, np.sqrt(variance.mean()) or self.bounds[1] - self.bounds[0])

    def _work_per_row(self) -> int:
        return self.n_parameters_

    def _new_optimisers(self, module: nn.Module) -> list[Optimizer]:
        return [AdamW(module.parameters(), betas=(0.9, 0.99), weight_decay=0.01, fused=True)]

    def _label_smoothing(self) -> float:
        return self.smoothing

    def _allows_bfloat16(self) -> bool:
        return self.precision == "auto" and self.n_features_in_ >= WIDE
