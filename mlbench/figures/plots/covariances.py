"""Each class's covariance matrix, laid out so that the images' rows and columns survive."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from mlbench.figures.drawing.images import image_shape, signed
from mlbench.figures.drawing.style import INK, RULE, Classes, canvas, chip, panels, shape, text
from mlbench.figures.source import Source, on_own_columns
from mlbench.schema import Unsupported

MOST_PIXELS = 1600


def draw(source: Source) -> Figure:
    name, data = source.data("mnist")
    height, width, *_ = image_shape(data)
    if height * width > MOST_PIXELS:
        raise Unsupported(f"it shows images of up to {MOST_PIXELS:,} pixels, not {height}×{width}")
    classes = Classes(data).few()
    on_own_columns(case := source.case("mnist", "bayes"))
    model = source.fitted(case).model
    caption = (
        f"Each panel is a {height}×{width} grid of {height}×{width} maps. The map at a pixel's place "
        "shows how every pixel varies with that one. Each class has its own colour scale."
    )
    rows, columns = shape(len(model.classes_) + 1, 4)
    figure = canvas(2.9 * columns, 3.1 * rows * height / width, f"Bayes covariance maps of {name}", caption)
    figure.set_dpi(290)  # a dot for each covariance of a 28×28 image
    *axes, last = panels(figure, len(model.classes_) + 1, 4, xticks=[], yticks=[])
    maps = [pixel_maps(covariance, height, width) for covariance in model.covariances_]
    for ax, label, grid in zip(axes, model.classes_, maps, strict=True):
        ax.imshow(np.uint8(255 * signed(grid.transpose(0, 2, 1, 3).reshape(height**2, width**2))))
        ax.set_title(text(label), pad=7, **chip(classes.colour(label)))
        ax.spines[:].set(visible=True, color=RULE)

    row, column = np.unravel_index(np.einsum("ijij->ij", maps[0]).argmax(), (height, width))
    axes[0].plot((column + 0.5) * width, (row + 0.5) * height, "s", color=INK, fillstyle="none", markersize=8)
    last.imshow(signed(maps[0][row, column]))
    last.plot(column, row, "+", color="white", markersize=7)
    last.set_title("The boxed map, enlarged; + is its pixel", fontsize=9)
    last.spines[:].set(visible=True, color=INK)
    bar = figure.colorbar(
        ScalarMappable(cmap="RdBu_r"), cax=last.inset_axes((0, -0.06, 1, 0.035)), orientation="horizontal"
    )
    bar.set_ticks([0.12, 0.5, 0.88], labels=["negative", "0", "positive"])
    return figure


def pixel_maps(covariance: np.ndarray, height: int, width: int) -> np.ndarray:
    """``maps[i, j]`` is the image of every pixel's covariance with pixel (i, j). Channels are averaged."""
    channels = len(covariance) // (height * width)
    return covariance.reshape(height, width, channels, height, width, channels).mean(axis=(2, 5))
