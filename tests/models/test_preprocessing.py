import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from mlbench.cells.words import MAX_CATEGORIES
from mlbench.models.common.preprocessing import BLOCK_ROWS, Preprocessor

PEERS = {"none": FunctionTransformer, "range": MinMaxScaler, "standard": StandardScaler}
TABLE = pd.DataFrame({"site": ["b", "a", None, "b"], "mass": [1.0, np.nan, 3.0, 5.0]})


@pytest.mark.parametrize("scaling", PEERS)
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_numbers_match_scikit_learn_on_unseen_rows(scaling, wrap):
    rng = np.random.default_rng(0)
    X = rng.normal([0, 1e6, 7, 0], [1, 1e3, 0, 1e-3], (BLOCK_ROWS + 300, 4))
    X[rng.random(X.shape) < 0.1] = np.nan
    X[200:] *= 3
    peer = make_pipeline(SimpleImputer(strategy="median"), PEERS[scaling]()).fit(X[:200])
    ours = Preprocessor(scaling).fit(wrap(X[:200]))
    rows, gaps = np.hsplit(ours.transform(wrap(X[200:])), 2)
    assert np.array_equal(gaps, np.isnan(X[200:]))
    np.testing.assert_allclose(rows, peer.transform(X[200:]), atol=1e-9)
    np.testing.assert_allclose(ours.to_user_units(rows), peer[0].transform(X[200:]), atol=1e-9)
    assert np.isnan(X).any()


@pytest.mark.parametrize("scaling", ["none", "standard"])
def test_bounded_bytes_pass_untouched(scaling):
    X = np.arange(12, dtype=np.uint8).reshape(4, 3)
    fitted = Preprocessor(scaling, (0, 255)).fit(X)
    assert fitted.transform(X) is X and fitted.bounds_ == (0, 255)


def test_range_uses_the_bounds_not_the_rows():
    X = np.array([[10, 20], [30, 250]], np.uint8)
    fitted = Preprocessor("range", (20, 220)).fit(X)
    np.testing.assert_allclose(fitted.transform(X), [[-0.05, 0], [0.05, 1.15]], rtol=1e-6)
    assert fitted.bounds_ == (0, 1)


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_text_is_encoded_from_the_training_rows_alone(dtype):
    fitted = Preprocessor("range").fit(TABLE.astype({"site": dtype})[:3])
    assert fitted.get_feature_names_out().tolist() == [
        "mass",
        "site=(missing)",
        "site=a",
        "site=b",
        "mass=(missing)",
    ]
    new = pd.DataFrame({"mass": [np.nan, 5.0, 1.0], "site": ["a", "unseen", None]}).astype({"site": dtype})
    assert fitted.transform(new).tolist() == [[0.5, 0, 1, 0, 1], [2, 0, 0, 0, 0], [0, 1, 0, 0, 0]]


def test_only_the_commonest_values_get_a_column():
    frame = pd.DataFrame({"town": [f"t{i}" for i in range(300)] + ["zürich"] * 2})
    names = Preprocessor().fit(frame).get_feature_names_out()
    assert len(names) == MAX_CATEGORIES and "town=zürich" in names


@pytest.mark.parametrize("column", [[np.nan] * 3, [0.1] * 3, [1e300, -1e300, 0], [1e-300, 2e-300, 0]])
def test_awkward_columns_stay_finite(column):
    fitted = Preprocessor().fit(np.array(column)[:, None])
    fitted.check_state()
    assert np.abs(fitted.transform(np.array(column)[:, None])).max() < 2


def test_other_columns_are_refused():
    fitted = Preprocessor().fit(TABLE)
    with pytest.raises(ValueError, match="2 columns were fitted"):
        fitted.transform(TABLE[["mass"]])
    with pytest.raises(ValueError, match="lack the fitted columns"):
        fitted.transform(TABLE.rename(columns={"mass": "weight"}))


def test_native_keeps_gaps_and_codes_categories():
    fitted = Preprocessor("none", categories="native").fit(TABLE)
    rows = fitted.transform(TABLE.assign(site=["a", "unseen", None, "B"]))
    np.testing.assert_array_equal(rows.f0, TABLE.mass)
    assert rows.f1.dtype == "category" and rows.f1.tolist() == [1, 3, 0, 2]
    assert fitted.get_feature_names_out().tolist() == ["mass", "site"]
    assert isinstance(Preprocessor(categories="native").fit_transform(TABLE[["mass"]]), np.ndarray)


@pytest.mark.parametrize("classes", [2, 7])
def test_class_shares_stand_in_for_too_many_columns(monkeypatch, classes):
    monkeypatch.setattr("mlbench.models.common.categories.MAX_ONE_HOT_CELLS", 1_000_000)
    codes = np.random.default_rng(0).integers(70, size=25_000)
    frame = pd.DataFrame({"town": codes.astype(str), "side": (codes % 2).astype(str), "mass": 1.0})
    fitted = Preprocessor("range").fit(frame, codes % classes)
    fitted.check_state()
    rows = fitted.transform(frame)
    assert rows.shape[1] == len(fitted.get_feature_names_out()) == 3 + min(4, classes - 1)
    assert rows.min() >= 0 and rows.max() <= 1
    assert DecisionTreeClassifier().fit(rows[:999], codes[:999] % classes).score(rows, codes % classes) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scaling", ["standard", "range"])
def test_the_largest_numbers_scale_without_overflow(scaling):
    rows = np.array([[0.1, 1.5e308], [0.2, 1.7e308], [0.3, 1.7e308], [0.4, 0.0]])
    prepare = Preprocessor(scaling).fit(rows)
    assert prepare.fill_[1] == pytest.approx(1.6e308)
    assert prepare.transform(np.array([[1e308, 0], [-1e308, 0]]))[:, 0].tolist() == [1e15, -1e15]
