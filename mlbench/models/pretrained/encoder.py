"""Runs an encoder, through transformers. This is the only file of the package that imports torch."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from mlbench.models.neural.training import has_native_bfloat16, required_device, running_on
from mlbench.models.pretrained import hub
from mlbench.pictures.decode import decode_each, open_picture
from mlbench.schema import UserError

MAX_TOKENS = 512
MAX_ASPECT_RATIO = 8
SAFE: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


class Encoder:
    """A loaded network with its preprocessor or tokenizer. ``pictures`` and ``texts`` encode one batch."""

    def __init__(self, folder: Path, size: int | None, precision: str, device: str) -> None:
        self.device = required_device(device)
        bfloat16 = precision == "bfloat16" or (precision == "auto" and has_native_bfloat16(self.device))
        self.dtype = torch.bfloat16 if bfloat16 else torch.float32
        self.resizing: dict[str, Any] = {}
        self.first_token = hub.pools_first_token(folder)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, dtype=self.dtype, **SAFE
            )
            if hub.takes_pictures(folder):
                model = getattr(model, "vision_model", model)
                self.processor = transformers.AutoImageProcessor.from_pretrained(folder, **SAFE)
                self._set_size(size)
            else:
                self.processor = transformers.AutoTokenizer.from_pretrained(folder, **SAFE)
        except (OSError, ValueError, KeyError, RuntimeError, ImportError) as error:
            cause = " ".join(str(error).split())[:300]
            raise UserError(
                f"the encoder in {folder} cannot be loaded (its own code is never run): {cause}"
            ) from error
        self.model = model.to(self.device).eval()
        self.has_class_token = any(
            "cls_token" in n or "class_embedding" in n for n, _ in model.named_parameters()
        )

    def _set_size(self, size: int | None) -> None:
        """``side`` is the most pixels that the processor keeps of a picture's shorter edge."""
        self.side = size or max(value for value in dict(self.processor.size).values() if value)
        if size:
            square = {"height": size, "width": size}
            keeps_shape = dict(self.processor.size).get("shortest_edge")
            self.resizing = {"size": {"shortest_edge": size} if keeps_shape else square}
            if getattr(self.processor, "do_center_crop", False):
                self.resizing["crop_size"] = square

    def pictures(self, items: Sequence[Any], threads: int) -> np.ndarray:
        """``items`` are paths, or arrays of bytes of shape (height, width) or (height, width, 3)."""

        def prepared(item: Any) -> np.ndarray:
            picture = (
                open_picture(item, self.side)
                if isinstance(item, str)
                else Image.fromarray(item).convert("RGB")
            )
            return np.asarray(self.processor(_crop_strip(picture), **self.resizing)["pixel_values"][0])

        pixels = torch.from_numpy(np.stack(decode_each(prepared, items, threads))).to(self.device, self.dtype)
        with running_on(self.device, threads), torch.inference_mode():
            states = self.model(pixel_values=pixels).last_hidden_state.float()
        if states.ndim == 4:  # (pictures, channels, height, width), from a convolutional network
            return _normalised(states.mean((2, 3)))
        return _normalised(
            states[:, 0] if self.has_class_token else states.mean(1)
        )  # (pictures, tokens, width)

    def texts(self, items: Sequence[str], threads: int) -> np.ndarray:
        most = min(MAX_TOKENS, self.processor.model_max_length)
        tokens = self.processor(
            list(items), padding=True, truncation=True, max_length=most, return_tensors="pt"
        )
        with running_on(self.device, threads), torch.inference_mode():
            states = self.model(**tokens.to(self.device)).last_hidden_state.float()  # (texts, tokens, width)
        return _normalised(
            states[:, 0] if self.first_token else (states * tokens["attention_mask"][..., None]).sum(1)
        )


def _crop_strip(picture: Image.Image) -> Image.Image:
    """Scaling a thin strip by its shorter edge could fill memory, and only its middle would be kept."""
    width, height = (min(side, MAX_ASPECT_RATIO * min(picture.size)) for side in picture.size)
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    return picture.crop((left, top, left + width, top + height))


def _normalised(vectors: torch.Tensor) -> np.ndarray:
    return torch.nn.functional.normalize(vectors, dim=1).cpu().numpy()


load = lru_cache(maxsize=1)(Encoder)
