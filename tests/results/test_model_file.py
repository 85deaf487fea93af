import io
import json
import pickle
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils import all_estimators
from threadpoolctl import threadpool_limits

from mlbench.models.artmap import FuzzyARTMAP
from mlbench.models.bayes import GaussianBayes
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.results.model_file import is_whole, load_model, save_model
from mlbench.results.model_file.format1 import SKLEARN
from mlbench.results.model_file.state import Decoder, Encoder
from mlbench.schema import UserError

FOLDER = Path(__file__).with_name("saved_models")
RELEASED = sorted(FOLDER.glob("format-*/*.mlbench"))
NEEDS = {"cnn": "torch", "mlp": "torch", "ebm": "interpret"} | {
    n: n for n in ("lightgbm", "xgboost", "catboost")
}
X, Y = load_iris(return_X_y=True)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On data this small, scikit-learn's threads only wait for each other."""
    with threadpool_limits(1):
        yield


def released(name):
    return FOLDER / "format-1" / f"{name}.mlbench"


def skip_without_library(path):
    if library := NEEDS.get(path.stem.partition("_")[0]):
        pytest.importorskip(library)


def rows_of(info):
    return pd.DataFrame(info["rows"]) if isinstance(info["rows"], dict) else info["rows"]


def fitted(model, y=Y):
    return Pipeline([("prepare", Preprocessor("range")), ("model", model)]).fit(X[::2], y[::2])


def unpack(path):
    with np.load(path) as archive:
        members = {name: archive[name] for name in archive.zip.namelist()}
    return json.loads(members.pop("manifest.json")), members


