"""FuzzyARTMAP as people call it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from mlbench import FuzzyARTMAP
from mlbench.models.artmap.fuzzy_artmap import METRICS
from tests.models.native_cases import as_bytes, clustered

X, y = clustered(0, 300, 6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("metric", ["choice", "mean"])
def test_scikit_learn_checks(metric):
    results = check_estimator(FuzzyARTMAP(metric=metric))
    assert "failed" not in {result["status"] for result in results}


def test_grid_search_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), clone(FuzzyARTMAP()))
    search = GridSearchCV(pipeline, {"fuzzyartmap__rho": [0, 0.9]}, cv=3).fit(X, y)
    assert search.best_score_ > 0.6


def read_only(rows):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


def unaligned(rows):
    return np.frombuffer(b"\0" + rows.astype(float).tobytes(), float, offset=1).reshape(rows.shape)


@pytest.mark.parametrize("bounds", [None, (0, 255)])
@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        np.asfortranarray,
        read_only,
        unaligned,
        np.ndarray.tolist,
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        *(
            lambda rows, dtype=dtype: rows.astype(dtype)
            for dtype in ("i2", "i8", "u8", "f2", "f4", "f8", ">f8", "O")
        ),
    ],
)
def test_the_same_values_give_the_same_model(form, bounds):
    rows = as_bytes(X)
    expected, model = FuzzyARTMAP(bounds=bounds).fit(rows, y), FuzzyARTMAP(bounds=bounds).fit(form(rows), y)
    assert_array_equal(model.lower_, expected.lower_)
    assert_array_equal(model.upper_, expected.upper_)
    assert_array_equal(model.best_categories(form(rows // 2)), expected.best_categories(rows // 2))


def test_floats_are_never_rounded():
    rows = [[0.1], [0.1 + 1e-12], [300.0], [-2.0]]
    model = FuzzyARTMAP(rho=1, bounds=(0, 1), metric="manhattan").fit(rows, list("abcd"))
    assert model.lower_.tolist() == rows
    assert model.predict(rows).tolist() == list("abcd")


def test_a_byte_model_answers_fractions_exactly():
    model = FuzzyARTMAP(rho=1, bounds=(0, 255)).fit(np.uint8([[10], [11]]), ["a", "b"])
    assert model.predict([[10.499], [10.501]]).tolist() == ["a", "b"]


def test_rho_zero_as_an_integer_gives_one_box_per_separate_class():
    assert FuzzyARTMAP(rho=0).fit([[0], [1], [8], [9]], list("aabb")).upper_.tolist() == [[1], [9]]


def test_a_constant_feature_takes_the_widest_range():
    model = FuzzyARTMAP().fit([[0, 5, 1], [10, 5, 3]], ["a", "b"])
    assert model.spans_.tolist() == [10, 10, 2]
    assert model.predict([[1, 5, 1], [9, 6, 3]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("metric", METRICS)
def test_far_values_get_the_nearer_ends_class(metric):
    model = FuzzyARTMAP(rho=0.4, metric=metric).fit([[0.0], [0.1], [0.2]], ["wide", "wide", "point"])
    assert model.predict([[-2.0], [-1e9], [5.0]]).tolist() == ["wide", "wide", "point"]


def test_values_outside_the_bounds_are_learned_as_they_are():
    model = FuzzyARTMAP(bounds=(0, 1)).fit([[1.0], [3.0], [9.0]], list("abc"))
    assert model.predict([[1.2], [3.1], [50.0]]).tolist() == list("abc")


def test_equal_rows_with_different_labels_go_to_the_oldest():
    model = FuzzyARTMAP().fit([[0.5, 0.5]] * 3, ["b", "a", "b"])
    assert model.category_labels_.tolist() == ["b", "a"]
    assert model.predict([[0.5, 0.5]]).tolist() == ["b"]


def test_a_new_class_arrives_in_partial_fit():
    model = FuzzyARTMAP(bounds=(0, 1)).partial_fit([[0.5]], ["m"], classes=["m", "z"])
    model.partial_fit([[0.0]], ["a longer name"]).partial_fit([[1.0]], ["z"])
    assert model.classes_.tolist() == ["a longer name", "m", "z"]
    assert model.predict([[0.1], [0.5], [0.9]]).tolist() == ["a longer name", "m", "z"]


@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2], [1, 2]]])
def test_a_first_batch_without_a_range_asks_for_bounds(rows):
    model = FuzzyARTMAP()
    with pytest.raises(ValueError, match="bounds"):
        model.partial_fit(rows, [0] * len(rows))
    assert not hasattr(model, "classes_")


def test_a_refit_forgets():
    model = FuzzyARTMAP().fit(X, y).fit([[0], [1]], ["no", "yes"])
    assert (model.classes_.tolist(), model.n_categories_) == (["no", "yes"], 2)


@pytest.mark.parametrize("metric", METRICS)
def test_predicting_changes_nothing_and_a_pickle_goes_on_learning(metric):
    model = FuzzyARTMAP(metric=metric).fit(X[:200], y[:200])
    stored = pickle.dumps(model)
    model.predict(X * 3 - 1)
    assert pickle.dumps(model) == stored
    copy = pickle.loads(stored).partial_fit(X[200:], y[200:])
    assert_array_equal(
        copy.best_categories(X + 0.01), model.partial_fit(X[200:], y[200:]).best_categories(X + 0.01)
    )


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        ([[np.nan] * 6], [9], "NaN"),
        ([[-np.inf] * 6], [9], "infinity"),
        ([[1e200] * 6], [9], "1e100"),
        ([[0.5] * 5], [9], "5 features"),
        ([[0.5] * 6], ["nine"], "all text or all numbers"),
        ([[0.5] * 6], [0.5], "continuous"),
    ],
)
def test_a_bad_batch_is_named_and_changes_nothing(rows, labels, cause):
    model = FuzzyARTMAP().fit(X, y)
    stored = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(np.array(rows), labels)
    if labels == [9]:
        with pytest.raises(ValueError, match=cause):
            model.predict(np.array(rows))
    assert pickle.dumps(model) == stored


def test_a_failed_refit_keeps_the_model():
    model = FuzzyARTMAP().fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit([[0.0], [np.nan]], [7, 8])
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("rho", rho) for rho in (-0.1, 1.01, np.nan, "high", None)),
        *(("bounds", bounds) for bounds in (3, (1, 0), (0, np.inf), (0, [1, 2]), (0, 1, 2), "ab")),
        ("alpha", 0),
        ("beta", 0),
        ("match_tracking", "MT"),
        ("metric", "cosine"),
        ("epochs", 1.5),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        FuzzyARTMAP(**{name: value}).fit(X, y)


def test_means_cannot_be_asked_for_after_the_fit():
    with pytest.raises(ValueError, match="needs a new fit"):
        FuzzyARTMAP().fit(X, y).set_params(metric="mean").predict(X)


@pytest.mark.parametrize("metric", METRICS)
def test_explanations_agree_with_predictions_and_add_up(metric):
    model = FuzzyARTMAP(0.8, metric=metric).fit(X[:200], y[:200])
    explanations = model.explain(X[200:] * 1.2)
    assert [each.label for each in explanations] == model.predict(X[200:] * 1.2).tolist()
    for each in explanations:
        winner, rival = each.winner, each.rival
        assert set(y[list(winner.rows)]) == {each.label} != {rival.label}
        assert_array_equal(X[list(winner.rows)].min(axis=0), winner.lower)
        assert_array_equal(X[list(winner.rows)].max(axis=0), winner.upper)
        if metric == "choice":
            assert winner.value >= rival.value
        else:
            power = 1 if metric == "manhattan" else 2
            assert_allclose(each.contributions.sum(), rival.value**power - winner.value**power, atol=1e-12)


def test_one_class_has_no_rival():
    assert FuzzyARTMAP().fit([[0], [1]], [4, 4]).explain([[0.2]])[0].rival is None
