"""ROC curves, from the probabilities that records keep."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mlbench.figures.drawing.curves import AVERAGED, GRID, Curve, draw_curves
from mlbench.figures.source import Source
from mlbench.results.encoding import Coded


def draw(source: Source) -> Figure:
    words = (
        "ROC curves",
        f"Up and to the left is better. {AVERAGED}",
        "false positive rate",
        "true positive rate",
    )
    return draw_curves(source, "roc_auc", words, _curve, ("guessing", lambda run: [0, 1]))


def _curve(runs: list[Coded]) -> Curve:
    curves = [roc_curve(members, scores)[:2] for run in runs for scores, members in run.one_vs_rest()]
    if len(curves) == 1:
        return curves[0]
    return np.r_[0, GRID], np.r_[0, np.mean([np.interp(GRID, *curve) for curve in curves], axis=0)]
