"""The plain data that passes between the rooms of mlbench. Importing it loads no numerical library."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    Rows: TypeAlias = np.ndarray | pd.DataFrame

SCHEMA_VERSION = 1

Status: TypeAlias = Literal["ok", "failed", "timeout", "skipped"]
Scaling: TypeAlias = Literal["none", "range", "standard"]


class UserError(ValueError):
    """Bad input. The message names the cause, and the command line shows it without a traceback."""


class Unsupported(ValueError):
    """A model does not apply to this data or protocol. The case is skipped, for the reason given."""


@dataclass(frozen=True)
class Component:
    """One choice from a config group: its name, the dotted path that it calls, and the call's arguments."""

    name: str
    target: str
    params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelMeta:
    """The ``meta`` block of a model's YAML file. ``None`` means that the model does not say."""

    about: str = ""
    online: bool | None = None
    explainable: bool | None = None
    scaling: Scaling = "standard"
    beyond_studies: bool = False
    grid: dict[str, list[Any]] = field(default_factory=dict)
    probes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Hardware:
    """Where a case runs. ``threads=None`` is every CPU that the process may use."""

    name: str = "auto"
    threads: int | None = None
    simd: str = "auto"
    device: str = "cpu"


@dataclass(frozen=True)
class Case:
    """Everything that decides one measurement."""

    dataset: Component
    model: Component
    protocol: Component
    meta: ModelMeta = field(default_factory=ModelMeta)
    features: Component | None = None
    hardware: Hardware = field(default_factory=Hardware)
    evaluate: Literal["test", "validation"] = "test"
    seed: int = 0
    fold: int | None = None
    tune: bool = False
    train_accuracy: bool = False
    save_model: bool = False
    timeout: float | None = None
    experiment: str | None = None
    published: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """Training and test rows, one sample a row, as they were read: nothing is imputed, encoded or scaled.

    ``X_*`` is an array, or for a table a DataFrame of float columns (NaN where missing) and text columns.
    ``test_ids`` names each test row within its source, so that repeats over the same rows can be recognised.
    """

    X_train: Rows
    y_train: np.ndarray
    X_test: Rows
    y_test: np.ndarray
    test_ids: np.ndarray
    feature_names: tuple[str, ...] | None = None
    bounds: tuple[float, float] | None = None
    image_shape: tuple[int, ...] | None = None
    groups_train: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    train_ids: np.ndarray | None = None


@dataclass(frozen=True)
class Predictions:
    """What a model said of each test row; stored beside the record."""

    ids: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray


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
    params: dict[str, Any] = field(default_factory=dict)
    dataset_params: dict[str, Any] = field(default_factory=dict)
    features: str | None = None
    feature_params: dict[str, Any] = field(default_factory=dict)
    source_hash: str | None = None
    data_hash: str | None = None
    protocol: str = "batch"
    protocol_params: dict[str, Any] = field(default_factory=dict)
    evaluate: str = "test"
    tune: bool = False
    fold: int | None = None
    seed: int = 0
    n_train: int | None = None
    n_test: int | None = None
    accuracy: float | None = None
    train_accuracy: float | None = None
    balanced_accuracy: float | None = None
    macro_f1: float | None = None
    classes: list[str] | None = None
    confusion: list[list[int]] | None = None
    parameters: int | None = None
    model_bytes: int | None = None
    train_seconds: float | None = None
    test_seconds: float | None = None
    latency_ms: float | None = None
    epochs: int | None = None
    online: bool | None = None
    explainable: bool | None = None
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


@dataclass(frozen=True)
class Reference:
    """What a sample was compared with: a category, a training row, a centroid or a class's Gaussian.

    ``lower`` and ``upper`` are its corners in the model's input space, equal for a point. ``rows`` are the
    training rows behind it, counted in the order that the model saw them. ``measure`` names ``value``.
    """

    kind: str
    index: int
    label: Any
    measure: str
    value: float
    rows: tuple[int, ...] = ()
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None


@dataclass(frozen=True)
class Split:
    """One test on a sample's way down a tree."""

    feature: int
    threshold: float
    below: bool


@dataclass(frozen=True)
class Explanation:
    """Why one sample got its class. A model fills in the parts that it has.

    ``rival`` is the best reference of another class. ``contributions`` has one number per input feature,
    positive where the feature speaks for the winner against the rival. ``scores`` maps classes to
    log-likelihoods, and ``neighbors`` holds every voter where more than one votes.
    """

    label: Any
    winner: Reference | None = None
    rival: Reference | None = None
    contributions: np.ndarray | None = None
    scores: dict[Any, float] = field(default_factory=dict)
    neighbors: tuple[Reference, ...] = ()
    path: tuple[Split, ...] = ()
