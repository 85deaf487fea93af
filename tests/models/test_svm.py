import tracemalloc

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from mlbench.models import progress
from mlbench.models.common.threads import Workers
from mlbench.models.svm import KernelSVM, newton, one_vs_one, rbf, working_set
from mlbench.models.svm.warm_start import warm_start
from mlbench.schema import Unsupported


@pytest.fixture(autouse=True)
def working_sets_from_800_rows(monkeypatch):
    monkeypatch.setattr(one_vs_one, "NARROW_WHOLE_ROWS", 800)


def noisy(sizes, width, noise=0.3, seed=0):
    """Overlapping clouds of the given sizes, with a share of the labels shuffled, and rows to test on."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = 2 * random.normal(size=(len(sizes), width))[y] / width**0.5 + random.normal(size=(len(y), width))
    wrong = np.flatnonzero(random.random(len(y)) < noise)
    y[wrong] = random.permutation(y[wrong])
    return X, y, X[:1000] + 0.3 * random.normal(size=X[:1000].shape)


def assert_like_svc(X, y, test, **params):
    ours, peer = KernelSVM(**params).fit(X, y), SVC(**{"C": 10} | params, tol=1e-4).fit(X, y)
    assert np.mean(ours.predict(test) == peer.predict(test)) >= 0.999
    assert np.mean(np.abs(ours.decision_function(test) - peer.decision_function(test)) < 0.01) > 0.99
    if len(np.unique(X, axis=0)) == len(X):  # equal rows can share a weight in any way
        assert len(np.setxor1d(ours.support_, peer.support_)) <= 2 + 0.01 * len(peer.support_)
    return ours


@pytest.mark.parametrize(
    ("sizes", "width", "params"),
    [
        ([30, 40], 3, {"gamma": "auto"}),
        ([1200, 1000], 2, {}),
        ([900, 900], 16, {"C": 1}),
        ([600, 600], 60, {}),
        ([500, 450], 300, {}),
        ([1500, 1], 4, {}),
        ([800, 700], 3, {"C": 1e-3}),
        ([800, 700], 3, {"C": 300, "gamma": 5.0}),
        ([700, 20, 450, 300, 250], 5, {}),
        ([25] * 40, 6, {}),
    ],
)
def test_is_scikit_learns_svc(sizes, width, params):
    assert_like_svc(*noisy(sizes, width), **params)


@pytest.mark.parametrize("seed", range(6))
def test_every_row_meets_the_optimality_conditions(seed):
    random = np.random.default_rng(seed)
    X, y, _ = noisy([1100, 300], random.choice([1, 2, 5, 50]), random.choice([0, 0.3, 1]), seed)
    model = KernelSVM(C=random.choice([0.1, 10, 100])).fit(X, y)
    signs, alpha = 2 * y - 1, np.zeros(len(y))
    alpha[model.support_] = model.weights_.sum(axis=0)
    margin = signs * (rbf_kernel(X, gamma=model.gamma_) @ (alpha * signs) + model.biases_[1, 0])
    assert abs(alpha @ signs) < 1e-5 * model.C
    assert margin[alpha < model.C * (1 - 1e-6)].min() > 1 - 2e-3
    assert margin[alpha > 0].max() < 1 + 2e-3


@pytest.mark.parametrize("method", ["newton_step", "cg_step"])
@pytest.mark.parametrize("width", [12, 80])
def test_second_order_steps_reach_the_optimum_of_their_problem(method, width):
    X, y, _ = noisy([150, 150], width, noise=1)
    peer, signs = SVC(C=10, gamma=3 / width, tol=1e-8).fit(X, y), 2.0 * y - 1
    low, high = np.minimum(10 * signs, 0), np.maximum(10 * signs, 0)
    gram = rbf.Gram(rbf.lift(X, X.mean(axis=0), 3 / width, np.float64), 300, Workers(1))
    gram.fill()
    if method == "cg_step":
        beta = newton.cg_step(gram, signs, low, high, 1e-6)
    else:
        beta = newton.newton_step(gram.table, signs, low, high, 0)
    expected = np.zeros(300)
    expected[peer.support_] = peer.dual_coef_[0]
    np.testing.assert_allclose(beta, expected, atol=0.01)


def test_newton_steps_finish_a_noisy_problem_with_equal_rows(monkeypatch):
    steps = []
    monkeypatch.setattr(
        working_set, "newton_step", lambda *a: steps.append(newton.newton_step(*a)) or steps[-1]
    )
    X, y, test = noisy([500, 500], 12, noise=1)
    assert_like_svc(np.vstack([X, X[:100]]), np.append(y, y[:100]), test)
    assert any(step is not None for step in steps)


@pytest.mark.parametrize(("classes", "width", "noise"), [(2, 2, 0), (2, 10, 0.5), (2, 60, 0), (4, 5, 0.1)])
def test_probabilities_are_about_as_good_as_cross_validated_platt_scaling(classes, width, noise):
    X, y, _ = noisy([1600 // classes] * classes, width, noise)
    peer = CalibratedClassifierCV(SVC(C=10), ensemble=False)
    ours, theirs = (m.fit(X[:400], y[:400]).predict_proba(X[400:]) for m in (KernelSVM(), peer))
    assert log_loss(y[400:], ours) < 1.1 * log_loss(y[400:], theirs)


@pytest.mark.parametrize("C", [0.01, 10])
def test_the_warm_start_is_feasible_and_near_the_optimum(C):
    X, y, _ = noisy([700, 400], 3)
    signs, peer, K = 2 * y - 1, SVC(C=C, gamma=0.2).fit(X, y), rbf_kernel(X, gamma=0.2)
    beta = warm_start(rbf.Gram(rbf.lift(X, X.mean(axis=0), 0.2, np.float32), 1, Workers(1)), signs, C)
    best = np.zeros(len(y))
    best[peer.support_] = peer.dual_coef_[0]
    assert abs(beta.sum()) < 1e-9
    assert ((beta * signs >= 0) & (beta * signs <= C)).all()
    assert signs @ beta - beta @ K @ beta / 2 > 0.97 * (signs @ best - best @ K @ best / 2)


@pytest.mark.parametrize(("width", "C"), [(3, 10), (2, 100), (50, 1)])
def test_a_warm_start_ends_at_the_same_answers_on_any_number_of_threads(monkeypatch, width, C):
    starts = []
    monkeypatch.setattr(working_set, "NEWTON_ROWS", 1000)
    monkeypatch.setattr(working_set, "warm_start", lambda *a: starts.append(warm_start(*a)) or starts[-1])
    X, y, test = noisy([700, 500], width, noise=0.5)
    model = assert_like_svc(X, y, test, C=C)
    assert starts
    np.testing.assert_array_equal(model.weights_, KernelSVM(C=C, n_jobs=1).fit(X, y).weights_)


def test_a_few_far_rows_leave_the_kernel_in_float32():
    X, y, test = noisy([500, 500], 4)
    X[:2] += 35
    assert assert_like_svc(X, y, np.vstack([test, X[:2]]), gamma=0.25).precision_ == "float32"


def test_bytes():
    X, y = load_digits(return_X_y=True)
    assert_like_svc(X[:1200].astype(np.uint8), y[:1200] % 2, X[1200:].astype(np.uint8))


@pytest.mark.parametrize("cached_rows", [0, 500])
def test_holds_up_when_neither_the_free_rows_nor_their_kernel_rows_fit(monkeypatch, cached_rows):
    monkeypatch.setattr(rbf, "CACHED_VALUES", cached_rows * 1200)
    monkeypatch.setattr(working_set, "NEWTON_ROWS", 400)
    monkeypatch.setattr(working_set, "STEP_ROWS", 200)
    assert len(assert_like_svc(*noisy([600, 600], 60, noise=1)).support_) > 1000


def test_equal_rows_with_different_labels():
    X, y, test = noisy([300, 300], 3)
    assert_like_svc(np.tile(X.round(), (3, 1)), np.concatenate([y, 1 - y, y]), test)


@pytest.mark.parametrize("outlier", [0, 1e5])
def test_offsets_and_outliers_do_not_reach_the_kernel(outlier):
    X, y, test = noisy([500, 500], 4)
    X[0] += outlier
    offset = np.array([1e9, -1e6, 0, 1e3])
    far = KernelSVM(gamma=0.3).fit(X + offset, y).decision_function(test + offset)
    np.testing.assert_allclose(far, SVC(C=10, gamma=0.3).fit(X, y).decision_function(test), atol=0.01)


def test_a_row_far_from_all_others_gets_the_bias():
    X, y, _ = noisy([50, 50], 2)
    model = KernelSVM().fit(X, y)
    assert model.decision_function([[1e200, -1e200]]) == pytest.approx(model.biases_[1, 0], abs=1e-6)


def test_memory_does_not_grow_with_the_square_of_the_rows():
    X, y, _ = noisy([6000, 6000], 2, noise=0.6)
    tracemalloc.start()
    model = KernelSVM(C=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.support_) > len(X) / 2
    assert peak < 4 * len(X) ** 2 / 20


def test_a_long_pair_reports_progress_and_can_be_interrupted():
    def interrupt(fraction):
        assert fraction < 1
        raise KeyboardInterrupt

    with progress.listen(interrupt), pytest.raises(KeyboardInterrupt):
        KernelSVM().fit(*noisy([600, 600], 2)[:2])


def test_sizes_and_widths_that_cannot_work_are_refused():
    with pytest.raises(Unsupported, match="weights"):
        KernelSVM().fit(np.zeros((300_000, 1)), np.arange(300_000) % 1000)
    with pytest.raises(ValueError, match="gamma"):
        KernelSVM(gamma=1).fit([[0], [1e9]], [0, 1])
