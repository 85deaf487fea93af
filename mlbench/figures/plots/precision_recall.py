"""Precision-recall curves, from the probabilities that records keep."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from mlbench.figures.drawing.curves import AVERAGED, GRID, Curve, draw_curves, positive_share
from mlbench.figures.source import Source
from mlbench.results.encoding import Coded


def draw(source: Source) -> Figure:
    words = "Precision and recall", f"Up and to the right is better. {AVERAGED}", "recall", "precision"
    guide = "guessing", lambda run: [positive_share(run)] * 2
    return draw_curves(source, "average_precision", words, _curve, guide)


def _curve(runs: list[Coded]) -> Curve:
    """The precision where each recall is first reached: the area beneath is the average precision."""
    heights = []
    for scores, members in (pair for run in runs for pair in run.one_vs_rest()):
        precision, recall = (values[::-1] for values in precision_recall_curve(members, scores)[:2])
        heights.append(precision[np.searchsorted(recall, np.maximum(GRID, 1e-12))])
    return GRID, np.mean(heights, axis=0)
