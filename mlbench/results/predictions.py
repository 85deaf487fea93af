"""Predicted labels as a small JSON file, each column packed on its own. docs/results.md gives the format."""

import base64
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from mlbench.results.encoding import Coded
from mlbench.results.record import jsonable
from mlbench.results.tally import Hits, RowIds
from mlbench.schema import Predictions, UserError

MAX_ROWS = 100_000_000
_TYPES = ("|i1", "<i2", "<i4", "<i8")
_ids_in_use: WeakValueDictionary[tuple[str, int], RowIds] = WeakValueDictionary()


def _pack(values: np.ndarray) -> str:
    low, high = int(values.min()), int(values.max())
    dtype = next(t for t in _TYPES if np.iinfo(t).min <= low and high <= np.iinfo(t).max)
    return f"{dtype}:{base64.b64encode(zlib.compress(values.astype(dtype).tobytes(), 1)).decode()}"


def _unpack(text: str, rows: int) -> np.ndarray:
    dtype, packed = text.split(":")
    if dtype not in _TYPES or type(rows) is not int or not 0 < rows <= MAX_ROWS:
        raise ValueError(f"expected 1 to {MAX_ROWS:,} rows of integers")
    size = rows * int(dtype[-1])
    inflater = zlib.decompressobj()
    raw = inflater.decompress(base64.b64decode(packed), size + 1)
    if len(raw) != size or not inflater.eof:
        raise ValueError(f"a column does not hold {rows:,} rows")
    return np.frombuffer(raw, dtype)


def _ids(text: str, rows: int) -> RowIds:
    if (ids := _ids_in_use.get((text, rows))) is None:
        ids = _ids_in_use[text, rows] = RowIds(np.cumsum(_unpack(text, rows), dtype=np.int64))
    return ids


@contextmanager
def _opened(text: bytes, source: object) -> Iterator[dict[str, Any]]:
    try:
        yield json.loads(text)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, zlib.error) as error:
        raise UserError(f"{source} is damaged: {error}") from None


def dumps(predictions: Predictions, coded: Coded) -> str:
    labels, truth, predicted = coded.classes, coded.truth, coded.predicted
    ids = np.asarray(predictions.ids).astype(np.int64, casting="same_kind")
    if ids.shape != truth.shape:
        raise ValueError(f"expected an id for each of {len(truth)} test rows, got shape {ids.shape}")
    data = {
        "rows": len(ids),
        "labels": jsonable(labels),
        "id_steps": _pack(np.diff(ids, prepend=0)),
        "truth": _pack(truth),
        "mistakes": _pack(np.where(predicted == truth, 0, predicted + 1)),
    }
    for name in ("groups", "times"):
        if (column := getattr(predictions, name)) is not None:
            data[name] = _pack(np.diff(np.asarray(column).astype(np.int64), prepend=0))
    return json.dumps(data) + "\n"


def loads(text: bytes, source: object) -> Predictions:
    rows, hits = loads_coded(text, source), loads_hits(text, source)
    ids = hits.ids.values.copy()
    groups, times = (c.values.copy() if c else None for c in (hits.groups, hits.times))
    labels = rows.classes
    return Predictions(ids, labels[rows.truth], labels[rows.predicted], None, labels, groups, times)


def loads_coded(text: bytes, source: object) -> Coded:
    with _opened(text, source) as data:
        labels = np.array(data["labels"])
        truth, mistakes = (_unpack(data[key], data["rows"]).astype(np.intp) for key in ("truth", "mistakes"))
        predicted = np.where(mistakes == 0, truth, mistakes - 1)
        if labels.ndim != 1 or not all(0 <= c.min() <= c.max() < len(labels) for c in (truth, predicted)):
            raise ValueError("its labels are inconsistent")
        return Coded(labels, truth, predicted)


def loads_hits(text: bytes, source: object) -> Hits:
    with _opened(text, source) as data:
        rows = data["rows"]
        groups, times = (_ids(data[name], rows) if name in data else None for name in ("groups", "times"))
        return Hits(_ids(data["id_steps"], rows), _unpack(data["mistakes"], rows) == 0, groups, times)
