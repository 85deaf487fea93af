"""What was measured."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    import numpy as np

SCHEMA_VERSION = 2
DENSE_CLASSES = 100  # past this, confusion matrices and probabilities are stored sparsely

Status: TypeAlias = Literal["ok", "failed", "timeout", "skipped"]


@dataclass(frozen=True)
class Predictions:
    """What a model said of each test row; stored beside the record.

    ``probabilities`` has shape (rows, classes), with a column for each of ``classes``. ``groups`` and
    ``times`` are the data set's ``test_groups`` and ``test_times``.
    """

    ids: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None = None
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None


@dataclass(eq=False, repr=False)
class SparseConfusion(Sequence[list[int]]):
    """A confusion matrix that reads like a list of rows, but keeps only its [row, column, count] cells."""

    size: int
    cells: list[list[int]]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(self.size)[index]]
        i, row = range(self.size)[index], [0] * self.size
        for _, j, count in self.cells[bisect_left(self.cells, [i]) : bisect_left(self.cells, [i + 1])]:
            row[j] = count
        return row

    def __eq__(self, other: object) -> bool:
        if isinstance(other, SparseConfusion):
            return (self.size, self.cells) == (other.size, other.cells)
        return isinstance(other, list) and list(self) == other


Confusion: TypeAlias = list[list[int]] | SparseConfusion


def confusion_matrix(size: int, cells: list[list[int]]) -> Confusion:
    matrix = SparseConfusion(size, sorted(cells))
    return matrix if size > DENSE_CLASSES else list(matrix)


def confusion_cells(matrix: Confusion) -> list[list[int]]:
    """[row, column, count] for each cell that is not 0."""
    if isinstance(matrix, SparseConfusion):
        return matrix.cells
    return [[i, j, row[j]] for i, row in enumerate(matrix) for j in compress(range(len(row)), row)]


@dataclass
class Result:
    """The record of one case. docs/results.md defines the fields."""

    id: str
    status: Status
    dataset: str
    model: str
    schema_version: int = SCHEMA_VERSION
    error: str | None = None
    identity: str = ""
    experiment: str | None = None
    suite: str | None = None
    target_class: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    effective_params: dict[str, Any] = field(default_factory=dict)
    dataset_params: dict[str, Any] = field(default_factory=dict)
    data_facts: dict[str, Any] = field(default_factory=dict)
    features: str | None = None
    feature_params: dict[str, Any] = field(default_factory=dict)
    source_hash: str | None = None
    data_hash: str | None = None
    protocol: str = "batch"
    protocol_params: dict[str, Any] = field(default_factory=dict)
    evaluate: str = "test"
    tune: bool = False
    calibrate: bool = False
    refit: bool = False
    metric: str = "accuracy"
    positive: str | None = None
    fold: int | None = None
    seed: int = 0
    n_train: int | None = None
    n_test: int | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    baseline: dict[str, float] = field(default_factory=dict)
    accuracy: float | None = None
    train_accuracy: float | None = None
    balanced_accuracy: float | None = None
    macro_f1: float | None = None
    classes: list[str] | None = None
    confusion: Confusion | None = None
    parameters: int | None = None
    model_bytes: int | None = None
    train_seconds: float | None = None
    test_seconds: float | None = None
    latency_ms: float | None = None
    epochs: int | None = None
    online: bool | None = None
    explainable: bool | None = None
    randomised: bool | None = None
    beyond_studies: bool = False
    peak_memory_mb: float | None = None
    hardware: str = "auto"
    threads: int | None = None
    simd: str | None = None
    device: str | None = None
    shared_machine: bool = False
    published: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
