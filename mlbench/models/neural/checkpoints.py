"""A file for each finished epoch, named after the rows and settings that produced it."""

import hashlib
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from mlbench import atomic


class Checkpoints:
    """The epochs of one fit, in a subfolder named by a hash of ``identity``. With no ``folder``, a no-op."""

    def __init__(self, folder: str | Path | None, *identity: Any) -> None:
        self.folder = None
        if folder is not None:
            digest = hashlib.sha256()
            for part in map(np.ascontiguousarray, identity):
                digest.update(f"{part.dtype}{part.shape}".encode())
                digest.update(part.data)
            self.folder = Path(folder) / digest.hexdigest()[:32]

    def load(self, most: int) -> list[dict[str, np.ndarray]]:
        """Up to ``most`` epochs from the first on, stopping at one that is missing or damaged."""
        epochs: list[dict[str, np.ndarray]] = []
        while self.folder and len(epochs) < most:
            try:
                with (self.folder / f"epoch-{len(epochs) + 1}.npz").open("rb") as file:
                    epochs.append(dict(np.load(file)))
            except (OSError, ValueError, EOFError, zipfile.BadZipFile):
                break
        return epochs

    def save(self, epoch: int, arrays: dict[str, Any]) -> None:
        """Store the epoch with this index, whole or not at all."""
        if self.folder:
            # Not flushed to the disk, since ``load`` passes over a file that a power cut has damaged.
            with atomic.replacing(self.folder / f"epoch-{epoch + 1}.npz", sync=False) as file:
                np.savez(file, **arrays)
