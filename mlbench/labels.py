"""Labels -> class numbers."""

import numpy as np

MANY_LABELS = 50_000


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each label's index among them."""
    if labels.dtype.kind == "U" and labels.ndim == 1 and len(labels) > MANY_LABELS:
        return _encode_text(labels)
    classes = np.unique(labels)
    return classes, classes.searchsorted(labels)  # faster than return_inverse, which sorts every label


def _encode_text(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NumPy compares strings slowly. Arrow hashes their bytes, and only the distinct ones are sorted."""
    import pyarrow as pa

    cells = pa.py_buffer(np.ascontiguousarray(labels).view(np.uint8))
    found = pa.Array.from_buffers(pa.binary(labels.itemsize), len(labels), [None, cells]).dictionary_encode()
    distinct = np.frombuffer(b"".join(found.dictionary.to_pylist()), labels.dtype)
    classes, places = np.unique(distinct, return_inverse=True)
    return classes, places[found.indices.to_numpy()]
