"""Fixed image features: how much edge there is in each direction, in each part of the picture."""

from mlbench.models.gradients.features import GradientFeatures

__all__ = ["GradientFeatures"]
