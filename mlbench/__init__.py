"""A benchmark harness for classifiers, and the fast scikit-learn classifiers at its centre."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlbench.api import Results, run
    from mlbench.models.artmap import FuzzyARTMAP
    from mlbench.models.artmap.fuzzy_art import FuzzyART
    from mlbench.models.artmap.kernel import KernelARTMAP
    from mlbench.models.artmap.prototypes import PrototypeARTMAP
    from mlbench.models.artmap.streaming import StreamingARTMAP
    from mlbench.models.bayes import GaussianBayes
    from mlbench.models.neighbors import NearestNeighbor
    from mlbench.models.svm import KernelSVM
    from mlbench.schema import UserError
    from mlbench.selection.api import choose

__version__ = "0.3.0"
__all__ = [
    "FuzzyART",
    "FuzzyARTMAP",
    "GaussianBayes",
    "KernelARTMAP",
    "KernelSVM",
    "NearestNeighbor",
    "PrototypeARTMAP",
    "Results",
    "StreamingARTMAP",
    "UserError",
    "choose",
    "run",
]

# Imported on first use, so that the command line starts without scikit-learn.
_MODULES = {
    "Results": "api",
    "UserError": "schema",
    "choose": "selection.api",
    "run": "api",
    "FuzzyART": "models.artmap.fuzzy_art",
    "FuzzyARTMAP": "models.artmap",
    "GaussianBayes": "models.bayes",
    "KernelARTMAP": "models.artmap.kernel",
    "KernelSVM": "models.svm",
    "NearestNeighbor": "models.neighbors",
    "PrototypeARTMAP": "models.artmap.prototypes",
    "StreamingARTMAP": "models.artmap.streaming",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'mlbench' has no attribute {name!r}")
    return getattr(import_module(f"mlbench.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULES, "__version__"]
