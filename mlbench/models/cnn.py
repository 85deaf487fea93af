"""The first study's convolutional network: the yardstick for training time."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, linear, max_pool2d

from mlbench.models.neural.images import ImageNetwork
from mlbench.models.neural.network import Shapes, Weights
from mlbench.models.neural.optimisers import Adadelta


class CNN(ImageNetwork):
    """3×3 convolutions of 32 and 64, max-pool, dropout 0.25, dense 128, dropout 0.5; Adadelta; float32.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels) of a row, at least 6×6.
    epochs, min_steps : passes over the rows; ``fit`` makes more where that gives under ``min_steps`` steps.
    batch_size, learning_rate : the largest batch, and the first rate, which falls by 0.7 each epoch.
    """

    _smallest_side = 6

    def __init__(
        self,
        image_shape: tuple[int, ...] | None = None,
        epochs: int = 14,
        min_steps: int = 56,
        batch_size: int = 64,
        learning_rate: float = 1.0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        device: str = "cpu",
    ) -> None:
        self.image_shape = image_shape
        self.epochs = epochs
        self.min_steps = min_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def _shapes(self) -> Shapes:
        height, width, channels = self._size()
        return {
            "conv1.weight": (32, channels, 3, 3),
            "conv1.bias": (32,),
            "conv2.weight": (64, 32, 3, 3),
            "conv2.bias": (64,),
            "dense.weight": (128, (height - 4) // 2 * ((width - 4) // 2) * 64),
            "dense.bias": (128,),
            "output.weight": (len(self.classes_), 128),
            "output.bias": (len(self.classes_),),
        }

    def _convolve(self, w: Weights, images: Tensor, noise: torch.Generator | None) -> Tensor:
        x = conv2d(images, w["conv1.weight"], w["conv1.bias"]).relu_()  # (n, 32, 26, 26) from 28×28
        x = conv2d(x, w["conv2.weight"], w["conv2.bias"])  # (n, 64, 24, 24)
        return max_pool2d(x, 2).relu_()  # (n, 64, 12, 12); as ReLU before pooling, on a quarter of the values

    def _classify(self, w: Weights, features: Tensor, noise: torch.Generator | None) -> Tensor:
        x = linear(_dropout(features, 0.25, noise), w["dense.weight"], w["dense.bias"]).relu_()
        return linear(_dropout(x, 0.5, noise), w["output.weight"], w["output.bias"])

    def _work_per_row(self) -> int:
        height, width, _ = self._size()
        return (height - 4) * (width - 4) * 64 * 32 * 9

    def _new_optimiser(self, weights: list[Tensor]) -> Adadelta:
        return Adadelta(weights)

    def _rate(self, step: int, steps: int) -> float:
        return self.learning_rate * 0.7 ** (step * self.epochs // steps)


def _dropout(x: Tensor, share: float, noise: torch.Generator | None) -> Tensor:
    """Zero a ``share`` (a multiple of 1/256) of x, and scale up the rest. One 64-bit draw serves 8 values."""
    if noise is None:
        return x
    draws = torch.empty(x.numel() // 8, dtype=torch.int64, device=x.device)
    chance = draws.random_(-(2**63), None, generator=noise).view(torch.uint8).view(x.shape)
    return x * chance.to(x.dtype).ge_(256 * share).div_(1 - share)