def repack(path, manifest, arrays, compression=zipfile.ZIP_STORED):
    """A file whose checksums are right, whatever it holds."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array)
    return path


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_opens_and_saves_again(path, tmp_path):
    skip_without_library(path)
    pipeline, info = load_model(path)
    save_model(tmp_path / "again", pipeline, {})
    for model in (pipeline, load_model(tmp_path / "again")[0]):
        assert np.array_equal(model.predict(rows_of(info)), info["labels"])
        for key, method in (("probabilities", "predict_proba"), ("scores", "decision_function")):
            if key in info:
                np.testing.assert_allclose(getattr(model, method)(rows_of(info)), info[key], atol=1e-6)


def test_every_built_in_model_has_a_released_file():
    manifests = "".join(json.dumps(unpack(path)[0]) for path in RELEASED)
    configs = [yaml.safe_load(path.read_text()) for path in FOLDER.parents[2].glob("conf/model/*.yaml")]
    targets = {config.get("_target_", "") for config in configs}
    ours = {target.rpartition(".")[2] for target in targets if target.startswith("mlbench.")}
    ours.discard("RiverClassifier")
    assert len(ours) > 10 and not {name for name in ours if not re.search(f'[."]{name}"', manifests)}


LISTED = " ".join(SKLEARN.values()).split()
NEEDS_PARTS = ("OneVs", "Voting")
CLASSIFIERS = [
    kind for name, kind in all_estimators("classifier") if name in LISTED and not name.startswith(NEEDS_PARTS)
]
COMPOUND = [
    make_pipeline(PCA(2), SVC(kernel="poly")),
    VotingClassifier([("line", LogisticRegression()), ("near", KNeighborsClassifier())], voting="soft"),
    VotingClassifier([("ours", GaussianBayes()), ("theirs", make_pipeline(PCA(2), GaussianBayes()))]),
    CalibratedClassifierCV(BaggingClassifier(GaussianBayes(), 2), method="isotonic", cv=2),
    OneVsRestClassifier(KNeighborsClassifier(algorithm="ball_tree", metric="manhattan")),
    OneVsOneClassifier(make_pipeline(SelectKBest(k=3), KMeans(3), Nystroem(n_components=5), SVC())),
    GridSearchCV(SVC(), {"C": [1, 2]}, scoring="f1_macro", cv=StratifiedKFold(2)),
    HistGradientBoostingClassifier(max_iter=2, early_stopping=True, scoring=None),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("y", [np.array(["a", "b", "c"])[Y], Y % 2], ids=["three", "two"])
@pytest.mark.parametrize("model", CLASSIFIERS + COMPOUND, ids=lambda model: getattr(model, "__name__", None))
def test_scikit_learn_models_score_exactly_as_before(model, y, tmp_path):
    if isinstance(model, type):
        quick = {"n_estimators": 3, "max_iter": 8, "Cs": 1, "min_samples_leaf": 2}
        model = model(**{key: value for key, value in quick.items() if key in model().get_params()})
    before = fitted(model, y)
    save_model(tmp_path / "model", before, {})
    after, _ = load_model(tmp_path / "model")
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(before, method):
            np.testing.assert_array_equal(getattr(after, method)(X), getattr(before, method)(X))


@pytest.mark.parametrize("kind", [FuzzyARTMAP, GaussianBayes])
def test_a_loaded_model_explains_and_goes_on_learning(kind, tmp_path):
    before = fitted(kind())
    save_model(tmp_path / "model", before, {})
    models, rows = (before[-1], load_model(tmp_path / "model")[0][-1]), before[0].transform(X)
    values = [
        [e.winner.value for e in model.partial_fit(rows[1::2], Y[1::2]).explain(rows)] for model in models
    ]
    assert values[0] == values[1]


def test_a_column_transformer_can_be_stored():
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.array(["a", "b", "c"])[Y]})
    numbers = make_column_selector(dtype_include=np.number)
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", numbers))
    before, encoder = make_pipeline(columns, LogisticRegression()).fit(frame, Y), Encoder()
    after = Decoder(encoder.arrays.__getitem__).decode(encoder.encode(before))
    assert np.array_equal(after.predict_proba(frame), before.predict_proba(frame))


def test_info_comes_back_as_it_was(tmp_path):
    info = {"a": (1, [None, True]), "b": {2: float("inf")}, "c": np.float32(0.1), "d": {"array": "0.npy"}}
    save_model(tmp_path / "model", fitted(SVC()), info)
    assert repr(load_model(tmp_path / "model")[1]) == repr(info)


class Mine(LogisticRegression):
    pass


@pytest.mark.parametrize(
    "model",
    [Mine(), GaussianProcessClassifier(optimizer=None), KNeighborsClassifier(weights=lambda d: d + 1)],
)
def test_what_cannot_be_stored_says_so_and_leaves_nothing(model, tmp_path):
    with pytest.raises(UserError, match=f"{type(model).__name__} cannot be saved: .* without running code"):
        save_model(tmp_path / "model", fitted(model), {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name",
    [
        "bystander.Thing",
        "sklearn.bystander.Thing",
        "sklearn.svm.OneClassSVM",
        "mlbench.models.common.base.np",
    ],
)
def test_a_name_off_the_list_is_not_imported(name, tmp_path, monkeypatch):
    (tmp_path / "bystander.py").write_text("class Thing: pass")
    monkeypatch.syspath_prepend(tmp_path)
    manifest, arrays = unpack(released("bayes"))
    manifest["steps"]["model"]["estimator"] = name
    with pytest.raises(UserError, match="may not hold"):
        load_model(repack(tmp_path / "model", manifest, arrays))
    assert "bystander" not in sys.modules


def test_skops_imports_no_name_off_the_list(tmp_path, monkeypatch):
    (tmp_path / "bystander.py").write_text("class SVC: pass")
    monkeypatch.syspath_prepend(tmp_path)
    save_model(tmp_path / "model", fitted(SVC()), {})
    manifest, arrays = unpack(tmp_path / "model")
    member, changed = manifest["steps"]["model"]["skops"]["bytes"]["array"], io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(arrays[member].tobytes())) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(type(SVC()).__module__.encode(), b"bystander"))
    arrays[member] = np.frombuffer(changed.getvalue(), np.uint8)
    with pytest.raises(UserError, match=r"bystander\.SVC cannot be loaded without running code"):
        load_model(repack(tmp_path / "model", manifest, arrays))
    assert "bystander" not in sys.modules


def test_pickles_are_never_opened(tmp_path, monkeypatch):
    manifest, arrays = unpack(released("bayes"))
    repack(tmp_path / "inside", manifest, {name: array.astype(object) for name, array in arrays.items()})
    (tmp_path / "whole").write_bytes(pickle.dumps(fitted(SVC())))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    for name in ("inside", "whole"):
        with pytest.raises(UserError, match="damaged, or is not an mlbench model file"):
            load_model(tmp_path / name)


def test_a_newer_or_compressed_file_is_refused(tmp_path):
    manifest, arrays = unpack(released("bayes"))
    with pytest.raises(UserError, match="format 3, from a newer mlbench"):
        load_model(repack(tmp_path / "model", manifest | {"version": 3}, arrays))
    with pytest.raises(UserError, match="compressed"):
        load_model(repack(tmp_path / "model", manifest, arrays, zipfile.ZIP_DEFLATED))


def test_another_scikit_learn_must_give_the_saved_answer(tmp_path):
    save_model(path := tmp_path / "model", before := fitted(LogisticRegression()), {})
    manifest, arrays = unpack(path)
    manifest["scikit_learn"] = "1.2.3"
    assert np.array_equal(load_model(repack(path, manifest, arrays))[0].predict(X), before.predict(X))
    manifest["blank_row"] = np.roll(manifest["blank_row"], 1).tolist()
    with pytest.raises(UserError, match=r"saved with scikit-learn 1\.2\.3, .* probabilities are not those"):
        load_model(repack(path, manifest, arrays))


def test_a_cut_or_changed_byte_is_refused_or_harmless(tmp_path):
    whole, path = released("bayes").read_bytes(), tmp_path / "model"
    means = load_model(released("bayes"))[0][-1].means_
    assert is_whole(released("bayes")) and not is_whole(path)
    for at in range(0, len(whole), 41):
        path.write_bytes(whole[:at])
        assert not is_whole(path)
        with pytest.raises(UserError):
            load_model(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            assert np.array_equal(load_model(path)[0][-1].means_, means)
        except UserError as error:
            assert "is damaged" in str(error)


def slots(value):
    """Each (container, key) of a manifest's fitted state."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize(
    "name, field, change, cause",
    [
        ("sklearn_forest", "left_child", lambda a: np.where(a > 0, 10**6, a), "children must follow it"),
        ("sklearn_forest", "right_child", lambda a: np.where(a > 0, 0, a), "children must follow it"),
        ("sklearn_forest", "feature", lambda a: a + 99, "feature that the model does not have"),
        ("sklearn_forest", "values", lambda a: a[1:], "values_"),
        ("sklearn_forest", "classes_", lambda a: a[1:], "damaged"),
        ("sklearn_histograms", "feature_idx", lambda a: a - 99, "feature that the model does not have"),
        ("sklearn_histograms", "is_leaf", np.zeros_like, "children must follow it"),
        ("sklearn_histograms", "is_categorical", np.ones_like, "tests a category"),
        ("sklearn_boosting", "class_prior_", lambda a: a[:2], "start_"),
        ("sklearn_svc", "_n_support", lambda a: a + np.array([99, -99, 0], a.dtype), "counts_"),
        ("sklearn_svc", "_dual_coef_", lambda a: a[:, 1:], "dual_coef_"),
        ("sklearn_svc", "_intercept_", lambda a: a[1:], "intercept_"),
        ("sklearn_neighbors", "_y", lambda a: a + 9, "out of bounds"),
        ("sklearn_linear", "classes_", lambda a: a[1:], "classes do not match"),
        ("sklearn_boosting", "classes_", lambda a: a[None], "damaged"),
        ("bayes", "scale_", np.zeros_like, "not positive"),
        ("bayes", "means_", lambda a: a[1:], "means_"),
    ],
)
def test_inconsistent_arrays_never_reach_compiled_code(name, field, change, cause, tmp_path):
    manifest, arrays = unpack(released(name))
    member = next(box[key]["array"] for box, key in slots(manifest["steps"]) if key == field)
    with pytest.raises(UserError, match=cause):
        load_model(repack(tmp_path / "model", manifest, arrays | {member: change(arrays[member])}))


