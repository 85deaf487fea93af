"""``dataset=images``: a folder of pictures for each class, with optional train/ and test/ above them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlbench.cells.wording import counted, listing
from mlbench.datasets.near_copies import picture_groups
from mlbench.datasets.splits import source
from mlbench.pictures.decode import thumbnails
from mlbench.pictures.files import (
    entries,
    existing_folder,
    file_digest,
    files_under,
    is_picture,
    pictures_under,
)
from mlbench.schema import Dataset, UserError

SHAPE = (32, 32, 3)
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
}

Labelled = list[tuple[str, str]]  # each picture's path and class


@dataclass(frozen=True)
class PictureSet(Dataset):
    """A row's id is its place in ``files`` and in ``digests``, from the end if it is negative."""

    files: tuple[str, ...] = ()
    digests: tuple[bytes, ...] = ()

    def paths(self, ids: np.ndarray) -> list[str]:
        return [self.files[id] for id in ids.tolist()]


def read_images(path: str, image_shape: Sequence[int] | None = None) -> PictureSet:
    """The rows are small copies of the pictures. An encoder goes back to the files."""
    folder, shape = existing_folder(path), tuple(image_shape or SHAPE)
    train, test, notes = _layout(folder.absolute())
    train, test = _interleaved(train), _interleaved(test)
    files, y = [file for file, _ in train + test], np.array([label for _, label in train + test])
    digests = [file_digest(file) for file in files]
    X, signatures = thumbnails(files, digests, shape)
    groups = picture_groups(signatures, y)

    tested = np.arange(len(train), len(files))
    trained = np.flatnonzero(~np.isin(groups[: len(train)], groups[tested]))
    counts = Counter(y[trained].tolist())
    if len(counts) < 2:
        raise UserError(
            f"{folder} has fewer than two classes to train on, once copies of test pictures are left out"
        )
    copies = len(trained) - len(np.unique(groups[trained]))
    sizes = listing((f"{label} ({count:,})" for label, count in sorted(counts.items())), 6)
    notes[:0] = [
        f"Read {folder.resolve().name}: {counted(len(files), 'picture')}",
        f"{len(counts):,} classes: {sizes}",
    ]
    if copies:
        notes.append(f"Copies of another picture, kept on its side of a split: {copies:,}")
    if len(trained) < len(train):
        notes.append(f"Left out of training, as copies of a test picture: {len(train) - len(trained):,}")
    data = source(
        X[trained],
        y[trained],
        X[tested],
        y[tested],
        bounds=(0, 255),
        image_shape=shape,
        groups_train=groups[trained] if copies else None,
        test_groups=groups[tested] if copies else None,
        notes=tuple(notes),
        facts={"target": "the picture's folder"},
    )
    order = [*trained.tolist(), *tested[::-1].tolist()]
    return PictureSet(
        **vars(data), files=tuple(files[i] for i in order), digests=tuple(digests[i] for i in order)
    )


def _layout(folder: Path) -> tuple[Labelled, Labelled, list[str]]:
    """The training and the test pictures, and notes on what is left out."""
    inner = [entry for entry in entries(folder) if entry.is_dir()]
    parts = {PARTS[entry.name.lower()]: entry.path for entry in inner if entry.name.lower() in PARTS}
    notes = []
    # A class may be called train too: it has pictures of its own, or other classes and no test beside it.
    is_split = "train" in parts and (len(parts) > 1 or len(inner) == 1) and _has_folders(parts["train"])
    if is_split:
        found = {part: _by_class(place) for part, place in parts.items()}
        train, test, validation = (found.get(part, []) for part in ("train", "test", "validation"))
        if validation:
            notes.append(
                f"The validation folder's pictures {'train too' if test else 'are the test pictures'}"
            )
        names = {label.casefold(): label for _, label in train}
        test, validation = (
            [
                (file, label if label in names.values() else names.get(label.casefold(), label))
                for file, label in part
            ]
            for part in (test, validation)
        )
        train, test = (train + validation, test) if test else (train, validation)
    elif len(inner) == 1 and not inner[0].is_symlink() and _has_folders(inner[0].path):
        return _layout(Path(inner[0].path))  # as an archive unpacks
    else:
        train, test = _by_class(folder), []
    if len(classes := {label for _, label in train}) < 2:
        raise UserError(
            f"{folder} needs a folder of pictures for each of two classes or more, and has "
            f"{listing(classes) or 'none'}. {' '.join(_left_out(folder, train + test))}".strip()
        )
    return train, test, notes + _left_out(folder, train + test)


def _has_folders(folder: str) -> bool:
    return any(entry.is_dir() for entry in entries(folder))


def _by_class(folder: str | Path) -> Labelled:
    return [
        (file, unicodedata.normalize("NFC", entry.name))
        for entry in entries(folder)
        if entry.is_dir()
        for file in pictures_under(entry.path)
    ]


def _left_out(folder: Path, used: Labelled) -> list[str]:
    others = set(files_under(folder)).difference(file for file, _ in used)
    endings = Counter(Path(file).suffix.lower() or "no ending" for file in others if not is_picture(file))
    loose = sorted(os.path.relpath(file, folder) for file in others if is_picture(file))
    lists = {
        "Left out, as no picture that can be read": [
            f"{ending} ({n:,})" for ending, n in sorted(endings.items())
        ],
        "Left out, as in no class's folder": loose,
    }
    return [f"{what}: {listing(items, 5)}" for what, items in lists.items() if items]


def _interleaved(pictures: Labelled) -> Labelled:
    """In a fixed, mixed order, of which any first part has each class's share."""
    sizes, ranks = Counter(label for _, label in pictures), Counter[str]()
    places = []
    for (_, label), jitter in zip(pictures, np.random.default_rng(0).random(len(pictures)), strict=True):
        places.append((ranks[label] + jitter) / sizes[label])
        ranks[label] += 1
    return [pictures[i] for i in np.argsort(places)]


def read_new_pictures(path: Path) -> tuple[list[str], list[str], list[str | None], list[str]]:
    """The pictures at or under ``path``: their paths, their names from there on, their classes, and notes.

    A picture's class is the folder just below ``path`` that it is in, if any.
    """
    if path.is_file():
        return [str(path)], [path.name], [None], []
    if not (files := pictures_under(existing_folder(path))):
        raise UserError(f"there are no pictures in {path}. {' '.join(_left_out(path, []))}".strip())
    names = [os.path.relpath(file, path) for file in files]
    parts = [unicodedata.normalize("NFC", name).partition(os.sep) for name in names]
    labels = [folder if rest else None for folder, _, rest in parts]
    return files, names, labels, _left_out(path, [(file, "") for file in files])
