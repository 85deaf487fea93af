"""Equal models are called different in at most 7% of trials, intervals cover in 92%, and gaps are found."""

from dataclasses import replace

import numpy as np
import pytest

from mlbench.results.encoding import Coded
from mlbench.results.metrics import METRICS
from tests.results.simulated import CLASSES, rates, row_of, trial

SETTINGS = {
    "independent rows": {"n": 200},
    "a rare class": {"n": 300, "share": 0.06},
    "40 groups": {"n": 600, "group": 15},
    "spells in time": {"n": 800, "spell": 15},
    "five seeds": {"n": 500, "seeds": 5, "seed_sd": 0.15},
    "two seeds": {"n": 500, "seeds": 2, "seed_sd": 0.1},  # within SEED_SD, on which two runs lean
    "random folds": {"n": 500, "folds": 5, "seed_sd": 0.2},
}
# Every metric meets rows and groups. The rest is shared code, which two or three of them stand for.
TRIED = [(name, metric) for name in ("independent rows", "40 groups") for metric in METRICS]
TRIED += [(name, metric) for name in list(SETTINGS)[3:] for metric in ("accuracy", "roc_auc")]
TRIED += [("a rare class", "balanced_accuracy"), ("a rare class", "average_precision")]


@pytest.mark.parametrize(("setting", "metric"), TRIED)
def test_the_error_rates(setting, metric):
    different, covered = rates(metric, 200, **SETTINGS[setting])
    assert different <= 0.07
    assert covered >= 0.92
    random = np.random.default_rng(2)
    pairs = [trial(random, metric, gap=0.9, **SETTINGS[setting]) for _ in range(20)]
    assert np.mean([a.estimate.p_value(b.estimate) < 0.05 for a, b in pairs]) >= 0.7


def test_one_run_of_a_randomised_model_is_not_told_from_another():
    setting = {"n": 5000, "seed_sd": 0.08}
    random = np.random.default_rng(0)
    pairs = [[row.estimate for row in trial(random, "accuracy", **setting)] for _ in range(100)]
    assert np.mean([a.p_value(b) < 0.05 for a, b in pairs]) <= 0.07
    assert np.mean([a.p_value(b, seeds=False) < 0.05 for a, b in pairs]) > 0.3


def test_folds_of_a_real_model_that_learns_from_the_other_folds():
    """Nearest neighbour, whose errors on two close rows go together. Each copy has features of its own."""
    random, ids = np.random.default_rng(0), np.arange(100)

    def cross_validated(y):
        x = random.normal(size=100) + y
        distances = np.where(ids[:, None] % 5 == ids % 5, np.inf, np.abs(x[:, None] - x))
        said = Coded(CLASSES, y, y[distances.argmin(axis=1)])
        return row_of("accuracy", {(0, fold): (ids[fold::5], said.take(ids[fold::5])) for fold in range(5)})

    pairs = [(cross_validated(y), cross_validated(y)) for y in random.integers(0, 2, (300, 100))]
    truth = np.mean([row.score for pair in pairs for row in pair])
    assert np.mean([a.estimate.p_value(b.estimate) < 0.05 for a, b in pairs]) <= 0.07
    assert np.mean([row.interval[0] <= truth <= row.interval[1] for pair in pairs for row in pair]) >= 0.92


@pytest.mark.parametrize("setting", [{}, {"group": 10}])
def test_a_metric_without_an_influence_function_gets_much_the_same_interval(monkeypatch, setting):
    def width():
        return np.ptp(trial(np.random.default_rng(0), "roc_auc", **setting)[0].interval)

    expected = width()
    monkeypatch.setitem(METRICS, "roc_auc", replace(METRICS["roc_auc"], influence=None))
    assert width() == pytest.approx(expected, rel=0.15)
