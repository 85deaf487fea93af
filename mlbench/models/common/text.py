"""Free text -> dense vectors, with nothing to download: latent semantic analysis of hashed character n-grams.

Character n-grams need no word list, so they suit any language, misspellings and codes. A fitted model is a
mapping of arrays: the ``buckets`` that training saw, their ``idf`` weights, and the ``components``.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

LONGEST = 4  # characters in an n-gram
BUCKET_BITS = 20
MAX_BUCKETS = 16_384
WIDTH = 128
MAX_CHARACTERS = 5_000  # of a cell
FITTED_ROWS = 10_000
BLOCK_CHARACTERS = 2_000_000
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

TextModel = dict[str, np.ndarray]


def fit_text(texts: Sequence[str]) -> tuple[TextModel, np.ndarray]:
    """The model, and the vectors of the texts that it learned from: evenly spaced ones, if there are many."""
    from sklearn.utils.extmath import randomized_svd

    texts = texts[:: len(texts) // FITTED_ROWS + 1]
    counts = sparse.vstack([_ngram_counts(block) for block in _blocks(texts)], format="csr")
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    seen = np.flatnonzero(frequency >= min(2, frequency.max()))
    buckets = np.sort(seen[np.argsort(-frequency[seen], kind="stable")[:MAX_BUCKETS]])
    idf = (1 + np.log((1 + len(texts)) / (1 + frequency[buckets]))).astype(np.float32)
    model = {"buckets": buckets.astype(np.int32), "idf": idf}
    width = min(WIDTH, max(2, len(texts) // 4), len(buckets))
    weights = _tf_idf(counts, model)
    components = np.ascontiguousarray(
        randomized_svd(weights, width, n_iter=2, random_state=0)[2].T, np.float32
    )
    return model | {"components": components}, _unit(weights @ components)


def text_vectors(texts: Sequence[str], model: TextModel) -> np.ndarray:
    """A vector of length 1 for each text, or zeros if it has no known n-gram."""
    blocks = [_tf_idf(_ngram_counts(block), model) @ model["components"] for block in _blocks(texts)]
    return _unit(np.concatenate(blocks))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)


def check_text_model(model: TextModel) -> None:
    buckets, idf, components = model["buckets"], model["idf"], model["components"]
    if not (buckets.shape == idf.shape == components.shape[:1] and components.ndim == 2 and len(buckets)):
        raise ValueError("the text model's arrays differ in length")
    if not (np.isfinite(idf).all() and np.isfinite(components).all() and (np.diff(buckets) > 0).all()):
        raise ValueError("the text model's arrays are malformed")


def _blocks(texts: Sequence[str]) -> list[Sequence[str]]:
    lengths = np.minimum([len(text) + 2 for text in texts], MAX_CHARACTERS)
    starts = [0, *(np.flatnonzero(np.diff(np.cumsum(lengths) // BLOCK_CHARACTERS)) + 1), len(texts)]
    return [texts[start:stop] for start, stop in pairwise(starts)]


def _ngram_counts(texts: Sequence[str]) -> sparse.csr_array:
    """Hashes all texts at once, as one array of code points. Saved models depend on this hash."""
    padded = [f" {' '.join(text[:MAX_CHARACTERS].casefold().split())} " for text in texts]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    hashes, keys = np.zeros(len(letters), np.uint64), []
    for size in range(1, LONGEST + 1):
        count = max(0, len(letters) - size + 1)
        hashes = (hashes[:count] ^ (hashes[:count] >> np.uint64(29)) ^ letters[size - 1 :]) * MULTIPLIER
        buckets = (hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.int64)
        keys.append((rows[:count] << BUCKET_BITS | buckets)[rows[:count] == rows[size - 1 :]])
    found, counts = np.unique(np.concatenate(keys), return_counts=True)
    starts = np.searchsorted(found, np.arange(len(texts) + 1) << BUCKET_BITS)
    return sparse.csr_array(
        (counts.astype(np.float32), found & (2**BUCKET_BITS - 1), starts), (len(texts), 2**BUCKET_BITS)
    )


def _tf_idf(counts: sparse.csr_array, model: TextModel) -> sparse.csr_array:
    """Rows of length 1, over the model's buckets."""
    buckets = model["buckets"]
    if counts.nnz > len(buckets):
        table = np.zeros(counts.shape[1], np.int32)
        table[buckets] = np.arange(len(buckets))
        columns = table[counts.indices]
    else:
        columns = buckets.searchsorted(counts.indices).clip(max=len(buckets) - 1)
    known = buckets[columns] == counts.indices
    starts = np.append(0, np.cumsum(known))[counts.indptr]
    columns = columns[known]
    weights = (1 + np.log(counts.data[known])) * model["idf"][columns]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(starts))
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    return sparse.csr_array((weights, columns, starts), (counts.shape[0], len(buckets)))
