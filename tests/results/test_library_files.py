import sys
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from mlbench.models.bayes import GaussianBayes
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.results.model_file import load_model, save_model
from mlbench.results.model_file.libraries import CLASSES
from mlbench.results.model_file.state import Decoder, Encoder
from mlbench.schema import UserError

pytestmark = pytest.mark.filterwarnings("ignore")

PARAMS = {
    "sklearn": {"max_iter": 3, "min_samples_leaf": 3},
    "lightgbm": {
        "n_estimators": 3,
        "min_child_samples": 3,
        "min_data_per_group": 3,
        "verbose": -1,
        "n_jobs": 1,
    },
    "xgboost": {"n_estimators": 3, "enable_categorical": True, "n_jobs": 1},
    "catboost": {"iterations": 3, "verbose": False, "allow_writing_files": False, "thread_count": 1},
    "interpret": {"outer_bags": 1, "max_rounds": 3, "n_jobs": 1, "interactions": 1},
}
RNG = np.random.default_rng(0)
CODES = np.arange(120) % 3
NUMBERS = RNG.normal(size=(120, 2)) + CODES[:, None] / 2
FRAME = pd.DataFrame(
    {
        "mass": np.where(RNG.random(120) < 0.1, np.nan, NUMBERS[:, 0]),
        "site": pd.Categorical((CODES + (RNG.random(120) < 0.2)) % 3 * 2, range(6)),
    }
)
LABELS = {"text": np.array(["wren", "côte", "1"])[CODES], "bool": CODES > 0, "whole": CODES * 7 - 3}
LABELS["float"] = (CODES > 0) + 1.0


@pytest.fixture(params=PARAMS)
def library(request):
    pytest.importorskip(request.param)
    with threadpool_limits(1):
        yield request.param


def make(library):
    return resolve_name(CLASSES.get(library, "sklearn.ensemble:HistGradientBoostingClassifier"))(
        **PARAMS[library]
    )


def assert_same(after, before, X):
    np.testing.assert_array_equal(after.predict(X), before.predict(X), strict=True)
    np.testing.assert_array_equal(after.predict_proba(X), before.predict_proba(X), strict=True)
    np.testing.assert_array_equal(after.classes_, before.classes_, strict=True)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("X", [NUMBERS, FRAME], ids=["array", "categories"])
def test_a_library_model_answers_exactly_as_before(library, X, labels):
    y = np.unique(LABELS[labels], return_inverse=True)[1] if library == "xgboost" else LABELS[labels]
    options = {"cat_features": ["site"]} if library == "catboost" and X is FRAME else {}
    before = after = make(library).fit(X, y, **options)
    for _ in range(2):
        encoder = Encoder()
        after = Decoder(encoder.arrays.__getitem__).decode(encoder.encode(after))
        assert_same(after, before, X)


def test_ours_and_a_library_model_inside_scikit_learns(library, tmp_path):
    model = VotingClassifier([("ours", GaussianBayes()), ("theirs", make(library))], voting="soft")
    before = Pipeline([("prepare", Preprocessor()), ("model", model)]).fit(NUMBERS, LABELS["text"])
    save_model(tmp_path / "model", before, {})
    after, _ = load_model(tmp_path / "model")
    assert_same(after, before, NUMBERS)
    assert_same(clone(after).fit(NUMBERS, LABELS["text"]), before, NUMBERS)


def test_a_missing_library_names_the_extra(monkeypatch, request):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(UserError, match=r"not installed.*lightgbm.*extra \[tabular\]"):
        load_model(request.path.with_name("saved_models") / "format-2" / "lightgbm.mlbench")
