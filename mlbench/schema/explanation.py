"""Why a model gave its answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Reference:
    """What a sample was compared with: a category, a training row, a centroid or a class's Gaussian.

    ``lower`` and ``upper`` are its corners in the model's input space, equal for a point. ``rows`` are the
    training rows behind it, counted in the order that the model saw them. ``measure`` names ``value``.
    ``weight`` is its vote for ``label``, and ``age`` counts the rows seen since it last learned.
    """

    kind: str
    index: int
    label: Any
    measure: str
    value: float
    rows: tuple[int, ...] = ()
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    weight: float = 1.0
    age: int | None = None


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
