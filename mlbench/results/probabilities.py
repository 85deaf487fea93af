"""Class probabilities as an NPZ file. Past ``DENSE_CLASSES`` it keeps a few classes for each row."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mlbench import atomic
from mlbench.results.encoding import Coded
from mlbench.results.metrics import METRICS
from mlbench.schema import UserError
from mlbench.schema.record import DENSE_CLASSES

NAME = "probabilities.npz"
KEPT = 10
_CHUNK = 256


def save(path: Path, rows: Coded, metric: str, sync: bool) -> None:
    arrays = {"probabilities": rows.scores}
    if len(rows.classes) > DENSE_CLASSES:
        columns = _kept_columns(rows)
        arrays = {"columns": columns, "probabilities": np.take_along_axis(rows.scores, columns, axis=1)}
        chosen = METRICS.get(metric)  # its interval needs every column, so that part is worked out now
        if chosen and chosen.needs_probabilities and chosen(rows) is not None:
            arrays[f"influence_{metric}"] = chosen.effects(rows)
    with atomic.replacing(path, sync=sync) as file:
        np.savez(file, allow_pickle=False, **arrays)


def _kept_columns(rows: Coded) -> np.ndarray:
    """Each row's true class, and the likeliest of the others."""
    columns = np.empty((len(rows.truth), KEPT), np.int32)
    for start in range(0, len(columns), _CHUNK):
        part = slice(start, start + _CHUNK)
        order = -rows.scores[part]
        order[np.arange(len(order)), rows.truth[part]] = -np.inf
        columns[part] = order.argpartition(KEPT, axis=1)[:, :KEPT]
    return columns


@contextmanager
def _opened(source: str, content: bytes | None) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        yield {} if content is None else np.lib.npyio.NpzFile(io.BytesIO(content))
    except (OSError, ValueError, LookupError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise UserError(f"{source} is damaged: {error}") from None


def load(source: str, content: bytes | None, shape: tuple[int, int]) -> np.ndarray | None:
    """The probabilities, if any. The classes that were not kept share what is left of each row equally."""
    with _opened(source, content) as arrays:
        if not arrays:
            return None
        probabilities = arrays["probabilities"]
        if "columns" in arrays:
            rest = (1 - probabilities.sum(axis=1, keepdims=True)).clip(0) / (
                shape[1] - probabilities.shape[1]
            )
            kept, probabilities = probabilities, np.repeat(rest, shape[1], axis=1)
            np.put_along_axis(probabilities, arrays["columns"], kept, axis=1)
        if (
            probabilities.shape != shape
            or probabilities.dtype.kind != "f"
            or not np.isfinite(probabilities.sum())
        ):
            raise ValueError(f"expected finite probabilities of shape {shape}")
        return probabilities


def stored_influence(source: str, content: bytes | None, metric: str, rows: int) -> np.ndarray | None:
    with _opened(source, content) as arrays:
        found = arrays.get(f"influence_{metric}")
        return None if found is None else found.astype(float).reshape(rows)
