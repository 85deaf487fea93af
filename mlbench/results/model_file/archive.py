"""Stores a fitted pipeline as a zip of a JSON manifest and plain arrays; see docs/saved-models.md."""

import json
import uuid
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

from mlbench.models.common.preprocessing import Preprocessor
from mlbench.results.model_file import MANIFEST
from mlbench.results.model_file.state import Decoder, Encoder
from mlbench.schema import UserError

FORMAT = "mlbench-model"
VERSION = 2
MAX_MANIFEST_BYTES = 256 * 2**20


def save_model(path: Path | str, pipeline: Pipeline, info: dict[str, Any]) -> None:
    """Write the file whole or not at all. A model that could not be loaded again raises UserError."""
    path, encoder = Path(path), Encoder()
    try:
        steps = {name: encoder.encode(step) for name, step in pipeline.steps}
        _pipeline(steps, Decoder(encoder.arrays.__getitem__))
    except Exception as error:
        raise UserError(f"{type(pipeline[-1]).__name__} cannot be saved: {error}") from error
    manifest = {"format": FORMAT, "version": VERSION, "scikit_learn": sklearn.__version__}
    text = json.dumps(manifest | {"info": encoder.encode(info), "steps": steps}, allow_nan=False)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with zipfile.ZipFile(temporary, "w") as archive:
            archive.writestr(zipfile.ZipInfo(MANIFEST), text)
            for name, array in encoder.arrays.items():
                with archive.open(name, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def load_model(path: Path | str) -> tuple[Pipeline, dict[str, Any]]:
    """The pipeline and the ``info`` that it was saved with. A file that is not sound raises UserError."""
    with Path(path).open("rb") as file:
        manifest: dict[str, Any] = {}
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = _manifest(archive, Path(path))
                decoder = Decoder(lambda name: _read_array(archive, name))
                pipeline, info = _pipeline(manifest["steps"], decoder), dict(decoder.decode(manifest["info"]))
            # Last, when every part has passed its own check: do the parts work together?
            pipeline[1:].predict(np.zeros((1, len(pipeline[0].get_feature_names_out())), np.uint8))
        except UserError:
            raise
        except ImportError as error:
            raise UserError(f"{path} needs a package that is not installed: {error}") from error
        except Exception as error:  # a damaged file can fail anywhere in zipfile, NumPy or an estimator
            cause = (
                f"{error} is missing" if isinstance(error, KeyError) else str(error) or type(error).__name__
            )
            if (saved := manifest.get("scikit_learn", sklearn.__version__)) != sklearn.__version__:
                cause += f" (it was saved with scikit-learn {saved}, and this is {sklearn.__version__})"
            raise UserError(f"{path} is damaged, or is not an mlbench model file: {cause}") from error
    return pipeline, info


def _manifest(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("its members are compressed")
    if sum(member.file_size for member in members) > path.stat().st_size:
        raise ValueError("its members claim more bytes than it has")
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
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        pipeline = Pipeline([(name, decoder.decode(step)) for name, step in steps.items()])
    if not isinstance(pipeline[0], Preprocessor) or not hasattr(pipeline[-1], "predict"):
        raise ValueError("it does not hold a preprocessor and a classifier")
    return pipeline
