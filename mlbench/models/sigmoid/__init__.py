"""One layer of sigmoid or tanh units, trained one sample at a time."""

from mlbench.models.sigmoid.classifier import SigmoidNetwork

__all__ = ["SigmoidNetwork"]
