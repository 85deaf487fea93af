"""Picture files -> upright RGB pictures, and small cached copies of them."""

import math
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from joblib import cpu_count
from PIL import ExifTags, Image, UnidentifiedImageError

from mlbench.cache import Cache
from mlbench.schema import UserError

T = TypeVar("T")

FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")  # Pillow's others may start a program
MAX_PIXELS = 90_000_000
MAX_THUMBNAIL_BYTES = 8 * 2**30
BATCH = 512
SIGNATURE_SIDE = 16
# What undoes each EXIF orientation. ImageOps.exif_transpose also rewrites the tags, and fails on odd ones.
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
VERSION = 1  # of the pixels that this file gives; the caches are keyed by it


def open_picture(path: str, side: int | None = None) -> Image.Image:
    """Transparent parts are white. A large JPEG is decoded at a smaller scale that keeps ``side`` pixels."""
    try:
        with Image.open(path, formats=FORMATS) as picture:
            if side:
                picture.draft("RGB", (side, side))
            if math.prod(picture.size) > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture.load()
            turn = UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
            return _in_rgb(picture if turn is None else picture.transpose(turn))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UserError(
            f"{path} would decode to over {MAX_PIXELS:,} pixels, and is refused as a decompression bomb"
        ) from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is damaged, or is not a picture: mend it or take it out") from None
    except MemoryError:
        raise
    except Exception as error:  # each decoder has errors of its own
        raise UserError(f"{path} is damaged ({error}): mend it or take it out") from None


def _in_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode == "F" or picture.mode.startswith("I"):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(picture, np.float32))
        top = 65535 if picture.mode != "F" else 1 if values.max() <= 1 else max(255, values.max())
        picture = Image.fromarray((values * (255 / top)).round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")


def decode_each(work: Callable[[str], T], paths: Sequence[str], threads: int) -> list[T]:
    """Pillow releases the GIL, and each thread holds one picture at a time."""
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, paths))


def thumbnails(
    paths: Sequence[str], digests: Sequence[bytes], shape: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """A row of bytes for each picture, resized to ``shape``; and its signature, a 16 × 16 copy in colour."""
    height, width, channels = (*shape, 1)[:3]
    if channels not in (1, 3):
        raise UserError(f"dataset.image_shape must have 1 or 3 channels, not {channels}")
    size = height * width * channels
    if size * len(paths) > MAX_THUMBNAIL_BYTES:
        raise UserError(
            f"{len(paths):,} pictures of shape {list(shape)} would take over 8 GiB: use a smaller one"
        )

    def shrunk(path: str) -> bytes:
        picture = open_picture(path, 2 * max(height, width, SIGNATURE_SIDE))
        small = picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3)
        signature = picture.resize((SIGNATURE_SIDE, SIGNATURE_SIDE), Image.Resampling.BOX)
        return (small if channels == 3 else small.convert("L")).tobytes() + signature.tobytes()

    cache = Cache("thumbnails", (VERSION, height, width, channels))
    if cache.missing(digests):
        with cache.filling():
            missing = cache.missing(digests)
            needed = list(
                {key: path for key, path in zip(digests, paths, strict=True) if key in missing}.items()
            )
            for first in range(0, len(needed), BATCH):
                keys, files = zip(*needed[first : first + BATCH], strict=True)
                cache.put(zip(keys, decode_each(shrunk, files, cpu_count()), [0.0] * len(keys), strict=True))
    rows, _ = cache.rows(digests, np.uint8)
    return np.ascontiguousarray(rows[:, :size]), rows[:, size:]
