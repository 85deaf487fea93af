"""What the convolutional networks share."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from mlbench.models.common.columns import column_moments
from mlbench.models.common.images import check_image_shape, image_size
from mlbench.models.neural.network import Network, Weights


class ImageNetwork(Network):
    """A network on rows that are images, channels last, standardised by each channel's mean and deviation."""

    image_shape: tuple[int, ...] | None

    _smallest_side: int

    @abstractmethod
    def _convolve(self, w: Weights, images: Tensor, noise: torch.Generator | None) -> Tensor:
        """The last feature maps (n, channels, height, width) of images in that same layout."""

    @abstractmethod
    def _classify(self, w: Weights, features: Tensor, noise: torch.Generator | None) -> Tensor:
        """The outputs for flattened feature maps."""

    def check_params(self) -> None:
        super().check_params()
        check_image_shape(self.image_shape)

    def _size(self) -> tuple[int, int, int]:
        return image_size(self.image_shape, self.n_features_in_, self._smallest_side)

    def _maps(self, w: Weights, x: Tensor, noise: torch.Generator | None = None) -> Tensor:
        # The permutations only relabel axes: memory stays channels last, where CPU convolutions are fastest.
        return self._convolve(w, x.view(len(x), *self._size()).permute(0, 3, 1, 2), noise)

    def _forward(self, w: Weights, x: Tensor, noise: torch.Generator | None) -> Tensor:
        return self._classify(w, self._maps(w, x, noise).permute(0, 2, 3, 1).flatten(1), noise)

    def _measure_scale(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        channels = self._size()[2]
        means, variances = (moment.reshape(-1, channels) for moment in column_moments(rows))
        deviation = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
        deviation[deviation <= 1e-9 * np.abs(means).max(axis=0)] = 1
        return np.tile(means.mean(axis=0), len(means)), np.tile(deviation, len(means))
