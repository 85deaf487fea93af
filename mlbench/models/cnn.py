"""The first study's convolutional network: the yardstick for training time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d
from torch.optim import Adadelta, Optimizer

from mlbench.models.neural.images import ImageNetwork, flatten


class CNNModule(nn.Module):
    """The shapes in the comments are for grey images of 28×28."""

    def __init__(self, height: int, width: int, channels: int, n_classes: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, 32, 3)
        self.conv2 = nn.Conv2d(32, 64, 3)
        self.dense = nn.Linear((height - 4) // 2 * ((width - 4) // 2) * 64, 128)
        self.output = nn.Linear(128, n_classes)
        self.generator: torch.Generator | None = None  # for dropout

    def features(self, x: Tensor) -> Tensor:  # (n, 1, 28, 28)
        x = self.conv1(x).relu_()  # (n, 32, 26, 26)
        x = self.conv2(x)  # (n, 64, 24, 24)
        return max_pool2d(x, 2).relu_()  # (n, 64, 12, 12); the same as ReLU before pooling, and cheaper

    def forward(self, x: Tensor) -> Tensor:
        x = self.dropout(flatten(self.features(x)), 0.25)  # (n, 9216)
        x = self.dropout(self.dense(x).relu_(), 0.5)  # (n, 128)
        return self.output(x)  # (n, classes)

    def dropout(self, x: Tensor, share: float) -> Tensor:
        """Like torch's, for a multiple of 1/256, but faster: one 64-bit draw serves 8 values."""
        if not self.training:
            return x
        draws = torch.empty(x.numel() // 8, dtype=torch.int64, device=x.device)
        chance = draws.random_(-(2**63), None, generator=self.generator).view(torch.uint8).view(x.shape)
        return x * chance.to(x.dtype).ge_(256 * share).div_(1 - share)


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
        super().__init__(epochs, min_steps, batch_size, learning_rate, random_state, n_jobs, device)
        self.image_shape = image_shape

    def _new_module(self) -> nn.Module:
        return CNNModule(*self._size(), len(self.classes_))

    def _seed(self, module: Any, seed: int) -> None:
        module.generator = torch.Generator(module.output.weight.device).manual_seed(seed)

    def _work_per_row(self) -> int:
        height, width, _ = self._size()
        return (height - 4) * (width - 4) * 64 * 32 * 9

    def _new_optimisers(self, module: nn.Module) -> list[Optimizer]:
        return [Adadelta(module.parameters())]

    def _rate(self, step: int, steps: int) -> float:
        return self.learning_rate * 0.7 ** (step * self.epochs // steps)
