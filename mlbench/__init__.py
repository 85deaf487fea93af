"""A benchmark harness for classifiers, and the fast scikit-learn classifiers at its centre."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlbench.models.artmap import FuzzyARTMAP
    from mlbench.models.bayes import GaussianBayes
    from mlbench.models.neighbors import NearestNeighbor
    from mlbench.models.svm import KernelSVM

__version__ = "0.1.0"
__all__ = ["FuzzyARTMAP", "GaussianBayes", "KernelSVM", "NearestNeighbor"]

# Imported on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "FuzzyARTMAP": "artmap",
    "GaussianBayes": "bayes",
    "KernelSVM": "svm",
    "NearestNeighbor": "neighbors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlbench' has no attribute {name!r}")
    return getattr(import_module(f"mlbench.models.{_HOMES[name]}"), name)
