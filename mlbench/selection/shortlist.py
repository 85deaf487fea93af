"""The models that ``choose`` tries, cheapest first, and the settings among which it tunes each."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any


@dataclass(frozen=True)
class Entry:
    """``cost`` is a rough training time in units of the first boosted model's, or 0 if that is no guide.

    Training time grows as rows ** ``growth``. The model may take ``share`` of the time that is left: less
    for one that resembles an earlier one. ``start`` overrules its defaults, and ``space`` its ``meta.grid``.
    """

    name: str
    library: str = "sklearn"
    cost: float = 0.0
    growth: float = 1.0
    share: float = 0.5
    start: dict[str, Any] = field(default_factory=dict)
    space: dict[str, list[Any]] | None = None


BOOSTED = ("lightgbm", "boosting")
TREES = ("tree", *BOOSTED, "forest", "xgboost", "catboost", "ebm")
SHORTLIST = (
    Entry("logistic", space={"C": [0.003, 0.03, 0.2, 1.0, 10.0, 100.0]}),
    Entry("bayes"),
    Entry("nn_euclidean", start={"n_neighbors": 15}, space={"n_neighbors": [1, 5, 15, 40]}),
    Entry("tree", growth=1.15, start={"min_samples_leaf": 10}),
    Entry(
        "lightgbm",
        "lightgbm",
        start={"n_estimators": 150, "learning_rate": 0.05, "num_leaves": 15, "colsample_bytree": 0.6},
        space={
            "num_leaves": [4, 8, 15, 31, 63, 127],
            "n_estimators": [75, 150, 400, 1000],
            "extra_trees": [False, True],
            "min_child_samples": [5, 20, 60],
            "colsample_bytree": [0.3, 0.6, 1.0],
        },
    ),
    Entry(
        "boosting",
        cost=1.5,
        share=0.1 if find_spec("lightgbm") else 0.5,
        space={
            "max_leaf_nodes": [4, 12, 31, 63],
            "max_iter": [50, 100, 300],
            "max_features": [0.3, 1.0],
            "min_samples_leaf": [5, 20, 60],
        },
    ),
    Entry("artmap_kernel", growth=0.6),
    Entry("artmap_prototypes", growth=0.6, share=0.3),
    Entry("svm", growth=2.0, share=0.3, start={"C": 3.0}, space={"C": [0.3, 1.0, 3.0, 10.0, 100.0]}),
    Entry(
        "forest", cost=1.5, growth=1.15, space={"min_samples_leaf": [1, 3, 10], "n_estimators": [100, 400]}
    ),
    Entry("xgboost", "xgboost", cost=1.0, share=0.1, start={"learning_rate": 0.1, "max_depth": 4}),
    Entry(
        "catboost",
        "catboost",
        cost=3.0,
        start={"iterations": 300},
        space={"depth": [4, 6, 8], "iterations": [300, 1000]},
    ),
    Entry("ebm", "interpret", cost=40.0, share=0.3, start={"outer_bags": 4}),
)


def installed() -> list[Entry]:
    return [each for each in SHORTLIST if find_spec(each.library)]


def entry(name: str, is_named: bool) -> Entry:
    """A model that the user names starts from its own settings, and is tried however slow it may be."""
    listed = next((each for each in SHORTLIST if each.name == name), Entry(name))
    return Entry(name, growth=listed.growth, space=listed.space) if is_named else listed
