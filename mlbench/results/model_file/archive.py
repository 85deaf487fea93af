"""Stores a fitted pipeline as a zip of a JSON manifest and plain arrays; see docs/saved-models.md."""

import json
import os
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from mlbench import atomic
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.models.common.wrappers import unwrap
from mlbench.results.model_file import MANIFEST, is_whole, locate
from mlbench.results.model_file.state import Decoder, Encoder
from mlbench.results.model_file.trusted import check_sizes
from mlbench.schema import UserError

FORMAT = "mlbench-model"
VERSION = 2
MAX_MANIFEST_BYTES = 256 * 2**20


def save_model(path: Path | str, pipeline: Pipeline, info: dict[str, Any]) -> None:
    """Write the file whole or not at all. A model that could not be loaded again raises UserError."""
    encoder = Encoder()
    try:
        steps = {name: encoder.encode(step) for name, step in pipeline.steps}
        blank = _blank_answer(_pipeline(steps, Decoder(encoder.arrays.__getitem__)))
    except Exception as error:
        raise UserError(f"{type(unwrap(pipeline[-1])).__name__} cannot be saved: {error}") from error
    manifest: dict[str, Any] = {"format": FORMAT, "version": VERSION, "scikit_learn": sklearn.__version__}
    manifest |= {"info": encoder.encode(info), "steps": steps, "blank_row": encoder.encode(blank)}
    text = json.dumps(manifest, allow_nan=False)
    with atomic.replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), text)
        for name, array in encoder.arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_model(path: Path | str) -> tuple[Pipeline, dict[str, Any]]:
    """The pipeline and the ``info`` that it was saved with. A file that is not sound raises UserError."""
    path = locate(path)
    with path.open("rb") as file:
        manifest: dict[str, Any] = {}
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = _manifest(archive, path, os.fstat(file.fileno()).st_size)
                decoder = Decoder(lambda name: _read_array(archive, name))
                pipeline, info = _pipeline(manifest["steps"], decoder), dict(decoder.decode(manifest["info"]))
                blank = _blank_answer(pipeline)
                saved = _other_version(manifest) and decoder.decode(manifest.get("blank_row"))
                if saved and not np.allclose(blank, saved, rtol=0, atol=1e-4, equal_nan=True):
                    raise ValueError("its probabilities are not those that it gave when it was saved")
        except UserError:
            raise
        except Exception as error:  # a damaged file can fail anywhere in zipfile, NumPy or an estimator
            raise UserError(_failure(path, manifest, error)) from error
    return pipeline, info


def _other_version(manifest: dict[str, Any]) -> str | None:
    """The scikit-learn that saved the file, if it is not this one and the file holds its estimators."""
    saved = manifest.get("scikit_learn", sklearn.__version__)
    return saved if saved != sklearn.__version__ and '{"skops": ' in json.dumps(manifest) else None


def _failure(path: Path | str, manifest: dict[str, Any], error: Exception) -> str:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error) or type(error).__name__
    if (saved := _other_version(manifest)) and is_whole(path):
        return (
            f"{path} was saved with scikit-learn {saved}, and does not open with {sklearn.__version__}: "
            f"{cause}. Install that version, or train the model again"
        )
    if isinstance(error, ImportError):
        return f"{path} needs a package that is not installed: {cause}"
    return f"{path} is damaged, or is not an mlbench model file: {cause}"


def _manifest(archive: zipfile.ZipFile, path: Path | str, size: int) -> dict[str, Any]:
    check_sizes(archive, size)
    if MANIFEST not in archive.namelist() or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"it has no {MANIFEST} of at most {MAX_MANIFEST_BYTES:,} bytes")
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] != FORMAT or manifest["version"] < 1:
        raise ValueError("its manifest names another format")
    if manifest["version"] > VERSION:
        raise UserError(
            f"{path} has format {manifest['version']}, from a newer mlbench; this one reads {VERSION}"
        )
    return manifest


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # reaching the end is also what makes zipfile compare the member's checksum
            raise ValueError(f"{name} is longer than its header says")
    if array.dtype.kind not in "biufU" or array.itemsize == 0:
        raise ValueError(f"{name} holds neither numbers nor text")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _pipeline(steps: dict[str, Any], decoder: Decoder) -> Pipeline:
    """Each part checks itself as it is built."""
    with warnings.catch_warnings(action="ignore"):
        pipeline = Pipeline([(name, decoder.decode(step)) for name, step in steps.items()])
    prepare = pipeline.named_steps.get("prepare")
    if not isinstance(prepare, Preprocessor) or not hasattr(pipeline[-1], "predict"):
        raise ValueError("it does not hold a preprocessor and a classifier")
    return pipeline


def _blank_answer(pipeline: Pipeline) -> list[float]:
    """Predict a blank row, which shows whether the parts work together. Returns its probabilities, if any."""
    row, model = pipeline["prepare"].blank_row(), pipeline[-1]
    with warnings.catch_warnings(action="ignore"):
        X = pipeline[:-1].transform(row)
        model.predict(X)
        return np.ravel(model.predict_proba(X)).tolist() if hasattr(model, "predict_proba") else []