@pytest.mark.parametrize("field, value", [("bounds", 1), ("layout_", None), ("text_columns_", [7])])
def test_an_inconsistent_preprocessor_is_refused(field, value, tmp_path):
    manifest, arrays = unpack(released("bayes"))
    manifest["steps"]["prepare"]["state"][field] = value
    with pytest.raises(UserError, match="is damaged"):
        load_model(repack(tmp_path / "model", manifest, arrays))


ARRAY_CHANGES = [
    *(
        lambda a: a[1:],
        lambda a: a[:0],
        lambda a: a[..., 1:],
        lambda a: a[None],
        lambda a: a.T,
        lambda a: a[::-1],
    ),
    *(lambda a: np.concatenate([a, a]), lambda a: a.astype(str), np.zeros_like),
    *(lambda a, fill=fill: np.full(a.shape, fill).astype(a.dtype) for fill in (-1, 1, 2**31 - 1)),
    *(lambda a, fill=fill: np.full(a.shape, fill) for fill in (np.nan, 0.5, 2**40)),
]
VALUES = [None, -1, 0, 1, 7, 2**31, 2**70, 0.5, {"float": "nan"}, "x", [], [1, 2], True]


# Other libraries' own formats go to their compiled code unchecked; see docs/saved-models.md.
CHECKED = [path for path in RELEASED if not re.search('"(skops|library)":', json.dumps(unpack(path)[0]))]


def mutate(manifest, arrays, rng):
    """Change or delete one value or array. Returns what was done."""
    places = list(slots(manifest["steps"]))
    held = [(box, key) for box, key in places if isinstance(box[key], dict) and "array" in box[key]]
    if rng.random() < 0.5:
        (box, key), choice = held[rng.integers(len(held))], rng.integers(len(ARRAY_CHANGES))
        arrays[box[key]["array"]] = ARRAY_CHANGES[choice](np.atleast_1d(arrays[box[key]["array"]]))
        return f"{key}: change {choice}"
    (box, key), choice = places[rng.integers(len(places))], rng.integers(len(VALUES) + 1)
    if choice == len(VALUES):
        del box[key]
        return f"{key} deleted"
    box[key] = VALUES[choice]
    return f"{key} = {VALUES[choice]}"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", CHECKED, ids=lambda path: path.stem)
def test_a_mutated_file_is_refused_or_gives_a_label_for_each_row(source, tmp_path):
    skip_without_library(source)
    rows, refused = rows_of(load_model(source)[1]), 0
    for seed in range(20):
        manifest, arrays = unpack(source)
        change = mutate(manifest, arrays, np.random.default_rng(seed))
        try:
            pipeline, _ = load_model(repack(tmp_path / "model", manifest, arrays))
            assert len(pipeline.predict(rows)) == len(rows), change
        except ValueError:  # UserError from loading, or the rows no longer suit the model
            refused += 1
    assert refused
