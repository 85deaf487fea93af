"""A support vector machine with the RBF kernel."""

from mlbench.models.svm.classifier import KernelSVM

__all__ = ["KernelSVM"]
