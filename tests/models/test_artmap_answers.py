"""The core against independent answers: the equations in NumPy, a plain scan, and known MNIST results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from mlbench import FuzzyARTMAP, _core
from mlbench.datasets import builtin
from mlbench.models.artmap.fuzzy_artmap import MATCH_TRACKING, METRICS
from tests.models.native_cases import as_bytes, awkward, clustered, core_with
from tests.models.plain_artmap import PlainARTMAP


def assert_same_model(a, b):
    assert_array_equal(a.row_categories_, b.row_categories_)
    assert_array_equal(a.lower_, b.lower_)
    assert_array_equal(a.upper_, b.upper_)
    assert_array_equal(a.category_labels_, b.category_labels_)


@pytest.mark.parametrize("mode", MATCH_TRACKING)
@pytest.mark.parametrize(
    ("width", "rho", "top", "beta", "epochs"),
    [
        (2, 0.9, 1.0, 1.0, 1),
        (2, 0.0, 1.0, 0.6, 2),
        (3, 0.75, 8, 1.0, 2),  # few values: choices tie, and matches equal rho
        (16, 0.85, 255, 1.0, 1),
        (16, 0.8, 255, 0.5, 1),
        (50, 0.8, 1.0, 1.0, 1),
        (140, 0.88, 255, 1.0, 2),
        (140, 0.5, 1.0, 0.8, 1),
    ],
)
def test_box_for_box_equal_to_the_equations(mode, width, rho, top, beta, epochs):
    X, y = clustered(width, 700, width)
    X = X if top == 1.0 else as_bytes(X, top)
    X, y, new = X[:600], y[:600], X[600:]
    settings = {"rho": rho, "beta": beta, "match_tracking": mode, "epochs": epochs}
    plain = PlainARTMAP(**settings, top=top).fit(X, y)
    model = FuzzyARTMAP(**settings, metric="mean", bounds=(0, top), n_jobs=3).fit(X, y)
    assert_array_equal(model.row_categories_, plain.row_categories)
    assert_array_equal(model.category_labels_, plain.labels)
    assert_allclose(model.lower_, plain.lower, atol=1e-11)
    assert_allclose(model.upper_, plain.upper, atol=1e-11)
    for metric in METRICS:
        if not (metric == "mean" and top == 8):  # thirds tie, and rounding decides
            found = model.set_params(metric=metric).best_categories(new)[0]
            assert_array_equal(found, plain.best_categories(new, metric))


@pytest.mark.parametrize("mode", MATCH_TRACKING)
def test_matches_within_a_step_of_match_tracking_equal_the_equations(mode):
    rng = np.random.default_rng(0)
    X = rng.random((12, 10))[rng.integers(12, size=400)]
    X += 2e-9 * rng.random(X.shape) * (rng.random(X.shape) < 0.3)  # a step is 1e-9 of distance
    y = rng.integers(3, size=400)
    model = FuzzyARTMAP(0.8, alpha=5, match_tracking=mode, bounds=(0, 1)).fit(X, y)
    plain = PlainARTMAP(0.8, alpha=5, match_tracking=mode).fit(X, y)
    assert_array_equal(model.row_categories_, plain.row_categories)


@pytest.mark.parametrize("mode", MATCH_TRACKING)
def test_rows_searched_in_groups_equal_rows_learned_one_at_a_time(mode):
    rng = np.random.default_rng(0)
    X, y = as_bytes(rng.normal(0.5, 0.11, (6000, 20)).clip(0, 1)), rng.integers(2, size=6000)
    whole = FuzzyARTMAP(0.9, match_tracking=mode, bounds=(0, 255), n_jobs=2).fit(X, y)
    single = clone(whole).fit(X[:1], y[:1])
    for i in range(1, len(X)):
        single.partial_fit(X[i : i + 1], y[i : i + 1])
    assert_same_model(whole, single)


@pytest.mark.parametrize("metric", ["choice", "mean"])
@pytest.mark.parametrize("width", [3, 140])
def test_an_index_rebuilt_after_drift_changes_nothing(metric, width):
    X, y = clustered(4, 3000, width)
    X[2000:] += 3
    whole = FuzzyARTMAP(0.99, metric=metric, bounds=(0, 1)).fit(X, y)
    pieces = clone(whole).fit(X[:2000], y[:2000])
    for rows in np.split(np.arange(2000, 3000), [100, 200, 900]):
        pieces.partial_fit(X[rows], y[rows])
    assert_same_model(pieces, whole)
    assert_array_equal(pieces.best_categories(X[::9] + 0.01), whole.best_categories(X[::9] + 0.01))


def test_default_bounds_scale_each_feature_by_its_range():
    X, y = clustered(0, 600, 40)
    X = X * 10.0 ** np.linspace(-3, 4, 40) - 7
    low, high = X.min(axis=0), X.max(axis=0)
    plain = PlainARTMAP(0.8).fit((X - low) / (high - low), y)
    model = FuzzyARTMAP(0.8).fit(X, y)
    assert_array_equal(model.row_categories_, plain.row_categories)
    assert_allclose((model.upper_ - low) / (high - low), plain.upper, atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_bounds_threads_and_kernels_change_nothing(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.choice([1, 2, 9, 32, 33, 130, 200]))
    X = awkward(rng, 9000 if width < 10 else 1000, width)
    y = rng.integers(rng.choice([2, 7, 300]), size=len(X))
    X, y, new = X[100:], y[100:], np.concatenate([X[:100], X[:20] * 1.5 - 0.1])
    settings = {
        "rho": rng.choice([0, 0.6, 0.9, 0.97, 1]),
        "beta": rng.choice([1, 1, 0.7]),
        "match_tracking": str(rng.choice(MATCH_TRACKING)),
        "metric": str(rng.choice(list(METRICS))),
        "bounds": (0, 255) if X.dtype == np.uint8 else None,
    }
    with core_with(bounds=False):
        scanned = FuzzyARTMAP(**settings, n_jobs=1).fit(X, y)
        expected = scanned.best_categories(new)
    for simd, threads in zip(_core.simd_levels(), (2, 5, 1), strict=False):
        with core_with(simd):
            model = FuzzyARTMAP(**settings, n_jobs=threads).fit(X, y)
            assert_same_model(model, scanned)
            assert_array_equal(model.best_categories(new), expected)


def test_thousands_of_features_are_grouped_in_windows():
    X, y = clustered(1, 520, 2100)
    with core_with(bounds=False):
        scanned = FuzzyARTMAP(0.9, bounds=(0, 255)).fit(as_bytes(X), y)
    assert_same_model(FuzzyARTMAP(0.9, bounds=(0, 255)).fit(as_bytes(X), y), scanned)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [2, 140])
def test_any_batches_equal_one_fit(metric, width):
    X, y = clustered(2, 1500, width)
    X = as_bytes(X).astype(float)
    X[900:] += 0.25  # moves the model from bytes to float32,
    X[1400:] += 1e-9  # and then to float64
    whole = FuzzyARTMAP(0.9, metric=metric, bounds=(0, 255)).fit(X, y)
    pieces = FuzzyARTMAP(0.9, metric=metric, bounds=(0, 255))
    for rows in np.split(np.arange(1500), [1, 2, 3, 50, 700, 710, 711, 900, 1399, 1400, 1480, 1499]):
        pieces.partial_fit(X[rows], y[rows])
    assert_same_model(pieces, whole)
    assert_array_equal(pieces.best_categories(X + 3), whole.best_categories(X + 3))


@pytest.mark.parametrize(("mode", "categories"), [("MT+", 1), ("MT-", 1), ("MT1", 1), ("MT0", 2), ("MT~", 2)])
def test_a_match_equal_to_rho_passes_unless_the_mode_is_strict(mode, categories):
    X = np.zeros((2, 784), np.uint8)
    X[1, :78], X[1, 78] = 255, 102  # 19,992 apart, where 255 * 784 * (1 - 0.9) is 19991.999999999996
    assert FuzzyARTMAP(0.9, match_tracking=mode, bounds=(0, 255)).fit(X, [1, 1]).n_categories_ == categories


@pytest.fixture(scope="module")
def mnist():
    return builtin.mnist()


@pytest.mark.parametrize(
    ("rows", "rho", "categories", "choice", "euclidean"),
    [
        (2000, 0.905, 1015, 8789, None),
        (5000, 0.905, 2393, 9179, None),
        (20000, 0.905, 8771, 9481, None),
        (60000, 0.905, 24947, 9654, 9692),
        (60000, 0.875, 19651, 9642, 9684),
        (60000, 0.85, 15919, 9638, 9679),
        (60000, 0.95, 43533, 9493, 9677),
        (60000, 1, 60000, 9631, 9691),
    ],
)
def test_known_mnist_answers(mnist, rows, rho, categories, choice, euclidean):
    model = FuzzyARTMAP(rho, bounds=(0, 255)).fit(mnist.X_train[:rows], mnist.y_train[:rows])
    assert model.n_categories_ == categories
    assert (model.predict(mnist.X_test) == mnist.y_test).sum() == choice
    if euclidean:
        assert (model.set_params(metric="euclidean").predict(mnist.X_test) == mnist.y_test).sum() == euclidean


def test_known_circle_answers():
    categories, accuracies = [], []
    for seed in range(10):
        X = np.random.default_rng(seed).random((11000, 2))
        y = ((X - 0.5) ** 2).sum(axis=1) > 0.5 / np.pi
        model = FuzzyARTMAP(0.95, bounds=(0, 1)).fit(X[:1000], y[:1000])
        categories.append(model.n_categories_)
        accuracies.append(model.score(X[1000:], y[1000:]))
    assert np.mean(categories) == pytest.approx(254, abs=6)
    assert np.mean(accuracies) == pytest.approx(0.9744, abs=0.0024)
