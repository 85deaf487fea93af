"""The strips that show images: the sample, and the training images behind its answer."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import SubFigure
from PIL import Image, ImageOps

from mlbench.figures.drawing.images import montage, rgb, signed
from mlbench.figures.drawing.style import text, wrap
from mlbench.figures.explain import examples
from mlbench.figures.explain.account import Account, Answer
from mlbench.figures.explain.examples import Example
from mlbench.figures.explain.mixing import parts_of
from mlbench.figures.explain.strips import (
    LINE,
    WIDTH,
    Strip,
)
from mlbench.figures.explain.subject import Subject
from mlbench.pictures.decode import open_picture
from mlbench.schema import Reference

SLOTS = 6  # images across the sheet
SIDE = 200  # pixels of a photograph
Captioned = list[tuple[np.ndarray, str]]


class Panel(NamedTuple):
    title: str
    images: Captioned

    def slots(self, across: int) -> int:
        """Its width, where ``across`` images fill the sheet. A title needs a third of the sheet."""
        return max(len(self.images), across // 3 if self.title else 1)


def heat_map(subject: Subject, values: np.ndarray) -> np.ndarray:
    """A number for each patch, as a picture."""
    assert subject.image_shape
    return signed(values[parts_of(subject)[1]].reshape(*subject.image_shape[:2], -1)[..., 0])


def account_panels(account: Account) -> list[Panel]:
    """The sample, then each reference and the voters, with real training images."""
    subject, why = account.subject, account.why
    first = sample_images(account)
    sample = first[-1][0]
    if account.parts is not None and why.rival and subject.image_shape:
        parts = signed(account.parts.reshape(*subject.image_shape[:2], -1).sum(axis=2))
        first.append((parts, f"red: for {text(why.label, 12)}\nblue: for {text(why.rival.label, 12)}"))
    if why.path and not subject.computed:
        marked, channels = sample.copy(), account.inputs.shape[1] // sample[..., 0].size
        marked.reshape(-1, 3)[[split.feature // channels for split in why.path]] = (0.9, 0.3, 0.1)
        first.append((marked, "the pixels tested"))
    found = [Panel("", first)] + [
        Panel(f"{role}: {account.describe(reference)}", reference_images(subject, reference))
        for role, reference in account.references.items()
    ]
    rows = [voter.rows[0] for voter in why.neighbors if voter.rows and voter.kind != "prototype"]
    if voters := training_images(subject, rows, classes=True):
        found.append(Panel(f"The votes: {len(voters)} of {len(why.neighbors)}", voters))
    return found


def _pixels(subject: Subject, rows: Any) -> list[np.ndarray]:
    assert subject.image_shape
    return list(rgb(rows, subject.image_shape, subject.prepare.bounds or (np.min(rows), np.max(rows))))


def _photograph(file: str) -> np.ndarray:
    return np.asarray(ImageOps.fit(open_picture(file, SIDE), (SIDE, SIDE))) / 255


def same_size(images: list[np.ndarray], side: int = 0) -> list[np.ndarray]:
    """Beside a photograph, a picture of few pixels is enlarged."""
    if not side and len({image.shape for image in images}) == 1:
        return images
    resized = (
        Image.fromarray(np.uint8(255 * each)).resize((SIDE, SIDE), Image.Resampling.NEAREST)
        for each in images
    )
    return [np.asarray(image) / 255 for image in resized]


def sample_images(answer: Answer) -> Captioned:
    subject = answer.subject
    if not subject.files:
        return [(_pixels(subject, answer.row)[0], "the sample")]
    seen = [(_pixels(subject, answer.row)[0], "as the model sees it")] if subject.image_shape else []
    return [(_photograph(subject.files[answer.index]), "the sample"), *seen]


def captioned(subject: Subject, found: list[Example], classes: bool = False) -> Captioned:
    def one(each: Example) -> tuple[np.ndarray, str]:
        if each.file:
            folder, *_, name = subject.short_name(each.file).split("/")
            return _photograph(each.file), f"{text(folder, 18)}\n{text(name, 18)}"
        label = f"\nclass {text(each.label, 12)}" if classes else ""
        return _pixels(subject, each.row)[0], f"row {each.number}{label}"

    return list(map(one, found))


def training_images(subject: Subject, rows: Any, most: int = SLOTS, classes: bool = False) -> Captioned:
    return captioned(subject, examples.training_examples(subject, rows, most), classes)


def reference_images(subject: Subject, reference: Reference) -> Captioned:
    """A reference's corners where they are pictures and not just its one row, then its training images."""
    shown, rows = [], subject.training_rows(reference.rows)
    if not subject.computed and reference.lower is not None and len(rows) != 1:
        corners = subject.prepare.to_user_units([reference.lower, reference.upper])
        names = ["its centre"] if (corners[0] == corners[1]).all() else ["lower corner", "upper corner"]
        shown = list(zip(_pixels(subject, corners), names, strict=False))
    return shown + training_images(subject, rows, SLOTS - len(shown))


def side_by_side(panels: list[Panel]) -> list[Strip]:
    """As many panels to a strip as fit. If each has just one image, those are drawn twice as large."""
    across = SLOTS // 2 if all(len(panel.images) == 1 for panel in panels) else SLOTS
    rows: list[list[Panel]] = []
    for panel in panels:
        if not rows or sum(each.slots(across) for each in (*rows[-1], panel)) > across:
            rows.append([])
        rows[-1].append(panel)
    return [_strip(row, across) for row in rows]


def _strip(panels: list[Panel], across: int) -> Strip:
    slots = [panel.slots(across) for panel in panels]
    slots[-1] += across - sum(slots)
    titles = [
        wrap(text(panel.title, 300), LINE * count // across - 3).splitlines()
        for panel, count in zip(panels, slots, strict=True)
    ]
    shown = [each for panel in panels for each in panel.images]
    above = 0.15 * max(map(len, titles)) + 0.1
    below = 0.15 * max((name.count("\n") + 1 for _, name in shown), default=0) + 0.15
    side = WIDTH / across * max((image.shape[0] / image.shape[1] for image, _ in shown), default=0)
    height = above + side + below

    def fill(part: SubFigure) -> None:
        for i, (panel, title) in enumerate(zip(panels, titles, strict=True)):
            left, top = sum(slots[:i]) / across, 1 - (above - 0.05) / height
            part.text(left + 0.1 / WIDTH, top, "\n".join(title), va="bottom")
            if panel.images:
                ax = part.add_axes((left, below / height, slots[i] / across, side / height))
                montage(ax, [same_size([image for image, _ in panel.images])], gap=0.14, framed=True)
                ax.set(xlim=(-0.5, slots[i] - 0.5), anchor="NW")
                ax.set_xticks(range(len(panel.images)), [name for _, name in panel.images])
                ax.tick_params(pad=0)

    return height, fill
