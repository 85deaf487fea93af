"""A figure's name in, a file's bytes out."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageColor
from scipy.spatial import KDTree

from mlbench.figures.drawing.style import RC
from mlbench.figures.source import Source
from mlbench.report.palette import PALETTE

UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(name: str, source: Source, kind: str) -> bytes:
    """The figure ``name`` of the catalogue, as png, svg, pdf or, if it is animated, gif."""
    module = import_module(f"mlbench.figures.plots.{name}")
    return film(lambda: module.animate(source)) if kind == "gif" else still(lambda: module.draw(source), kind)


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings, whatever the user's own. Warnings are a line each, and missing characters share one."""
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings(record=True) as caught:
        yield
    for words in dict.fromkeys(
        re.sub(r"Glyph .* missing", "Characters are missing", str(w.message)) for w in caught
    ):
        logging.getLogger(__name__).warning(words)


def still(draw: Callable[[], Figure], kind: str) -> bytes:
    """What ``draw`` makes, as png, svg or pdf."""
    buffer = io.BytesIO()
    with house_style():
        figure = draw()
        figure.savefig(buffer, format=kind, dpi=figure.dpi, metadata=UNDATED.get(kind))
    return buffer.getvalue()


def few_colours(image: Image.Image, count: int) -> Image.Image:
    """An RGB image in ``count`` colours. The commonest and the classes' stay exact, unlike Pillow's."""
    packed, places, areas = np.unique(
        np.asarray(image) @ [65536, 256, 1], return_inverse=True, return_counts=True
    )
    shades = packed[:, None] >> [16, 8, 0] & 255
    exact = np.vstack([shades[np.argsort(-areas)[: count // 3]], [ImageColor.getrgb(c) for c in PALETTE]])
    spread = Image.fromarray(shades[None].astype(np.uint8)).quantize(
        count - len(exact), Image.Quantize.MAXCOVERAGE
    )
    palette = np.vstack([exact, np.reshape(spread.getpalette() or (), (-1, 3))])
    result = Image.fromarray(KDTree(palette).query(shades)[1].astype(np.uint8)[places])
    result.putpalette(palette.astype(np.uint8).tobytes())
    return result


def film(animate: Callable[[], Iterable[tuple[Figure, int]]]) -> bytes:
    """A looping GIF of frames and their milliseconds."""
    frames: list[Image.Image] = []
    durations = []
    with house_style():
        for figure, duration in animate():
            canvas: Any = figure.canvas
            pixels, size = canvas.print_to_buffer()
            image = Image.frombytes("RGBA", size, pixels).convert("RGB")
            frames.append(few_colours(image, 96))
            durations.append(duration)
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return buffer.getvalue()
