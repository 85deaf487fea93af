"""Trials with a known truth, kept in memory so that hundreds take a second."""

from types import SimpleNamespace

import numpy as np

from mlbench.results.encoding import Coded
from mlbench.results.metrics import METRICS
from mlbench.results.row import Row
from mlbench.results.tally import Hits, RowIds, tally
from mlbench.schema import Result

CLASSES = np.arange(2)


def answers(truth, skill, noise):
    """A model whose evidence for the true class is ``skill``, blurred by ``noise``."""
    chance = 1 / (1 + np.exp(-1.5 * ((2 * truth - 1) * skill + noise)))
    return Coded(CLASSES, truth, (chance > 0.5).astype(int), np.column_stack([1 - chance, chance]), 1)


def row_of(metric, runs, groups=None, times=None, randomised=False):
    """``runs`` maps (seed, fold) to (the test rows' ids, the answers)."""
    records, hits, said = [], [], []
    for (seed, fold), (ids, rows) in runs.items():
        value = METRICS[metric](rows)
        fields = {"seed": seed, "fold": fold, "n_test": len(ids), "randomised": randomised}
        fields |= {"classes": ["0", "1"], "confusion": np.diag(rows.counts[1]).astype(int).tolist()}
        records.append(Result(str(len(said)), "ok", "data", "m", metrics={metric: value}, **fields))
        vars(records[-1]).update({metric: value} if hasattr(records[-1], metric) else {})
        said.append(rows)
        hits.append(
            Hits(RowIds(ids), rows.hits, *(c if c is None else RowIds(c[ids]) for c in (groups, times)))
        )
    store = SimpleNamespace(influence=lambda record, metric: metric.effects(said[int(record.id)], groups))
    return Row(records, tally=tally(hits), metric=metric, store=store)


def spells(random, n, length):
    """A standard normal series that stays alike for about ``length`` rows."""
    kernel = np.exp(-np.arange(5 * length) / length)
    return np.convolve(random.normal(size=n + len(kernel) - 1), kernel / np.linalg.norm(kernel), "valid")


def trial(random, metric, gap=0.0, n=400, share=0.3, group=0, spell=0, seeds=1, folds=0, seed_sd=0.0):
    """Two models on the same rows; the second is worse by ``gap``. Each has its own good and bad units."""
    ids, truth = np.arange(n), (random.random(n) < share).astype(int)
    truth[:2] = 0, 1
    common, groups = random.normal(size=n), ids // group if group else None
    found = []
    for skill in (1.0, 1.0 - gap):
        luck = (
            random.normal(size=n)[groups]
            if group
            else spells(random, n, spell)
            if spell
            else random.normal(size=n)
        )
        runs = {}
        for seed in range(seeds):
            for fold in range(folds) or [None]:
                rows = ids[fold::folds] if folds else ids
                noise = 0.6 * common + 0.6 * random.normal(size=n)
                runs[seed, fold] = (
                    rows,
                    answers(truth, skill + 0.5 * luck + seed_sd * random.normal(), noise).take(rows),
                )
        found.append(row_of(metric, runs, groups, ids if spell else None, randomised=seed_sd > 0))
    return found


def true_score(metric, share=0.3, seed_sd=0.0, **_):
    random = np.random.default_rng(0)
    truth, noise = (random.random(100_000) < share).astype(int), random.normal(size=50_000) * 0.97**0.5
    nodes, weights = np.polynomial.hermite_e.hermegauss(3 if seed_sd else 1)
    scores = [METRICS[metric](answers(truth, 1 + seed_sd * x, np.r_[noise, -noise])) for x in nodes]
    return np.average(scores, weights=weights)


def rates(metric, trials, **setting):
    """How often equal models are called different, and how often an interval covers the truth."""
    random, truth = np.random.default_rng(1), true_score(metric, **setting)
    pairs = [trial(random, metric, **setting) for _ in range(trials)]
    different = np.mean([a.estimate.p_value(b.estimate) < 0.05 for a, b in pairs])
    return different, np.mean([row.interval[0] <= truth <= row.interval[1] for pair in pairs for row in pair])
