"""What Bayes, the SVM, the sigmoid network, k-means, the tree and the forest all promise."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from mlbench.models import progress
from mlbench.models.bayes import GaussianBayes
from mlbench.models.common.threads import parallel_map
from mlbench.models.forest import RandomForest
from mlbench.models.kmeans import KMeansClassifier
from mlbench.models.sigmoid import SigmoidNetwork
from mlbench.models.svm import KernelSVM
from mlbench.models.tree import DecisionTree

MODELS = {
    "bayes": GaussianBayes(),
    "svm": KernelSVM(),
    "sigmoid": SigmoidNetwork(),
    "kmeans": KMeansClassifier(8, n_init=1),
    "tree": DecisionTree(),
    "forest": RandomForest(5),
}
X, CODES = load_iris(return_X_y=True)
Y = np.array(["setosa", "versicolor", "virginica"])[CODES]


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def restored(model, **changes):
    copy = type(model).__new__(type(model))
    copy.__setstate__(model.__getstate__() | changes)
    return copy


def is_plain(value):
    if isinstance(value, dict | list):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, int | float | str | np.ndarray)


def test_passes_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


def test_stored_state_is_plain_and_predicts_alike(model):
    model.fit(X, Y)
    assert is_plain(model.__getstate__())
    copy = restored(model)
    copy.check_state()
    others = np.random.default_rng(0).uniform(0, 8, (500, 4))
    assert (copy.predict(others) == model.predict(others)).all()


@pytest.mark.parametrize("n_classes", [1, 2, 6])
def test_the_most_probable_class_is_the_predicted_one(model, n_classes):
    random = np.random.default_rng(n_classes)
    model.fit(random.normal(size=(120, 3)), np.arange(120) % n_classes)
    rows = random.normal(size=(3000, 3)) * random.choice([1, 10, 1e4], (3000, 1))
    probabilities = model.predict_proba(rows)
    assert (probabilities.argmax(axis=1) == model.predict(rows)).all()
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(restored(model).predict_proba(rows), probabilities)


def test_a_stored_array_that_is_cut_short_or_not_finite_is_refused(model):
    arrays = {name: a for name, a in model.fit(X, Y).__getstate__().items() if isinstance(a, np.ndarray)}
    for name, array in arrays.items():
        for damaged in (array[:0], array[None], None, np.full(array.shape, np.nan)):
            with pytest.raises(ValueError):
                restored(model, **{name: damaged}).check_state()


def test_repeatable_for_any_thread_count(model):
    rows, labels = make_classification(1800, 8, n_informative=5, n_classes=3, random_state=0)
    states = []
    for threads in (1, 2):
        if hasattr(model, "n_jobs"):
            model.set_params(n_jobs=threads)
        states.append(model.fit(rows, labels).__getstate__() | {"n_jobs": None})
    np.testing.assert_equal(*states)


def test_bytes_give_what_their_values_give(model):
    rows = (X * 30).astype(np.uint8)
    assert (model.fit(rows, Y).predict(rows) == clone(model).fit(rows * 1.0, Y).predict(rows * 1.0)).all()


def test_a_large_offset_changes_nothing(model):
    near, far = (model.fit(rows, Y).predict(rows) for rows in (X, X + 1e8))
    assert np.mean(near == far) > 0.98


@pytest.mark.parametrize("name", ["tree", "forest"])
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (-5, 1e-9)])
def test_trees_split_a_column_too_fine_for_float32_and_say_where_in_its_own_units(name, offset, unit):
    rows = offset + unit * np.repeat([[0.0, 0], [1, 0]], 20, axis=0)
    model = restored(clone(MODELS[name]).fit(rows, np.arange(40) // 20))
    assert model.predict(offset + unit * np.array([[0.4, 0], [0.6, 0]])).tolist() == [0, 1]
    assert (model.threshold_[0] - offset) / unit == pytest.approx(0.5, rel=1e-5)


def test_callers_on_several_threads_leave_the_blas_limit_as_it_was():
    with threadpool_limits(2, "blas"):
        first, second = (parallel_map(abs, [1], 1) for _ in range(2))
        for call in (first, second, first, second):
            next(call, None)
        assert {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"} == {2}


@pytest.mark.parametrize("name", ["bayes", "svm", "sigmoid"])
@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_a_unit_beyond_float32_changes_nothing(name, unit):
    plain, scaled = (clone(MODELS[name]).fit(rows, Y).predict(rows) for rows in (X, X * unit))
    assert (plain == scaled).all()


def test_one_class_and_constant_rows(model):
    assert model.fit(X[:20], Y[:20]).predict(X[-2:]).tolist() == ["setosa"] * 2
    if not isinstance(model, KMeansClassifier):  # scikit-learn warns of too few distinct points
        assert model.fit(np.ones((9, 2)), [0] + [1] * 8).predict([[1, 1]]).tolist() == [1]


@pytest.mark.parametrize("name", ["bayes", "kmeans", "tree"])
def test_explanations_agree_with_predictions_and_leave_the_model_alone(name):
    model = clone(MODELS[name]).fit(X, Y)
    before = pickle.dumps(model)
    rows = np.vstack([X, np.random.default_rng(0).uniform(-2, 10, (500, 4))])
    for explanation, label in zip(model.explain(rows), model.predict(rows), strict=True):
        assert explanation.label == explanation.winner.label == label
        assert explanation.rival is None or explanation.rival.label != label
    assert pickle.dumps(model) == before
    assert model.fit(X[:20], Y[:20]).explain(X[:1])[0].rival is None


@pytest.mark.parametrize("name", ["bayes", "svm", "sigmoid", "forest"])
def test_progress_ends_at_one(name):
    heard = []
    with progress.listen(heard.append):
        clone(MODELS[name]).fit(X, Y)
    assert heard == sorted(heard)
    assert heard[-1] == 1


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("bayes", "regularization", -1),
        ("svm", "C", 0),
        ("svm", "gamma", "wide"),
        ("sigmoid", "activation", "relu"),
        ("sigmoid", "bounds", (1, 0)),
        ("kmeans", "n_clusters", 2.5),
        ("tree", "max_features", "all"),
        ("forest", "n_estimators", 0),
    ],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    with pytest.raises(ValueError, match=parameter):
        clone(MODELS[name]).set_params(**{parameter: value}).check_params()
