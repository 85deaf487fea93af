"""Measures a model's own explanations: how much a reader is shown, and whether the answer follows from it."""

from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.datasets.splits import take
from mlbench.models.common.wrappers import unwrap
from mlbench.runner.trial import transform
from mlbench.schema import Dataset, Explanation, Reference

MOST_ROWS = 500


def explainability(pipeline: Pipeline, data: Dataset, seed: int) -> dict[str, Any]:
    """Means over test rows, of which a sample stands for many. Nothing for a model without ``explain``."""
    model, count = pipeline["model"], len(data.y_test)
    if not (hasattr(model, "explain") and count):
        return {}
    sample = np.sort(np.random.default_rng(seed).choice(count, min(count, MOST_ROWS), replace=False))
    rows = transform(pipeline, take(data.X_test, sample))
    explanations = unwrap(model).explain(rows)
    if hasattr(model, "implied_labels"):
        implied = np.asarray(model.implied_labels(rows)).tolist()
    else:
        implied = [implied_label(each) for each in explanations]
    answers = np.asarray(model.predict(rows)).reshape(-1).tolist()
    return {
        "explanation_references": float(np.mean([len(shown(each)) for each in explanations])),
        "explanation_conditions": float(np.mean([conditions(each) for each in explanations])),
        "explanation_fidelity": float(np.mean([a == b for a, b in zip(implied, answers, strict=True)])),
    }


def shown(explanation: Explanation) -> list[Reference]:
    """The voters, then the winner and the rival unless they are among them."""
    voters = {(voter.kind, voter.index) for voter in explanation.neighbors}
    others = filter(None, (explanation.winner, explanation.rival))
    return [*explanation.neighbors, *(each for each in others if (each.kind, each.index) not in voters)]


def conditions(explanation: Explanation) -> int:
    """The tests on a tree's path, and a value or a range for each feature of each reference."""
    return len(explanation.path) + sum(
        each.lower.size for each in shown(explanation) if each.lower is not None
    )


def implied_label(explanation: Explanation) -> Any:
    """The label with the most weight among the voters, or else the winner's. A tie goes to the winner."""
    votes: dict[Any, float] = defaultdict(float)
    if explanation.winner:
        votes[explanation.winner.label] = 0.0
    for voter in explanation.neighbors:
        votes[voter.label] += voter.weight
    return max(votes, key=votes.__getitem__, default=None)
