"""Saved models; docs/saved-models.md gives the format."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlbench.schema import UserError

if TYPE_CHECKING:
    from mlbench.results.model_file.archive import load_model, save_model

__all__ = ["is_whole", "load_model", "locate", "save_model"]

MODEL_FILE = "model.mlbench"
MANIFEST = "manifest.json"


def locate(path: Path | str) -> Path:
    """The model file that ``path`` names: itself, or the one in the folder of a run or of ``choose``."""
    path = Path(path).expanduser()
    if not path.is_dir():
        return path
    if (path / MODEL_FILE).exists():
        return path / MODEL_FILE
    if saved := sorted(path.glob(f"runs/*/{MODEL_FILE}")):
        raise UserError(f"{path} is a folder of runs: name one run's model, such as the latest, {saved[-1]}")
    raise UserError(f"{path} holds no {MODEL_FILE}: `mlbench choose` writes one, and so does save_model=true")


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
