"""A figure's name in, a file's bytes out."""

import io
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from PIL import Image

from mlbench.figures.source import Source
from mlbench.figures.style import RC

UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(name: str, source: Source, kind: str) -> bytes:
    """The figure ``name`` of the catalogue, as png, svg, pdf or, if it is animated, gif."""
    module = import_module(f"mlbench.figures.{name}")
    return film(lambda: module.animate(source)) if kind == "gif" else still(lambda: module.draw(source), kind)


def still(draw: Callable[[], Figure], kind: str) -> bytes:
    """What ``draw`` makes in the house style, whatever the user's own matplotlib settings."""
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", RC]):
        figure = draw()
        figure.savefig(buffer, format=kind, dpi=figure.dpi, metadata=UNDATED.get(kind))
    return buffer.getvalue()


def film(animate: Callable[[], Iterable[tuple[Figure, int]]]) -> bytes:
    """A looping GIF of frames and their milliseconds."""
    frames: list[Image.Image] = []
    durations = []
    with matplotlib.style.context(["default", RC]):
        for figure, duration in animate():
            canvas: Any = figure.canvas
            pixels, size = canvas.print_to_buffer()
            image = Image.frombytes("RGBA", size, pixels).convert("RGB")
            frames.append(image.quantize(64, Image.Quantize.MAXCOVERAGE))
            durations.append(duration)
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return buffer.getvalue()
