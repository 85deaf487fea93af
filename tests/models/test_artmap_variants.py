"""PrototypeARTMAP and KernelARTMAP, as their users see them."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from mlbench import KernelARTMAP, PrototypeARTMAP

both = pytest.mark.parametrize("make", [KernelARTMAP, PrototypeARTMAP])


def blobs(n, classes=3, width=4):
    return make_blobs(n, width, centers=classes, random_state=0)


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(make):
    check_estimator(make())


@both
@pytest.mark.parametrize("capacity", [150, 12_000])
def test_batches_threads_and_saving_do_not_change_the_model(make, capacity):
    X, y = make_moons(900, noise=0.3, random_state=0)
    whole, pieces = make(max_categories=capacity, n_jobs=2).fit(X, y), make(max_categories=capacity, n_jobs=1)
    for rows in np.split(np.arange(900), [1, 150, 401]):
        pieces = pickle.loads(pickle.dumps(pieces.partial_fit(X[rows], y[rows])))
        pieces.check_state()
    assert np.array_equal(pieces.predict_proba(X), whole.predict_proba(X))


@both
def test_memory_is_bounded_and_new_classes_come_at_any_time(make):
    X, y = blobs(9000, classes=6)
    names, model = np.array(list("fedcba"))[y], make(30, max_categories=200)
    for count, name in enumerate("cfadbe", 1):
        model.partial_fit(X[names == name], names[names == name])
        assert len(model.classes_) == count and model.n_categories_ <= 200
    assert model.details_.get("centres", model.details_.get("prototypes")) <= 30
    assert model.details_["learning_parameters"] <= 200 * (3 * 4 + 3) + 1024 * 4
    assert model.score(X, names) > make(30, max_categories=200).fit(X, names).score(X, names) - 0.01 > 0.95


@both
def test_a_declared_class_has_no_probability_until_it_has_rows(make):
    X, y = blobs(90)
    model = make().partial_fit(X[y != 1], y[y != 1], classes=[0, 1, 2])
    assert not model.predict_proba(X)[:, 1].any()
    assert model.partial_fit(X[y == 1][:5], [1] * 5).score(X, y) > 0.95


@both
@pytest.mark.parametrize(("rows", "capacity"), [(600, 12_000), (12_000, 1500)])
def test_probabilities_are_close_to_the_true_ones(make, rows, capacity):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows + 1000, 5))
    truth = expit(1.5 * X[:, 0] + X[:, 1] * X[:, 2] - 1)
    model = make(max_categories=capacity).fit(X[1000:], (random.random(len(X)) < truth)[1000:])
    probabilities = model.predict_proba(X[:1000])
    assert np.abs(probabilities[:, 1] - truth[:1000]).mean() < (0.09 if rows < 1000 else 0.05)
    assert np.array_equal(model.predict(X[:1000]), probabilities[:, 1] > probabilities[:, 0])


@both
@pytest.mark.parametrize("capacity", [200, 12_000])
def test_tails_units_outliers_and_idle_columns_cost_little(make, capacity):
    X, y = make_classification(1000, 6, n_informative=4, class_sep=1.5, random_state=0)
    spoiled = np.column_stack(
        [np.exp(X[:, :3] * 2), X[:, 3:] * [1e-30, 1e30, 1] + [0, 0, 1e9], np.ones(1000)]
    )
    spoiled[0, 0], spoiled[1, 3] = 1e250, 9999
    clean, dirty = (
        make(max_categories=capacity).fit(A[:500], y[:500]).score(A[500:], y[500:]) for A in (X, spoiled)
    )
    assert dirty > clean - 0.03 > 0.85


@both
def test_a_rare_class_in_a_rare_category_survives_merging(make):
    random = np.random.default_rng(0)
    X = np.column_stack(
        [random.normal(size=(8000, 3)), np.eye(4)[random.choice(4, 8000, p=[0.5, 0.3, 0.19, 0.01])]]
    )
    y = (X[:, -1] == 1) & (X[:, 0] > 0)
    model = make(max_categories=500).fit(X[:5000], y[:5000])
    assert roc_auc_score(y[5000:], model.predict_proba(X[5000:])[:, 1]) > 0.995
    assert model.predict(X[5000:])[y[5000:]].mean() > 0.6


def test_a_class_too_rare_for_a_plain_sample_still_shapes_the_metric():
    X = np.random.default_rng(0).normal(size=(20_000, 12))
    y = X[:, 2] + X[:, 5] > 3.9  # 0.3% of the rows
    weights = KernelARTMAP(100).fit(X, y)._ready()[0].kernel.metric.weights[:12]
    assert set(np.argsort(weights)[-2:]) == {2, 5}


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([[1, 2]], ["a"], ["a"]),
        ([[0], [1]], [0, 1], [0, 1]),
        ([[0, 5], [1, 3], [2, 9]], [2, 1, 0], [2, 1, 0]),
        ([[3, 3]] * 5, [1, 0, 1, 1, 1], [1] * 5),
        ([[0]] * 40 + [[1]] * 40, [0] * 30 + [1] * 40 + [0] * 10, [0] * 40 + [1] * 40),
    ],
)
def test_tiny_and_repeated_rows(make, X, y, expected):
    for capacity in (2, 12_000):
        assert make(max_categories=capacity).fit(X, y).predict(X).tolist() == expected


@both
def test_more_classes_than_the_caps(make):
    X, y = blobs(900, classes=150, width=12)
    # The prototypes score from 0.84 to 0.92, by seed. Ten of them, or twenty categories, could not pass 0.2.
    assert make(10, max_categories=20).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.8


@both
def test_a_refused_batch_leaves_the_model_as_it_was(make):
    X, y = blobs(60)
    model = make().fit(X, y)
    before = model.predict_proba(X)
    for bad in X * np.nan, X * 1e305, X[:7]:
        for learn in model.fit, model.partial_fit:
            with pytest.raises(ValueError):
                learn(bad, y + 5)
    assert np.array_equal(model.predict_proba(X), before)


@both
def test_one_thread_predicts_while_another_teaches(make):
    X, y = blobs(120, classes=6)
    model = make().fit(X[y == 5], y[y == 5])

    def teach():
        for label in range(5):
            model.partial_fit(X[y == label], y[y == label]).predict(X[:1])

    with ThreadPoolExecutor(1) as pool:
        teaching = pool.submit(teach)
        while not teaching.done():
            assert (model.predict(X[y == 5]) == 5).mean() > 0.8
        teaching.result()


def arrays_in(state):
    for name, value in state.items():
        if isinstance(value, dict):
            yield from arrays_in(value)
        elif isinstance(value, np.ndarray) and name != "classes_":
            yield state, name


@both
def test_a_stored_array_of_the_wrong_shape_is_refused(make):
    state = make(max_categories=40).fit(*blobs(90)).__getstate__()
    for holder, name in arrays_in(state):
        whole, holder[name] = holder[name], holder[name][1:]
        with pytest.raises(ValueError):
            damaged = make()
            damaged.__setstate__(state)
            damaged.check_state()
        holder[name] = whole


def test_at_most_five_prototypes_give_the_answer_and_real_rows_stand_behind_them():
    X, y = make_classification(2000, 8, n_informative=5, n_classes=3, flip_y=0.1, random_state=0)
    X, y = X * 50 + 1000, np.array(["x", "y", "z"])[y]
    model = PrototypeARTMAP(max_categories=600).fit(X[:1500], y[:1500])
    explanations, faithful = model.explain(X[1500:]), 0
    assert [each.label for each in explanations] == model.predict(X[1500:]).tolist()
    for each in explanations:
        votes = Counter()
        for shown in each.neighbors:
            votes[shown.label] += shown.weight
            assert np.array_equal(shown.lower, model.prototypes_[shown.index])
            assert set(y[list(shown.rows)]) == {shown.label}
        faithful += votes.most_common(1)[0][0] == each.label
        assert len({shown.index for shown in (*each.neighbors, each.winner, each.rival)}) <= 5
        assert each.winner.label == each.label != each.rival.label
        assert each.contributions.sum() == pytest.approx(each.rival.value**2 - each.winner.value**2)
    assert faithful == 500
    assert sum(each.weight for each in model.overview()) == pytest.approx(1, abs=1e-4)


def test_the_prototypes_shown_are_the_ones_that_vote():
    X, y = blobs(200)
    model = PrototypeARTMAP().fit(np.exp(X), y)
    explanations = enumerate(model.explain(model.prototypes_))
    distances = [shown.value for i, each in explanations for shown in each.neighbors if shown.index == i]
    assert len(distances) >= 3 and max(distances) < 1e-4


def test_relevance_finds_the_features_that_matter():
    X = np.random.default_rng(0).normal(size=(800, 12))
    relevance = PrototypeARTMAP().fit(X, X[:, 3] * X[:, 7] > 0).feature_relevance_
    assert relevance[[3, 7]].sum() > 0.8 and relevance.sum() == pytest.approx(1)
