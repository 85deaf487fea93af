"""Reliability diagrams: how often what a model gives a certain probability comes true."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from mlbench.figures.drawing.curves import Curve, draw_curves
from mlbench.figures.source import Source
from mlbench.results.encoding import Coded

BINS, ROWS_PER_BIN = 10, 20
CAPTION = (
    "The probability is that of the positive class or, if there is none, of the likeliest class. Points "
    "stand for equally many rows, of all folds and seeds; rows of one probability share a point. "
)


def draw(source: Source) -> Figure:
    words = "Calibration", CAPTION, "probability given", "share of rows for which it came true"
    return draw_curves(source, "brier", words, _curve, ("perfectly calibrated", lambda run: [0, 1]))


def _curve(runs: list[Coded]) -> Curve:
    given, true = [], []
    for run in runs:
        named = run.scores.argmax(axis=1) if run.positive is None else np.full(len(run.truth), run.positive)
        given.append(run.scores[np.arange(len(named)), named].clip(0, 1))
        true.append(run.truth == named)
    bins = int(np.clip(sum(map(len, true)) // ROWS_PER_BIN, 2, BINS))
    shares, means = calibration_curve(np.hstack(true), np.hstack(given), n_bins=bins, strategy="quantile")
    return means, shares
