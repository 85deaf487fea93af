"""Finds an encoder's files, in a folder or by its Hugging Face name. Only data files are ever fetched."""

import json
import math
from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError, safe_open
from xxhash import xxh3_128

from mlbench.schema import UserError

FILES = ["*.json", "model*.safetensors", "*.txt", "*.model"]


@cache
def locate(name: str, revision: str | None) -> tuple[Path, str]:
    """The folder and its exact revision: the commit, or for a folder of the user's a digest of its files."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        _check(name, folder)
        digest = xxh3_128()
        for file in sorted({file for pattern in FILES for file in folder.glob(pattern)}):
            digest.update(file.read_bytes())
        if revision not in (None, found := digest.hexdigest()):
            raise UserError(f"the encoder in {folder} has changed: its revision is {found}, not {revision}")
        return folder, found
    folder = _snapshot(name, revision)
    _check(name, folder)
    return folder, folder.name


def _snapshot(name: str, revision: str | None) -> Path:
    """A copy that is already here is used as it is, so that all the cases of a sweep get one revision."""
    for local_files_only in (True, False):
        try:
            folder = Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=FILES, local_files_only=local_files_only
                )
            )
            if not local_files_only or _is_complete(folder):
                return folder
        except HFValidationError:
            raise UserError(f"features.name={name} is neither a folder nor a name on Hugging Face") from None
        except Exception as error:  # the hub's own, its HTTP client's, or the disk's
            cause = type(error).__name__
    raise UserError(
        f"the encoder {name} is not on this machine, and cannot be downloaded ({cause}). Put its "
        "config.json, model.safetensors and preprocessor or tokenizer files, from "
        f"https://huggingface.co/{name}, in a folder, and set features.name=FOLDER"
    )


def _is_complete(folder: Path) -> bool:
    inputs = ("preprocessor_config.json", "tokenizer.json", "vocab.txt")
    return (
        bool(weight_files(folder))
        and (folder / "config.json").exists()
        and any((folder / n).exists() for n in inputs)
    )


def _check(name: str, folder: Path) -> None:
    if not weight_files(folder):
        raise UserError(f"{name} has no model.safetensors, and weights in other formats could run code")
    if not _is_complete(folder):
        raise UserError(f"{name} needs a config.json, and a preprocessor_config.json or a tokenizer's files")


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors"))


def takes_pictures(folder: Path) -> bool:
    return (folder / "preprocessor_config.json").exists()


def pools_first_token(folder: Path) -> bool:
    """Whether a sentence-transformers model asks for its first token, not the mean over its tokens."""
    file = folder / "1_Pooling" / "config.json"
    return file.exists() and bool(json.loads(file.read_bytes()).get("pooling_mode_cls_token"))


def size_of(folder: Path) -> tuple[int, int]:
    """The number of parameters, and the bytes of the weight files."""
    count = 0
    for file in weight_files(folder):
        try:
            with safe_open(file, "numpy") as weights:
                count += sum(math.prod(weights.get_slice(key).get_shape()) for key in weights.keys())  # noqa: SIM118
        except SafetensorError as error:
            raise UserError(f"{file} is damaged: {error}") from None
    return count, sum(file.stat().st_size for file in weight_files(folder))
