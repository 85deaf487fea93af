"""A small convolutional network on a short schedule."""

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import batch_norm, max_pool2d
from torch.optim import AdamW, Optimizer

from mlbench.models.common.base import check_choice
from mlbench.models.neural.images import ImageNetwork, flatten
from mlbench.models.neural.muon import Muon

PADDED_BELOW = 24  # a shorter side would shrink to nothing, so its convolutions are padded


class BatchNorm(nn.BatchNorm2d):
    """Uses the running statistics for a batch of one image, whose own would erase what sets it apart."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.num_batches_tracked = None  # not needed with a fixed momentum, so not stored

    def forward(self, x: Tensor) -> Tensor:
        training = self.training and len(x) > 1
        return batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, training)


class FastCNNModule(nn.Module):
    """The shapes in the comments are for grey images of 28×28."""

    def __init__(self, height: int, width: int, channels: int, n_classes: int) -> None:
        super().__init__()
        pad = (int(height < PADDED_BELOW), int(width < PADDED_BELOW))
        self.conv1 = nn.Conv2d(channels, 32, 5, stride=2, padding=(2 * pad[0], 2 * pad[1]), bias=False)
        self.norm1 = BatchNorm(32)
        self.conv2 = nn.Conv2d(32, 32, 3, padding=pad, bias=False)
        self.norm2 = BatchNorm(32)
        self.conv3 = nn.Conv2d(32, 128, 3, padding=pad, bias=False)
        self.norm3 = BatchNorm(128)
        # The stride and the pooling each halve a side, rounding up. Without padding it also loses 4 cells.
        sides = [(side + 3) // 4 - (0 if side < PADDED_BELOW else 4) for side in (height, width)]
        self.output = nn.Linear(sides[0] * sides[1] * 128, n_classes)

    def features(self, x: Tensor) -> Tensor:  # (n, 1, 28, 28)
        x = self.norm1(self.conv1(x)).relu_()  # (n, 32, 12, 12)
        x = self.norm2(max_pool2d(self.conv2(x), 2, ceil_mode=True)).relu_()  # (n, 32, 5, 5)
        return self.norm3(self.conv3(x)).relu_()  # (n, 128, 3, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(flatten(self.features(x)))  # (n, classes)


class FastCNN(ImageNetwork):
    """Three blocks of convolution, batch norm and ReLU; Muon on a one-cycle rate, with label smoothing.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels) of a row, at least 6×6.
    epochs, min_steps : passes over the rows; ``fit`` makes more where that gives under ``min_steps`` steps.
    batch_size, learning_rate : the largest batch, and the peak rate.
    precision : "auto" trains in bfloat16 where the CPU has it; or "float32".
    """

    _smallest_side = 6

    def __init__(
        self,
        image_shape: tuple[int, ...] | None = None,
        epochs: int = 2,
        min_steps: int = 100,
        batch_size: int = 128,
        learning_rate: float = 0.01,
        precision: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        device: str = "cpu",
    ) -> None:
        super().__init__(epochs, min_steps, batch_size, learning_rate, random_state, n_jobs, device)
        self.image_shape = image_shape
        self.precision = precision

    def check_params(self) -> None:
        super().check_params()
        check_choice("precision", self.precision, ("auto", "float32"))

    def _new_module(self) -> nn.Module:
        return FastCNNModule(*self._size(), len(self.classes_))

    def _work_per_row(self) -> int:
        height, width, _ = self._size()
        return height * width * 1700

    def _new_optimisers(self, module: nn.Module) -> list[Optimizer]:
        kernels = [weight for weight in module.parameters() if weight.ndim == 4]
        others = [weight for weight in module.parameters() if weight.ndim != 4]
        return [
            Muon(kernels, gain=3.0, weight_decay=0.1),
            AdamW(others, betas=(0.9, 0.99), weight_decay=0.1, fused=True),
        ]

    def _label_smoothing(self) -> float:
        return 0.1

    def _allows_bfloat16(self) -> bool:
        return self.precision == "auto"
