"""Frozen, pretrained encoders for pictures and text."""

from mlbench.models.pretrained.features import PretrainedFeatures

__all__ = ["PretrainedFeatures"]
