"""A small convolutional network on a short schedule."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import batch_norm, conv2d, linear, max_pool2d

from mlbench.models.common.base import check_choice
from mlbench.models.neural.images import ImageNetwork
from mlbench.models.neural.network import Shapes, Weights
from mlbench.models.neural.optimisers import Muon

# Each block's feature maps, kernel side, stride and pooling. A side of 28 becomes 12, 5 and 3.
BLOCKS = ((32, 5, 2, 1), (32, 3, 1, 2), (128, 3, 1, 1))
PADDED_BELOW = 24  # a shorter side would shrink to nothing, so its convolutions are padded
NORM_PARTS = ("running_mean", "running_var", "weight", "bias")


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
        self.image_shape = image_shape
        self.epochs = epochs
        self.min_steps = min_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.precision = precision
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def check_params(self) -> None:
        super().check_params()
        check_choice("precision", self.precision, ("auto", "float32"))

    def _padding(self, kernel: int) -> list[int]:
        return [kernel // 2 if side < PADDED_BELOW else 0 for side in self._size()[:2]]

    def _shapes(self) -> Shapes:
        *sides, channels = self._size()
        shapes: Shapes = {}
        for block, (maps, kernel, stride, pool) in enumerate(BLOCKS, start=1):
            shapes[f"conv{block}.weight"] = (maps, channels, kernel, kernel)
            shapes |= {f"norm{block}.{part}": (maps,) for part in NORM_PARTS}
            padded = zip(sides, self._padding(kernel), strict=True)
            sides, channels = [(side + 2 * pad - kernel) // stride // pool + 1 for side, pad in padded], maps
        shapes["output.weight"] = (len(self.classes_), sides[0] * sides[1] * channels)
        shapes["output.bias"] = (len(self.classes_),)
        return shapes

    def _convolve(self, w: Weights, images: Tensor, noise: torch.Generator | None) -> Tensor:
        x = images
        for block, (_, kernel, stride, pool) in enumerate(BLOCKS, start=1):
            x = conv2d(x, w[f"conv{block}.weight"], stride=stride, padding=self._padding(kernel))
            if pool > 1:
                x = max_pool2d(x, pool, ceil_mode=True)
            mean, variance, gain, bias = (w[f"norm{block}.{part}"] for part in NORM_PARTS)
            # One image's statistics would erase what sets it apart, so it is learned under the running ones.
            x = batch_norm(x, mean, variance, gain, bias, training=noise is not None and len(x) > 1).relu_()
        return x

    def _classify(self, w: Weights, features: Tensor, noise: torch.Generator | None) -> Tensor:
        return linear(features, w["output.weight"], w["output.bias"])

    def _work_per_row(self) -> int:
        height, width, _ = self._size()
        return height * width * 1700

    def _new_optimiser(self, weights: list[Tensor]) -> Muon:
        return Muon(weights, decay=0.1)

    def _label_smoothing(self) -> float:
        return 0.1

    def _allows_bfloat16(self) -> bool:
        return self.precision == "auto"
