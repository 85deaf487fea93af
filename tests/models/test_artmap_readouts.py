"""The read-outs' mathematics, beside plain implementations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import softmax

from mlbench.models.artmap.calibration import calibrate
from mlbench.models.artmap.descent import Prototypes
from mlbench.models.artmap.ridge import Nystrom, Points, Probes, solve, solve_small
from mlbench.models.artmap.similarity import Kernel, Metric


def some_points(n):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, 4)).astype(np.float32)
    labels = (X[:, :3] + random.normal(size=(n, 3))).argmax(axis=1)
    return Points(X, labels, random.uniform(0.5, 2, n).astype(np.float32), np.bincount(labels) / n)


def some_kernel(power):
    weights, *axes = np.random.default_rng(1).uniform(0.1, 0.4, (3, 8)).astype(np.float32)
    return Kernel(2.0, 0.5, 3.0, np.array([1]), Metric(weights, np.transpose(axes)), power)


def plain_kernel(kernel, A, B):
    def embedded(Z):
        waves = [wave(rate * Z[:, 1]) * 1.3 / rate for rate in (2.4, 4.8) for wave in (np.sin, np.cos)]
        X = np.column_stack([Z, *waves])
        return np.hstack([X * kernel.metric.weights, X @ kernel.metric.axes])

    learned = cdist(embedded(A), embedded(B)) ** kernel.power
    return 2 * np.exp(-((0.5 * cdist(A, B)) ** 2)) + 3 * np.exp(-learned)


def plain_weights(kernel, centres, points):
    """Those that minimise the weighted squared error plus the function's squared norm."""
    values = plain_kernel(kernel, points.X, centres)
    weighted = values.T * points.counts
    return np.linalg.solve(
        weighted @ values + plain_kernel(kernel, centres, centres), weighted @ points.targets
    )


def test_ridge_weights_and_leave_one_out_scores_equal_refitting():
    kernel, points = some_kernel(1), some_points(600)
    gram = plain_kernel(kernel, points.X, points.X)
    for weights, scores in (
        solve(kernel, points, np.ones(300), 2),
        solve_small(gram.astype(np.float32), points),
    ):
        np.testing.assert_allclose(gram @ weights, gram @ plain_weights(kernel, points.X, points), atol=5e-3)
        for i in (-1, -300):
            rest = points[np.delete(np.arange(600), i)]
            expected = plain_kernel(kernel, points.X[[i]], rest.X) @ plain_weights(kernel, rest.X, rest)
            np.testing.assert_allclose(scores[i], expected[0], atol=5e-3)


def test_leaving_out_a_share_of_a_point_equals_refitting_with_the_rest_of_it():
    kernel, points = some_kernel(1), some_points(50)
    rest = replace(points, counts=points.counts * np.r_[np.ones(49), 0.75])
    expected = plain_kernel(kernel, points.X[-1:], points.X) @ plain_weights(kernel, points.X, rest)
    np.testing.assert_allclose(solve(kernel, points, np.array([0.25]), 1)[1], expected, atol=2e-3)


def test_on_centres_the_probes_scores_equal_refitting_without_their_owners():
    kernel, points = some_kernel(2), some_points(900)
    centres, owners = points.X[:300] * 1.5, np.array([5, 700])
    probes = points.X[owners] + np.float32(0.1)
    weights, scores = Nystrom(kernel, centres, points, Probes(probes, owners, np.array([1, 0.3])), 2).solve(1)
    values = plain_kernel(kernel, probes, centres)
    np.testing.assert_allclose(values @ weights, values @ plain_weights(kernel, centres, points), atol=2e-3)
    for row, owner, left, score in zip(values, owners, (0, 0.7), scores, strict=True):
        rest = replace(points, counts=points.counts * np.where(np.arange(900) == owner, left, 1))
        np.testing.assert_allclose(score, row @ plain_weights(kernel, centres, rest), atol=2e-3)


def test_calibration_recovers_the_probabilities_that_made_the_labels():
    random, priors = np.random.default_rng(0), np.array([0.8, 0.15, 0.05])
    scores = random.normal(0, 0.3, (20_000, 3))
    truth = softmax(3 * (scores + priors) + 0.4 * np.log(priors), axis=1)
    labels = (random.random((20_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    calibration, _ = calibrate(scores, Points(scores, labels, np.ones(20_000), priors))
    assert np.abs(softmax(calibration(scores), axis=1) - truth).mean() < 0.005


def plain_loss(model, Z, targets):
    squares = cdist(model.positions @ model.axes, Z @ model.axes) ** 2
    votes = softmax(model.biases[:, None] - np.exp(model.sharpness)[:, None] * squares, axis=0)
    probabilities = [votes[model.labels == label].sum(axis=0) for label in range(len(targets))]
    return -(targets * np.log(probabilities)).sum(axis=0).mean()


@pytest.fixture
def lesson():
    normal = np.random.default_rng(0).normal
    labels = np.array([0, 0, 1, 1, 1])
    model = Prototypes(normal(size=(5, 3)), labels, normal(size=5), normal(0, 0.3, 5), normal(0, 0.4, (3, 2)))
    return model, normal(size=(40, 3)), softmax(normal(size=(2, 40)), axis=0)


@pytest.mark.parametrize(("place", "name"), list(enumerate(["positions", "biases", "sharpness", "axes"])))
def test_prototype_gradients_equal_finite_differences(lesson, place, name):
    model, Z, targets = lesson
    value = getattr(model, name)
    expected = approx_fprime(
        value.ravel(),
        lambda flat: plain_loss(replace(model, **{name: flat.reshape(value.shape)}), Z, targets),
    )
    np.testing.assert_allclose(model.gradients(Z, targets)[place].ravel(), expected, atol=1e-5)


def test_a_prototypes_worth_is_what_removing_it_costs(lesson):
    model, Z, targets = lesson
    without = [plain_loss(model[np.delete(np.arange(5), i)], Z, targets) for i in range(5)]
    np.testing.assert_allclose(model.worth(Z, targets), np.array(without) - plain_loss(*lesson), atol=1e-3)
