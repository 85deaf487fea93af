"""Saved models; docs/saved-models.md gives the format."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlbench.results.model_file.archive import load_model, save_model

__all__ = ["is_whole", "load_model", "save_model"]

MANIFEST = "manifest.json"


def is_whole(path: Path | str) -> bool:
    """Whether the file is there, complete, and matches its checksums. No model is built."""
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist() and archive.testzip() is None
    except Exception:  # zipfile has many ways to fail on damaged bytes
        return False


def __getattr__(name: str) -> Any:
    """Imports scikit-learn only for those who load or save."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mlbench.results.model_file import archive

    return getattr(archive, name)
