"""How many numbers a fitted model stores to predict, for the libraries' models that do not say."""

import io
import pickle
import re
from typing import Any

import numpy as np

from mlbench.models.common.wrappers import libraries


def parameters(model: Any) -> int | None:
    """A tree counts a feature and a threshold for each split, and a value for each leaf."""
    if (count := getattr(model, "n_parameters_", None)) is not None:
        return int(count)
    library = libraries(model)
    if "lightgbm" in library:
        leaves = re.findall(r"(?m)^num_leaves=(\d+)$", model.booster_.model_to_string())
        return _trees(sum(map(int, leaves)), len(leaves))
    if "xgboost" in library:
        if "gblinear" not in (model.booster or ""):
            dump = model.get_booster().get_dump()
            return _trees(sum(tree.count(":leaf=") for tree in dump), len(dump))
    elif "catboost" in library:  # a symmetric tree has one split for each level
        return int(model.get_leaf_values().size + 2 * np.log2(model.get_tree_leaf_counts()).sum())
    if hasattr(model, "term_scores_"):
        return sum(scores.size for scores in model.term_scores_) + np.size(model.intercept_)
    if hasattr(model, "n_trees_per_iteration_") and hasattr(model, "do_early_stopping_"):
        return _histogram_trees(model)
    if hasattr(model, "class_prior_") and hasattr(model, "strategy"):
        return np.size(model.class_prior_)
    if "sklearn" in library and {"coef_", "intercept_"} <= vars(model).keys():
        return np.size(model.coef_) + np.size(model.intercept_)
    return None


def _trees(leaves: int, trees: int) -> int:
    return leaves + 2 * (leaves - trees)


def _histogram_trees(model: Any) -> int | None:
    """scikit-learn has no public view of these trees, but its pickle holds a record array for each."""
    nodes: list[int] = []

    class Counter(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if isinstance(value, np.ndarray):
                nodes.extend([len(value)] if value.dtype.names else [])
                return 0
            return None

    Counter(io.BytesIO()).dump(model)
    return _trees((sum(nodes) + len(nodes)) // 2, len(nodes)) if nodes else None
