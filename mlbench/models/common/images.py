"""What the image models share: the check that rows are pictures."""

from collections.abc import Sequence
from math import prod
from numbers import Integral

from mlbench.schema import Unsupported


def check_image_shape(image_shape: Sequence[int] | None) -> None:
    """Refuse an ``image_shape`` that is not None, (height, width) or (height, width, channels)."""
    if image_shape is not None and not (
        isinstance(image_shape, Sequence)
        and len(image_shape) in (2, 3)
        and all(isinstance(side, Integral) and side > 0 for side in image_shape)
    ):
        raise ValueError(
            f"image_shape must be (height, width) or (height, width, channels), not {image_shape!r}"
        )


def image_size(image_shape: Sequence[int] | None, n_features: int, smallest: int) -> tuple[int, int, int]:
    """Height, width and channels of rows ``n_features`` long, with both sides at least ``smallest``."""
    check_image_shape(image_shape)
    if image_shape is None:
        raise Unsupported("needs images, and this data has no image_shape")
    height, width, channels = (*map(int, image_shape), 1)[:3]
    if prod(image_shape) != n_features:
        raise ValueError(
            f"image_shape {tuple(image_shape)} has {prod(image_shape)} values, but a row has {n_features}"
        )
    if min(height, width) < smallest:
        raise Unsupported(f"needs images of at least {smallest}×{smallest} pixels, not {height}×{width}")
    return height, width, channels
