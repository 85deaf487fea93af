"""What the convolutional networks share."""

import numpy as np
from torch import Tensor

from mlbench.models.common.columns import column_moments
from mlbench.models.common.images import check_image_shape, image_size
from mlbench.models.neural.network import Network


class ImageNetwork(Network):
    """A network on rows that are images, channels last, standardised by each channel's mean and deviation.

    Its module takes (n, channels, height, width), and has a method ``features`` for its last feature maps.
    """

    image_shape: tuple[int, ...] | None

    _smallest_side: int

    def check_params(self) -> None:
        super().check_params()
        check_image_shape(self.image_shape)

    def _size(self) -> tuple[int, int, int]:
        return image_size(self.image_shape, self.n_features_in_, self._smallest_side)

    def _shaped(self, rows: Tensor) -> Tensor:
        # This only relabels the axes: memory stays channels last, where CPU convolutions are fastest.
        return rows.view(len(rows), *self._size()).permute(0, 3, 1, 2)

    def _measure_scale(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        channels = self._size()[2]
        means, variances = (moment.reshape(-1, channels) for moment in column_moments(rows))
        deviation = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
        deviation[deviation <= 1e-9 * np.abs(means).max(axis=0)] = 1
        return np.tile(means.mean(axis=0), len(means)), np.tile(deviation, len(means))


def flatten(maps: Tensor) -> Tensor:
    """Feature maps (n, channels, height, width) as rows, channels last, which copies nothing."""
    return maps.permute(0, 2, 3, 1).flatten(1)
