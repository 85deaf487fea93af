"""The Bayes classifier with one full-covariance Gaussian for each class."""

from mlbench.models.bayes.classifier import GaussianBayes

__all__ = ["GaussianBayes"]
