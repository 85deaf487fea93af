"""A CNN that names a training image for each answer: our reconstruction of the Deep Attribution Network."""

from mlbench.models.cnn_dan.classifier import AttributionCNN

__all__ = ["AttributionCNN"]
