"""Labels the rows of a file with a saved model, and lets an online model learn from them."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from mlbench.cells.table import column_names
from mlbench.cells.wording import counted, listing
from mlbench.datasets.new_rows import NewRows, read_new_rows
from mlbench.models.common.wrappers import Calibrated, unwrap
from mlbench.pictures.files import is_picture
from mlbench.results.model_file.archive import load_model, save_model
from mlbench.results.model_file.output import columns_to_csv
from mlbench.schema import UserError

BLOCK_ROWS = 32_768  # prepared at a time: as one-hot columns, a whole file may not fit in memory
MANY_NEW_CLASSES = 20


def predict_file(
    model_file: Path,
    data_file: Path,
    write: Callable[[str], None],
    *,
    probabilities: bool = False,
    threshold: float | None = None,
    learn: bool = False,
    target: str | None = None,
    **reading: Any,
) -> list[str]:
    """Pass the CSV to ``write``, and return notes for the user. ``reading`` is for ``read_new_rows``.

    With ``learn``, every row is labelled before any is learned, and the model file is replaced only once
    ``write`` has returned. So after any failure the same command can be run again.
    """
    with _locked(model_file) if learn else nullcontext():
        pipeline, info = load_model(model_file)
        name = type(unwrap(pipeline[-1])).__name__
        if learn and not _learns_online(pipeline[-1]):
            raise UserError(
                f"--learn needs a model that learns online, such as artmap_prototypes, and {name} does not"
            )
        if (probabilities or threshold is not None) and not hasattr(pipeline, "predict_proba"):
            raise UserError(f"this {name} gives no probabilities; train it with calibrate=true")
        rule = None if threshold is None else (_positive_column(pipeline, info), threshold)
        rows = new_rows(data_file, pipeline, target=target or info.get("target"), **reading)
        notes = list(rows.notes)
        with _refusals(f"the model cannot take the rows of {data_file.name}"):
            blocks = (rows.X[start : start + BLOCK_ROWS] for start in range(0, len(rows.X) or 1, BLOCK_ROWS))
            parts = [_answers(pipeline, block, probabilities, rule) for block in blocks]
        answers = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if learn:
            known, y = _labels(rows, pipeline.classes_, data_file)
            with _refusals(f"the model cannot learn the rows of {data_file.name}"):
                notes.append(_learn(pipeline[-1], pipeline[:-1].transform(rows.X)[known], y))
            if isinstance(rows.X, list):
                reader = pipeline["pictures"]
                reader.training_files = [*reader.training_files, *compress(rows.X, known)]
        write(_csv(rows.others, answers))
        if learn and len(y):
            save_model(model_file, pipeline, info | {"learned_rows": info.get("learned_rows", 0) + len(y)})
    return notes


def new_rows(path: Path, pipeline: Pipeline, **reading: Any) -> NewRows:
    """A file's rows for the pipeline. For a model of pictures, ``X`` is a list of picture files."""
    classes = getattr(pipeline, "classes_", ())
    if "pictures" not in pipeline.named_steps or not (path.is_dir() or is_picture(str(path))):
        if len(getattr(pipeline[0], "training_files", ())):
            raise UserError(f"this model takes a picture or a folder of pictures, and {path} is neither")
        return read_new_rows(path, pipeline["prepare"], classes=classes, **reading)
    from mlbench.datasets.images import read_new_pictures

    files, names, folders, notes = read_new_pictures(path.absolute())
    known = {str(label).casefold(): label for label in classes} | {str(label): label for label in classes}
    labels = [name and known.get(name, known.get(name.casefold(), name)) for name in folders]
    labelled = np.array(labels, object) if any(folders) else None
    return NewRows(files, {"file": names}, "the folders", labelled, notes)  # type: ignore[arg-type]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Wait for any other run that is updating the file. If that run replaced it, lock the new file."""
    while True:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return


@contextmanager
def _refusals(problem: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"{problem}: {cause}") from None


def _learns_online(model: Any) -> bool:
    """A wrapper that merely forwards ``partial_fit`` would skip its own step, such as coding the labels."""
    return hasattr(type(model), "partial_fit") and hasattr(model, "partial_fit")


def _positive_column(pipeline: Pipeline, info: dict[str, Any]) -> int:
    classes = [str(label) for label in pipeline.classes_.tolist()]
    if len(classes) != 2:
        raise UserError(
            f"--threshold needs two classes, and the model has {len(classes):,}: {listing(classes)}"
        )
    if info.get("positive") not in classes:
        raise UserError(
            "--threshold needs a positive class, and the model file does not say which of "
            f"{listing(classes)} that is. Train the model again, or use --probabilities"
        )
    return classes.index(info["positive"])


def _answers(
    pipeline: Pipeline, X: Any, probabilities: bool, rule: tuple[int, float] | None
) -> dict[str, np.ndarray]:
    """The output's new columns. ``rule`` is the positive class's index and the probability that it needs."""
    X, model = pipeline[:-1].transform(X), pipeline[-1]
    if not (probabilities or rule):
        return {"predicted": np.ravel(model.predict(X))}
    shares = model.predict_proba(X)
    if rule:
        positive, threshold = rule
        is_positive = shares[:, positive].astype(float) >= threshold
        labels = model.classes_[np.where(is_positive, positive, 1 - positive)]
    elif isinstance(model, Calibrated) and not model.own_labels:  # its predict would compute them again
        labels = model.classes_[shares.argmax(axis=1)]
    else:
        labels = np.ravel(model.predict(X))
    classes = model.classes_.tolist() if probabilities else []
    return {"predicted": labels} | {f"p_{label}": shares[:, i] for i, label in enumerate(classes)}


def _csv(others: dict[str, Any], answers: dict[str, np.ndarray]) -> str:
    """The answers keep their names. A column that an earlier ``predict`` left in the data is numbered."""
    names = column_names([*answers, *others], len(answers) + len(others))
    return columns_to_csv([*names[len(answers) :], *answers], [*others.values(), *answers.values()])


def _labels(rows: NewRows, classes: np.ndarray, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a label, and those labels."""
    if rows.labels is None and isinstance(rows.X, list):
        raise UserError(f"--learn needs the pictures in a folder for each class, inside {path}")
    if rows.labels is None:
        raise UserError(f"--learn finds no column of labels in {path.name}; name it with --target")
    codes, distinct = pd.factorize(rows.labels)
    known, place, old = codes >= 0, f"{rows.target} of {path.name}", classes.tolist()
    new = [label for label in distinct if label not in old]
    if len(new) > max(MANY_NEW_CLASSES, known.sum() / 2):  # such as IDs
        raise UserError(f"{place} holds {len(new):,} values that are no class: {listing(new, 3)}")
    if odd := [label for label in new if isinstance(label, str) != isinstance(old[0], str)]:
        raise UserError(f"{odd[0]!r} in {place} is not a label like the model's: {listing(old, 5)}")
    return known, np.array(distinct.tolist())[codes[known]]


def _learn(model: Any, X: Any, y: np.ndarray) -> str:
    if not len(y):
        return "No row has a label, so the model is unchanged"
    new = sorted(set(np.unique(y).tolist()) - set(model.classes_.tolist()))
    if new and type(unwrap(model)).__module__.startswith("sklearn."):  # some would skip those rows silently
        raise ValueError(f"scikit-learn's models cannot add classes, and these are new: {listing(new, 5)}")
    model.partial_fit(X, y)
    return f"Learned from {counted(len(y), 'row')}" + (f". New classes: {listing(new, 5)}" if new else "")
