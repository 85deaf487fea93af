"""What is explained: a fitted pipeline and the rows that it is asked about, from a case or from files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from mlbench.cells.wording import counted, listing
from mlbench.datasets.identity import data_hash
from mlbench.datasets.load import read, split, whole
from mlbench.datasets.splits import take
from mlbench.figures.source import Source, case_data
from mlbench.models.common.wrappers import unwrap
from mlbench.results.model_file import load_model
from mlbench.results.model_file.predict import new_rows
from mlbench.results.store import Store
from mlbench.runner.trial import transform
from mlbench.schema import Component, Dataset, Unsupported, UserError

# A model file names its training data's reader. Only these are called: they read local files and no more.
READERS = {
    f"mlbench.datasets.{name}"
    for name in ("user.read_dataset", "builtin.iris", "builtin.mnist", "builtin.circle_in_square")
}


@dataclass(frozen=True)
class Subject:
    """``X`` are the rows, and ``y`` their true classes, None where unknown. ``origin`` names their source.

    ``training`` holds the rows that the model learned, if they are at hand. A case has a ``split``, such as
    ``test``, and for a file ``source_rows``. A file has ``others``, the columns that the model does not use.
    ``files`` are the rows' picture files, if they have any.
    """

    name: str
    pipeline: Pipeline
    X: Any
    y: np.ndarray
    origin: str
    metric: str
    positive: str | None
    training: Dataset | None
    image_shape: tuple[int, ...] | None
    split: str | None = None
    source_rows: np.ndarray | None = None
    mistakes: np.ndarray | None = None
    others: dict[str, list[Any]] | None = None
    files: list[str] | None = None
    is_training_file: bool = False
    notes: tuple[str, ...] = ()

    @property
    def model(self) -> Any:
        return unwrap(self.pipeline[-1])

    @property
    def prepare(self) -> Any:
        return self.pipeline["prepare"]

    @property
    def computed(self) -> bool:
        """Whether the model works on computed features, which are neither the user's columns nor pixels."""
        return "features" in self.pipeline.named_steps or self.encodes_pictures

    @property
    def encodes_pictures(self) -> bool:
        return getattr(self.pipeline[0], "encoder", None) is not None

    @property
    def training_files(self) -> Sequence[str]:
        return getattr(self.pipeline[0], "training_files", ())

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(pd.notna(self.y))

    def rows(self, positions: Any) -> Any:
        """Those of ``X``. Picture files are read only now."""
        if isinstance(self.X, list):
            return self.pipeline["pictures"].transform([self.X[i] for i in positions])
        return take(self.X, np.asarray(positions))

    def inputs(self, rows: Any) -> Any:
        """Rows as the model receives them."""
        try:
            return transform(self.pipeline, rows)
        except (ValueError, IndexError) as error:
            raise UserError(f"the model cannot take the rows of {self.origin}: {error}") from None

    def title(self, index: int) -> str:
        title = f"{f'{self.split.capitalize()} sample' if self.split else 'Row'} {index} of {self.origin}"
        if self.files:
            return f"{title} ({self.short_name(self.files[index])})"
        row = -1 if self.source_rows is None else int(self.source_rows[index])
        return title + f" (its row {row})" * (row >= 0)

    def short_name(self, file: str) -> str:
        """A picture's path from its class's folder on, or else from its own folder."""
        *folders, name = Path(file).absolute().parts
        classes = set(map(str, getattr(self.pipeline, "classes_", ())))
        start = max((i for i, folder in enumerate(folders) if folder in classes), default=-1)
        return "/".join([*folders[start:], name])

    def verdict(self, index: int, label: Any) -> str:
        said, truth = f"{self.name} says {label}", self.y[index]
        if truth is None:
            return said
        return f"{said}, which is right" if label == truth else f"{said}, but it is {truth}"

    def training_rows(self, rows: Any) -> list[int]:
        """Those of ``rows``, counted as the model saw them, that are at hand."""
        if self.training:
            return [row for row in rows if row < len(self.training.y_train)]
        files = self.training_files
        return [row for row in rows if row < len(files) and Path(files[row]).is_file()]

    def training_sample(self, most: int) -> tuple[list[int], Any]:
        """Up to ``most`` evenly spaced training rows that are at hand, and their values, or None."""
        count = len(self.training.y_train if self.training else self.training_files)
        if not (rows := self.training_rows(range(0, count, -(-count // most) or 1))):
            return [], None
        if self.training:
            return rows, take(self.training.X_train, np.array(rows))
        return rows, self.pipeline["pictures"].transform([self.training_files[row] for row in rows])

    def find(self, value: str) -> int:
        """The row with this ID. A column without repeats is searched before the others."""
        unused = {name: pd.Series(cells, dtype=object) for name, cells in (self.others or {}).items()}
        used = dict(self.X.items()) if hasattr(self.X, "columns") else {}
        keys = {name: cells for name, cells in unused.items() if not cells.dropna().duplicated().any()}
        for columns in (keys, unused, {name: cells for name, cells in used.items() if cells.is_unique}):
            found = {name: np.flatnonzero(_equal(cells, value)).tolist() for name, cells in columns.items()}
            if len(rows := sorted({row for each in found.values() for row in each})) == 1:
                return rows[0]
            if rows:
                where = listing([name for name in found if found[name]])
                raise UserError(
                    f"{len(rows):,} rows have {value!r} in {where}; choose with --index: {listing(rows, 8)}"
                )
        searched = f"its columns of IDs ({listing(list(unused))})" if unused else "a column of IDs"
        raise UserError(f"{self.origin} has no {value!r} in {searched}; --index takes a row's position")


def _equal(cells: pd.Series, value: str) -> Any:
    text = cells.astype(str).str.strip()
    return (text == value.strip()) | (text == f"{value.strip()}.0")


def check_index(index: int, count: int, noun: str) -> None:
    if not 0 <= index < count:
        raise UserError(f"--index must be from 0 to {count - 1}, for {counted(count, noun)}, not {index}")


def from_case(source: Source, index: int | None = None) -> Subject:
    """The test rows of the case that the overrides name. ``index`` is checked before any training."""
    if source.experiment:
        raise UserError("explain takes one case, but experiment=... names several")
    case = source.case("mnist", "artmap", any_model=True)
    if case.protocol.name != "batch":  # the others give the model its rows in an order of their own
        raise Unsupported(
            f"overrides take protocol=batch, not {case.protocol.name}; for the model that such a run "
            "saves, use --model and --rows"
        )
    if index is not None:
        check_index(index, len(source.data("mnist")[1].y_test), f"{case.evaluate} sample")
    pipeline, data, record = source.fitted(case)
    said = Store(source.results_dir).predictions(record.id)
    return Subject(
        case.model.name,
        pipeline,
        data.X_test,
        data.y_test,
        case_data(case),
        metric=case.metric,
        positive=record.positive,
        training=data,
        image_shape=data.image_shape,
        split=case.evaluate,
        source_rows=data.test_ids if case.dataset.params.get("path") else None,
        files=data.paths(data.test_ids) if hasattr(data, "paths") else None,
        mistakes=np.flatnonzero(said.truth != said.predicted) if said else None,
    )


def from_files(model_file: Path, rows_file: Path | None, **reading: Any) -> Subject:
    """A saved model and the rows of a file. ``reading`` is for ``new_rows``."""
    pipeline, info = load_model(model_file)
    case = info["case"] if isinstance(info.get("case"), dict) else {}
    training = _training_data(case, info.get("data_hash"))
    settings = case.get("dataset", {}).get("params", {})
    shape = training.image_shape if training else settings.get("image_shape")
    if reader := pipeline.named_steps.get("pictures"):
        shape = None if reader.encoder else reader.image_shape
    X, y, others, notes = None, np.empty(0, object), {}, []
    if rows_file:
        rows = new_rows(rows_file, pipeline, target=info.get("target"), **reading)
        X, y, notes = rows.X, np.full(len(rows.X), None) if rows.labels is None else rows.labels, rows.notes
        others = {name: cells for name, cells in rows.others.items() if name != rows.target}
    if isinstance(X, list):
        others["name"] = [Path(file).name for file in X]
        y = np.where(np.isin(y, pipeline.classes_.astype(object)), y, None)  # a folder need not be a class
    learned_from = Path(str(settings.get("path"))).expanduser().resolve()
    return Subject(
        str(info.get("model") or type(unwrap(pipeline[-1])).__name__),
        pipeline,
        X,
        y,
        rows_file.resolve().name if rows_file else "",
        metric=info.get("metric") or "accuracy",
        positive=info.get("positive"),
        training=training,
        image_shape=tuple(shape) if shape else None,
        others=others,
        files=X if isinstance(X, list) else None,
        is_training_file=rows_file is not None and rows_file.resolve() == learned_from,
        notes=tuple(notes),
    )


def _training_data(case: dict[str, Any], fingerprint: str | None) -> Dataset | None:
    """A saved model's training rows, if it learned them in one batch and they are still as they were."""
    try:
        spec = Component(*(case["dataset"][key] for key in ("name", "target", "params")))
        if not fingerprint or spec.target not in READERS or case["protocol"]["name"] != "batch":
            return None
        source = read(spec, case["seed"])
        if data_hash(data := whole(source)) != fingerprint:
            data = split(source, spec, seed=case["seed"], fold=case["fold"], evaluate=case["evaluate"])
    except (UserError, OSError, LookupError, TypeError):
        return None
    return data if data_hash(data) == fingerprint else None


def source_rows(data: Dataset, rows: Any) -> np.ndarray:
    """Training rows, counted as the model saw them, by their position in the data's source."""
    return np.asarray(rows, int) if data.train_ids is None else data.train_ids[np.asarray(rows, int)]
