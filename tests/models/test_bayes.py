import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_digits, load_wine

from mlbench.models.bayes import GaussianBayes
from mlbench.schema import Unsupported

WINE = load_wine(return_X_y=True)
DIGITS = load_digits(return_X_y=True)


def by_the_formula(X, y, rows):
    groups, span, d = [X[y == k] for k in np.unique(y)], np.ptp(X, axis=0), X.shape[1]
    variance = sum(len(g) * (g / span).var(axis=0).mean() for g in groups) / len(X)
    scarcity = d**2 / (d**2 + 50 * len(X) / len(groups))
    columns = []
    for group in groups:
        covariance = np.cov((group / span).T, bias=True) + np.eye(d) * variance * (scarcity + 1 / len(group))
        floor = sum(len(g) * (g / span).var(axis=0) for g in groups) / len(X) / 4
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), floor))
        density = multivariate_normal((group / span).mean(axis=0), covariance).logpdf(rows / span)
        columns.append(density - np.log(span).sum() + np.log(len(group) / len(X)))
    return np.column_stack(columns)


@pytest.mark.parametrize("width", [2, 13, 200])
def test_scores_are_scipys_densities(width):
    random = np.random.default_rng(width)
    X, y = random.normal(size=(300, width)) @ random.normal(size=(width, width)), random.integers(3, size=300)
    X[y == 0, 0] = 0  # a variance below the floor
    scores = GaussianBayes().fit(X, y).predict_joint_log_proba(X + 1)
    np.testing.assert_allclose(scores, by_the_formula(X, y, X + 1), rtol=1e-9)


def test_moments_of_bytes_are_exact_past_float32s_range():
    X = np.random.default_rng(0).choice(np.array([0, 1, 255], np.uint8), (5000, 3))
    model = GaussianBayes().fit(X, np.zeros(5000, int))
    np.testing.assert_allclose(model.covariances_[0], np.cov(X.T, bias=True), rtol=1e-11)
    np.testing.assert_allclose(model.means_[0], X.mean(axis=0), rtol=1e-13)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_batches_of_any_size_and_class_order_give_the_batch_model(dtype):
    X, y = DIGITS[0].astype(dtype), DIGITS[1]
    online = GaussianBayes()
    for rows in np.split(np.argsort(-y, kind="stable"), [1, 2, 5, 400, 401, 1790]):
        online.partial_fit(X[rows], y[rows]).predict(X[:1])
    batch = GaussianBayes().fit(X, y)
    np.testing.assert_allclose(online.predict_joint_log_proba(X), batch.predict_joint_log_proba(X), rtol=1e-9)


def test_a_declared_class_without_rows_is_never_predicted():
    X, y = WINE
    model = GaussianBayes().partial_fit(X[y > 0], y[y > 0], classes=[0, 1, 2])
    assert set(model.predict(X)) == {1, 2}
    assert (model.predict_proba(X)[:, 0] == 0).all()
    assert set(model.explain(X[:1])[0].scores) == {1, 2}


def test_units_and_constant_columns_do_not_matter():
    X, y = WINE
    changed = np.column_stack([X * np.logspace(-8, 8, 13), np.full(len(X), 0.1)])
    expected = GaussianBayes().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(GaussianBayes().fit(changed, y).predict_proba(changed), expected, atol=1e-9)


@pytest.mark.parametrize("regularization", [0, 1])
def test_duplicated_columns_and_one_row_classes(regularization):
    X, y = np.tile(WINE[0], 2), WINE[1].copy()
    y[0] = 7
    assert GaussianBayes(regularization).fit(X, y).score(X, y) > 0.98
    singles = [1, 60, 170]
    assert GaussianBayes(regularization).fit(X[singles], y[singles]).score(X[1:], y[1:]) > 0.6


@pytest.mark.parametrize("scale", [1, 1e60, 1e-60])
def test_float32_never_changes_a_prediction(scale):
    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 120))
    X, y = np.vstack([rows, rows + 1e-7 * random.normal(size=rows.shape), rows + 1]), np.arange(600) // 200
    model = GaussianBayes().fit(X * scale, y)
    assert (model.predict(X * scale) == model.predict_joint_log_proba(X * scale).argmax(axis=1)).all()


@pytest.mark.parametrize(("X", "y"), [WINE, DIGITS])
def test_the_features_parts_sum_to_the_gap_in_any_column_order(X, y):
    forward, backward = (GaussianBayes().fit(rows, y).explain(rows[::40]) for rows in (X, X[:, ::-1]))
    for one, other in zip(forward, backward, strict=True):
        assert sorted(one.scores.values())[-2:] == [one.rival.value, one.winner.value]
        assert one.contributions.sum() == pytest.approx(one.winner.value - one.rival.value, rel=1e-8)
        np.testing.assert_allclose(one.contributions, other.contributions[::-1], atol=1e-7)


def test_the_deciding_feature_gets_the_largest_part():
    X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    X[:, 3] += 8 * y
    assert {int(e.contributions.argmax()) for e in GaussianBayes().fit(X, y).explain(X[:20])} == {3}


def test_too_many_covariance_entries_are_refused_and_nothing_is_lost():
    with pytest.raises(Unsupported, match="covariance entries"):
        GaussianBayes().fit(np.eye(2, 20_000), [0, 1])
    model = GaussianBayes().fit(np.eye(2, 300), [0, 1])
    with pytest.raises(Unsupported):
        model.partial_fit(np.eye(1, 300), [0], classes=np.arange(10_000))
    assert model.predict(np.eye(2, 300)).tolist() == [0, 1]
