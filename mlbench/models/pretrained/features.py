"""Pictures or texts -> a frozen encoder's vectors, through a cache on disk."""

import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from xxhash import xxh3_128

from mlbench.cache import Cache
from mlbench.models import progress
from mlbench.models.common.base import check_choice, check_number, count_threads
from mlbench.pictures import decode
from mlbench.schema import UserError

# Importing transformers takes seconds, so that is left until something is to be encoded.
if not find_spec("transformers"):
    raise ModuleNotFoundError("No module named 'transformers'", name="transformers")

from mlbench.models.pretrained import hub

DEFAULTS = {"pictures": "facebook/dinov2-small", "texts": "sentence-transformers/all-MiniLM-L6-v2"}
BATCH_SIZES = {"pictures": 16, "texts": 64}
BATCHES_PER_WRITE = 8

# The texts that a case has read from the cache before its timers start.
_preloaded: dict[tuple[Path, str], np.ndarray] = {}


class PretrainedFeatures(BaseEstimator):
    """An encoder by its Hugging Face ``name``, or from a folder. Its vectors are float32, of length 1.

    It learns nothing. ``select`` resolves the name and the revision, and a saved model keeps both.
    """

    is_frozen = True

    def __init__(
        self,
        name: str | None = None,
        revision: str | None = None,
        size: int | None = None,
        precision: str = "auto",
        device: str = "cpu",
        n_jobs: int | None = -1,
    ) -> None:
        self.name = name
        self.revision = revision
        self.size = size
        self.precision = precision
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        check_choice("precision", self.precision, ("auto", "float32", "bfloat16"))
        if self.size is not None:
            check_number("size", self.size, 16, 2048, whole=True)
        if self.name is not None:
            hub.locate(str(self.name), self.revision)

    def select(self, kind: str) -> Self:
        """``kind`` is ``pictures`` or ``texts``."""
        name = str(self.name or DEFAULTS[kind])
        folder, self.revision_ = hub.locate(name, self.revision)
        if hub.takes_pictures(folder) != (kind == "pictures"):
            raise UserError(f"the data holds {kind}, which the encoder {name} does not take")
        self.kind_, self.name_ = kind, str(folder.absolute()) if Path(name).expanduser().is_dir() else name
        return self

    @property
    def cache(self) -> Cache:
        settings = self.revision_, self.size, self.precision, self.device, decode.VERSION
        return Cache("vectors", settings)

    def keys(self, items: Sequence[Any]) -> list[bytes]:
        """Digests of the texts, or of pictures given as arrays."""
        contents = (
            i.encode(errors="replace") if isinstance(i, str) else repr(i.shape).encode() + i.tobytes()
            for i in items
        )
        return [xxh3_128(content).digest() for content in contents]

    def fill_cache(self, items: Sequence[Any], keys: Sequence[bytes]) -> None:
        """Encode the items that the cache lacks, and store each with its share of its batch's time."""
        cache, size = self.cache, BATCH_SIZES[self.kind_]
        if not cache.missing(keys):
            return
        from mlbench.models.pretrained import encoder

        with cache.filling():
            missing = cache.missing(keys)
            if not missing:  # another process has encoded them meanwhile
                return
            by_key = dict(zip(keys, items, strict=True))
            needed = [(key, item) for key, item in by_key.items() if key in missing]
            if self.kind_ == "texts":  # so that a batch needs little padding
                needed.sort(key=lambda pair: len(pair[1]))
            folder, _ = hub.locate(self.name_, self.revision_)
            encode = getattr(encoder.load(folder, self.size, self.precision, self.device), self.kind_)
            done: list[tuple[bytes, bytes, float]] = []
            for first in range(0, len(needed), size):
                batch_keys, batch = zip(*needed[first : first + size], strict=True)
                start = time.perf_counter()
                vectors = encode(batch, count_threads(self.n_jobs))
                seconds = (time.perf_counter() - start) / len(batch)
                done += [(key, row.tobytes(), seconds) for key, row in zip(batch_keys, vectors, strict=True)]
                if len(done) >= BATCHES_PER_WRITE * size or first + size >= len(needed):
                    cache.put(done)
                    done = []
                progress.report(first + len(batch), len(needed))

    def encode(self, items: Sequence[Any], keys: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """The vectors, and the seconds that each took when it was encoded."""
        self.fill_cache(items, keys)
        vectors, seconds = self.cache.rows(keys, np.float32)
        self.width_ = vectors.shape[1]
        return vectors, seconds

    def preload(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        place = self.cache.path
        _preloaded.update(((place, text), vector) for text, vector in zip(texts, vectors, strict=True))

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """An empty text gives zeros."""
        place = self.cache.path
        known = {text: _preloaded.get((place, text)) for text in texts if text}
        if new := [text for text, vector in known.items() if vector is None]:
            known |= zip(new, self.encode(new, self.keys(new))[0], strict=True)
        blank = np.zeros(self.width_, np.float32)
        return np.array([known.get(text, blank) for text in texts]).reshape(len(texts), self.width_)

    def describe(self) -> dict[str, Any]:
        parameters, size = hub.size_of(hub.locate(self.name_, self.revision_)[0])
        return {
            "encoder": self.name_,
            "encoder_revision": self.revision_,
            "encoder_parameters": parameters,
            "encoder_bytes": size,
        }

    def check_state(self) -> None:
        check_choice("kind_", self.kind_, DEFAULTS)
        check_number("width_", self.width_, 1, whole=True)
        if not (isinstance(self.name_, str) and isinstance(self.revision_, str)):
            raise ValueError("the encoder has no name or no revision")
        self.device, self.n_jobs = "cpu", -1  # it may be loaded on another machine
