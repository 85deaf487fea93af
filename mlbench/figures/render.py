"""A figure's name in, a file's bytes out."""

import io
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageColor
from scipy.spatial import KDTree

from mlbench.figures.drawing import fonts
from mlbench.figures.drawing.style import RC
from mlbench.figures.source import Source
from mlbench.report.palette import PALETTE

UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(name: str, source: Source, kind: str) -> bytes:
    """The figure ``name`` of the catalogue, as png, svg, pdf or, if it is animated, gif."""
    module = import_module(f"mlbench.figures.plots.{name}")
    if kind == "gif":
        return styled(lambda: _gif(module.animate(source)))
    return still(lambda: module.draw(source), kind)


@contextmanager
def house_style(families: Sequence[str] = ()) -> Iterator[list[warnings.WarningMessage]]:
    """Our settings, whatever the user's own, with ``families`` as fallback fonts. Collects the warnings."""
    # Type 3 is the embedding that PDF readers accept for every kind of font file.
    fallback = {"font.family": ["DejaVu Sans", *families], "pdf.fonttype": 3} if families else {}
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # a fallback may have no bold
    with matplotlib.style.context(["default", RC, fallback]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", fonts.MISSING.pattern)
        yield caught


def styled(make: Callable[[], bytes]) -> bytes:
    """Call ``make`` in the house style, and again if its text needs other fonts that are installed."""
    with house_style() as caught:
        result = make()
    if families := fonts.families_for(fonts.lacking(str(each.message) for each in caught)):
        with house_style(families) as caught:
            result = make()
    said = list(dict.fromkeys(str(each.message) for each in caught))
    lacking = fonts.lacking(said)
    for words in [w for w in said if not fonts.MISSING.match(w)] + [fonts.advice(lacking)] * bool(lacking):
        logging.getLogger(__name__).warning(words)
    return result


def still(draw: Callable[[], Figure], kind: str) -> bytes:
    """What ``draw`` makes, as png, svg or pdf."""

    def make() -> bytes:
        figure, buffer = draw(), io.BytesIO()
        figure.savefig(buffer, format=kind, dpi=figure.dpi, metadata=UNDATED.get(kind))
        return buffer.getvalue()

    return styled(make)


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


def _gif(shown: Iterable[tuple[Figure, int]]) -> bytes:
    """A looping GIF of frames and their milliseconds."""
    frames: list[Image.Image] = []
    durations = []
    for figure, duration in shown:
        canvas: Any = figure.canvas
        pixels, size = canvas.print_to_buffer()
        frames.append(few_colours(Image.frombytes("RGBA", size, pixels).convert("RGB"), 96))
        durations.append(duration)
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return buffer.getvalue()
