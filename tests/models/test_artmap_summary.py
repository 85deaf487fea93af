"""The first step of the two read-out models, and their features' scales."""

import numpy as np
import pytest

from mlbench import FuzzyARTMAP, _core
from mlbench.models.artmap.scaling import Warp
from mlbench.models.artmap.summary import Summary


@pytest.fixture(params=_core.simd_levels())
def every_simd(request):
    before = _core.simd()
    _core.use_simd(request.param)
    yield
    _core.use_simd(before)


def random_boxes(n, width):
    random = np.random.default_rng(width)
    corners = random.integers(0, 230, (n, width)) + random.integers(0, 26, (2, n, width))
    lower, upper = np.sort(corners, axis=0).astype(np.uint8)
    return lower, upper, random.integers(0, 2, n)


def plain_summary(lower, upper, labels, limit):
    """Fuzzy ART within each label, on complement-coded boxes, as the equations have it."""
    inputs, whole = np.hstack([lower, 255 - upper]).astype(int), 255 * lower.shape[1]
    weights, founders = {}, []
    for i, box in enumerate(inputs):
        matches = {j: np.minimum(box, w).sum() for j, w in weights.items() if labels[j] == labels[i]}
        passing = [j for j, match in matches.items() if match >= whole - limit]
        winner = max(passing, key=lambda j: matches[j] / (0.255 + weights[j].sum()), default=i)
        weights[winner] = np.minimum(box, weights.get(winner, box))
        founders.append(winner)
    return founders, weights


@pytest.mark.parametrize("width", [1, 7, 900])
def test_the_core_follows_the_equations(width, every_simd):
    lower, upper, labels = random_boxes(300, width)
    unions = (np.maximum(upper[:, None], upper) - np.minimum(lower[:, None], lower)).sum(axis=2)
    others = (labels[:, None] == labels) & ~np.eye(300, dtype=bool)
    smallest = np.where(others, unions, 10**9).min(axis=1)
    assert np.array_equal(_core.smallest_unions(lower, upper, labels, 7, 2), smallest[::7])

    limit = int(np.median(smallest))
    founders, new_lower, new_upper = _core.summarise(lower, upper, labels, limit, 2)
    expected, weights = plain_summary(lower, upper, labels, limit)
    assert founders.tolist() == expected and len(weights) < 280
    assert np.array_equal(np.hstack([new_lower, 255 - new_upper])[list(weights)], list(weights.values()))


def test_on_rows_the_core_is_exact_artmap_without_match_tracking():
    X, _, y = random_boxes(500, 6)
    exact = FuzzyARTMAP(rho=1 - 400.5 / (255 * 6), match_tracking="MT~", bounds=(0, 255)).fit(X, y)
    founders = _core.summarise(X, X, y, 400, 1)[0]
    assert np.array_equal(np.unique(founders, return_inverse=True)[1], exact.row_categories_)


def summary_of(X, y, most, step):
    summary = Summary.empty(X.shape[1])
    for first in range(0, len(X), step):
        summary = summary.with_rows(X[first : first + step], y[first : first + step]).coarsened(most, 1)
    return summary


def test_merging_keeps_each_class_count_and_mean():
    random = np.random.default_rng(0)
    X, y = random.lognormal(size=(5000, 4)), random.choice(3, 5000, p=[0.7, 0.299, 0.001])
    summary = summary_of(X, y, 200, 700)
    summary.check(3, 4)
    assert 100 < len(summary) <= 200 and np.array_equal(y[summary.examples], summary.labels)
    assert np.array_equal(summary.ordered[[0, -1]], [X.min(axis=0), X.max(axis=0)])
    for label in range(3):
        own = summary.labels == label
        assert summary.counts[own].sum() == (y == label).sum()
        np.testing.assert_allclose(summary.counts[own] @ summary.means[own], X[y == label].sum(axis=0))


def test_made_up_rows_vary_as_the_real_ones_did():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(6000, 9)), random.random(6000) < 0.3])
    summary = summary_of(X, np.zeros(6000, int), 300, 1000)
    categories = summary.draw(6000, random)
    assert np.array_equal(np.bincount(categories), summary.counts)
    assert summary.means[categories, :9].std() < 0.85
    np.testing.assert_allclose(summary.rows_like(categories, random).std(axis=0), X.std(axis=0), rtol=0.1)


@pytest.mark.parametrize("make", [Warp.robust, Warp.shared])
def test_a_warp_rises_inverts_and_ignores_the_batch(make):
    random = np.random.default_rng(0)
    X = np.column_stack(
        [random.lognormal(0, 3, 99), random.random(99) < 0.1, np.full(99, 7), random.poisson(1, 99)]
    )
    warp = make(np.sort(X, axis=0))
    Z = warp(X, np.float64)
    assert (np.diff(np.take_along_axis(Z, X.argsort(axis=0), axis=0), axis=0) >= 0).all()
    np.testing.assert_allclose(warp.inverse(Z), X, atol=1e-8)
    np.testing.assert_allclose(np.vstack([warp(row[None], np.float64) for row in X]), Z, atol=1e-12)
    np.testing.assert_allclose(warp(X[:1] + 1e200), warp(X.max(axis=0)[None]))
