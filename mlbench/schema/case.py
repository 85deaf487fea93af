"""What is to be measured."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Scaling: TypeAlias = Literal["none", "range", "standard"]
Categories: TypeAlias = Literal["one_hot", "native", "raw", "text"]


class Payload:
    """A pickled Python object that was given in place of a name, such as an estimator or a DataFrame.

    ``digest`` stands for its content in comparisons and in a case's identity. ``modules`` are those that it
    imports, and ``code`` is a digest of the classes and functions that it carries, such as a notebook's.
    """

    def __init__(self, pickled: bytes, digest: str, modules: tuple[str, ...] = (), code: str = "") -> None:
        self.pickled, self.digest, self.modules, self.code = pickled, digest, modules, code

    def load(self) -> Any:
        return pickle.loads(self.pickled)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Payload) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Payload({self.digest})"


@dataclass(frozen=True)
class Component:
    """One choice from a config group: its name, the dotted path that it calls, and the call's arguments.

    A ``payload`` is the estimator itself, or for a data set its DataFrame or ``(X, y)``.
    """

    name: str
    target: str
    params: dict[str, Any] = field(default_factory=dict)
    payload: Payload | None = None


@dataclass(frozen=True)
class ModelMeta:
    """The ``meta`` block of a model's YAML file. ``None`` means that the model does not say."""

    about: str = ""
    online: bool | None = None
    explainable: bool | None = None
    randomised: bool | None = None
    scaling: Scaling = "standard"
    categories: Categories = "one_hot"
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
    metric: str = "accuracy"
    positive: str | None = None
    seed: int = 0
    fold: int | None = None
    tune: bool = False
    calibrate: bool = False
    refit: bool = False
    train_accuracy: bool = False
    save_model: bool = False
    timeout: float | None = None
    experiment: str | None = None
    suite: str | None = None
    published: dict[str, float] = field(default_factory=dict)
