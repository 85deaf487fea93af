"""What the MLP, the two CNNs and the attribution network all promise."""

import copy
import os
import pickle
from contextlib import suppress

import numpy as np
import psutil
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

torch = pytest.importorskip("torch")

from mlbench.models import progress  # noqa: E402
from mlbench.models.cnn import CNN  # noqa: E402
from mlbench.models.cnn_dan import AttributionCNN  # noqa: E402
from mlbench.models.cnn_fast import FastCNN  # noqa: E402
from mlbench.models.common.preprocessing import Preprocessor  # noqa: E402
from mlbench.models.mlp import MLP  # noqa: E402
from mlbench.models.neural import images as network_images  # noqa: E402
from mlbench.results.model_file import load_model, save_model  # noqa: E402
from mlbench.schema import Unsupported, UserError  # noqa: E402

COMMON = {"random_state": 0, "n_jobs": 1}
MODELS = {
    "mlp": MLP(64, min_steps=100, bounds=(0, 16), **COMMON),
    "cnn": CNN((8, 8), **COMMON),
    "cnn_fast": FastCNN((8, 8), min_steps=40, **COMMON),
    "cnn_dan": AttributionCNN((8, 8), **COMMON),
}
IMAGE_MODELS = ["cnn", "cnn_fast", "cnn_dan"]
PIXELS, CODES = load_digits(return_X_y=True)
X, Y = PIXELS[:300].astype(np.uint8), np.array(list("jihgfedcba"))[CODES[:300]]
X_TEST, Y_TEST = PIXELS[300:600].astype(np.uint8), np.array(list("jihgfedcba"))[CODES[300:600]]


def brief(name, **params):
    model = clone(MODELS[name]).set_params(epochs=1, **params)
    return model if name == "cnn_dan" else model.set_params(min_steps=0)


def network_of(model):
    return getattr(model, "network_", model)


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return clone(MODELS[request.param]).fit(X, Y)


def test_learns_digits(fitted):
    assert fitted.score(X_TEST, Y_TEST) > 0.75
    curve = fitted.details_["learning_curve"]
    assert len(curve["loss"]) == len(curve["train_accuracy"]) == network_of(fitted).n_epochs_
    assert curve["loss"][-1] < curve["loss"][0] / 2
    assert np.array_equal(fitted.classes_[fitted.predict_proba(X_TEST).argmax(1)], fitted.predict(X_TEST))


def test_any_dtype_or_layout_predicts_alike(fitted):
    frozen = np.asfortranarray(X_TEST, dtype=float)
    frozen.flags.writeable = False
    for rows in (frozen, X_TEST.astype(np.int64), X_TEST.tolist()):
        np.testing.assert_allclose(fitted.predict_proba(rows), fitted.predict_proba(X_TEST), atol=1e-4)


def test_a_model_file_gives_the_same_model(fitted, tmp_path):
    pipeline = Pipeline([("prepare", Preprocessor("none", (0, 16)).fit(X)), ("model", fitted)])
    save_model(tmp_path / "m", pipeline, {})
    loaded = load_model(tmp_path / "m")[0][-1]
    assert np.array_equal(loaded.predict_proba(X_TEST), fitted.predict_proba(X_TEST))
    assert loaded.partial_fit(X[:2], Y[:2]).details_["steps"] > fitted.details_["steps"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda network: network.weights_.pop("output.bias"),
        lambda network: network.weights_.update({"output.weight": np.zeros((10, 3), np.float32)}),
        lambda network: network.weights_["output.bias"].fill(np.nan),
        lambda network: network.scale_.fill(0),
        lambda network: setattr(network, "classes_", network.classes_[1:]),
        lambda network: setattr(network, "n_features_in_", 65),
    ],
)
def test_a_damaged_state_is_refused(fitted, damage):
    model = copy.deepcopy(fitted)
    model.check_state()
    damage(network_of(model))
    with pytest.raises(ValueError):
        model.check_state()


@pytest.mark.parametrize("name", MODELS)
def test_the_seed_decides_and_torch_is_left_as_it_was(name):
    before, threads = torch.get_rng_state(), torch.get_num_threads()
    fractions = []
    with progress.listen(fractions.append):
        first = brief(name).fit(X[:30], Y[:30]).predict_proba(X)
    assert torch.equal(torch.get_rng_state(), before) and torch.get_num_threads() == threads
    assert fractions == sorted(fractions) and fractions[-1] == pytest.approx(1)
    assert np.array_equal(first, brief(name).fit(X[:30], Y[:30]).predict_proba(X))
    assert not np.array_equal(first, brief(name, random_state=1).fit(X[:30], Y[:30]).predict_proba(X))


@pytest.mark.parametrize("name", MODELS)
def test_one_row_per_class_is_learned(name):
    assert clone(MODELS[name]).fit(X[:10], Y[:10]).score(X[:10], Y[:10]) >= 0.9


@pytest.mark.parametrize("name", MODELS)
def test_single_rows_and_blank_rows_leave_it_finite(name):
    model = brief(name).partial_fit(np.zeros((1, 64)), ["a"], classes=["a", "b"]).partial_fit(X[:1], ["b"])
    model.check_state()
    assert np.isfinite(model.predict_proba(X[:5])).all()


def test_partial_fit_learns_the_new_rows_and_forgets_the_old(fitted):
    model = copy.deepcopy(fitted)
    for _ in range(8 if isinstance(model, MLP | FastCNN) else 1):
        model.partial_fit(np.tile(X[:100], (2, 1)), np.full(200, "A"))
    assert model.classes_.tolist() == ["A", *"abcdefghij"]
    assert model.score(X[:100], np.full(100, "A")) > 0.9
    assert model.score(X_TEST, Y_TEST) < 0.3
    model.check_state()


def test_a_new_class_keeps_the_earlier_outputs():
    model = clone(MODELS["mlp"]).fit(X, Y)
    before = model.outputs(X)
    model.set_params(learning_rate=1e-12).partial_fit(X[:1], ["cc"])
    np.testing.assert_allclose(model.outputs(X)[:, model.classes_ != "cc"], before, atol=1e-5)


@pytest.mark.parametrize("name", ["cnn", "cnn_fast"])
@pytest.mark.parametrize("shape", [(6, 6), (7, 25), (24, 9, 3), (27, 26, 2)])
def test_any_image_shape(name, shape):
    rows = np.random.default_rng(0).random((3, np.prod(shape)))
    assert brief(name, image_shape=shape).fit(rows, [0, 1, 2]).outputs(rows).shape == (3, 3)


@pytest.mark.parametrize("name", IMAGE_MODELS)
@pytest.mark.parametrize(
    ("shape", "error", "message"),
    [
        (None, Unsupported, "needs images"),
        ((4, 16), Unsupported, "at least 6×6 pixels, not 4×16"),
        ((8, 9), ValueError, "72 values, but a row has 64"),
        (64, ValueError, "image_shape must be"),
    ],
)
def test_rows_that_are_not_such_images_are_refused(name, shape, error, message):
    with pytest.raises(error, match=message):
        brief(name, image_shape=shape).fit(X, Y)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("mlp", "hidden", 0),
        ("mlp", "bounds", (1, 0)),
        ("mlp", "bounds", ("a", "b")),
        ("mlp", "smoothing", 2),
        ("cnn", "learning_rate", 0),
        ("cnn", "device", "gpu"),
        ("cnn_fast", "precision", "half"),
        ("cnn_dan", "backbone", "mlp"),
        ("cnn_dan", "epochs", 1.5),
    ],
)
def test_a_bad_parameter_is_named(name, key, value):
    with pytest.raises(ValueError, match=key):
        clone(MODELS[name]).set_params(**{key: value}).check_params()


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="lower learning_rate"):
        MLP(8, min_steps=20, learning_rate=1e30).fit(X, Y)


def test_without_a_gpu_it_refuses_to_fit_there_but_a_fitted_model_moves_to_the_cpu(fitted, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    moved = pickle.loads(pickle.dumps(fitted))
    moved.device = network_of(moved).device = "cuda"
    assert np.array_equal(moved.predict(X), fitted.predict(X))
    stayed = pickle.loads(pickle.dumps(fitted))
    after = [model.partial_fit(X[:20], Y[:20]).predict_proba(X[:20]) for model in (moved, stayed)]
    assert np.array_equal(*after)
    with pytest.raises(UserError, match="no CUDA GPU"):
        moved.fit(X, Y)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", MODELS)
def test_a_gpu_learns_repeatably(name):
    first, second = (clone(MODELS[name]).set_params(device="cuda").fit(X, Y) for _ in range(2))
    assert first.score(X_TEST, Y_TEST) > 0.75
    assert np.array_equal(first.predict_proba(X), second.predict_proba(X))


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity") or os.cpu_count() < 2, reason="needs two Linux CPUs")
def test_two_threads_get_a_core_each_and_are_released_even_after_ctrl_c():
    allowed, pinned = os.sched_getaffinity(0), []
    two = set(sorted(allowed)[:2])

    def single_cores():
        masks = []
        for thread in psutil.Process().threads():
            with suppress(OSError):
                masks.append(os.sched_getaffinity(thread.id))
        return [core for mask in masks if len(mask) == 1 for core in mask]

    def stop_once_pinned(done):
        pinned.extend(single_cores())
        if pinned:
            raise KeyboardInterrupt

    os.sched_setaffinity(0, two)
    try:
        with progress.listen(stop_once_pinned), pytest.raises(KeyboardInterrupt):
            MLP(4096, min_steps=2000, n_jobs=2).fit(X, Y)
        assert sorted(pinned) == sorted(two) and not single_cores()
    finally:
        for thread in psutil.Process().threads():
            os.sched_setaffinity(thread.id, allowed)


@pytest.mark.parametrize("native", [False, True])
def test_bfloat16_needs_the_hardware_and_is_recorded(native, monkeypatch):
    monkeypatch.setattr("mlbench.models.neural.training.has_native_bfloat16", lambda device: native)

    def precision(model, rows):
        return model.fit(rows[:4], Y[:4]).details_["precision"]

    wide, reduced = np.tile(X, 4), "bfloat16" if native else "float32"
    assert precision(brief("mlp"), wide) == precision(brief("cnn_fast"), X) == reduced
    assert precision(brief("mlp"), X) == precision(brief("mlp", precision="float32"), wide) == "float32"
    assert precision(brief("cnn"), X) == "float32"


@pytest.mark.parametrize("name", MODELS)
def test_check_estimator(name, monkeypatch):
    """The checks' tables become 6×6 images with a channel for each column, by repeating each row."""
    base = network_images.ImageNetwork
    shaped = base._shaped
    monkeypatch.setattr(base, "_size", lambda self: (6, 6, self.n_features_in_))
    monkeypatch.setattr(base, "_shaped", lambda self, rows: shaped(self, rows.repeat(1, 36)))
    monkeypatch.setattr(
        base, "_measure_scale", lambda self, rows: (rows.mean(0, float), rows.std(0, float) + 1)
    )
    monkeypatch.setattr("mlbench.models.cnn_dan.classifier.EMBEDDING", 8)
    monkeypatch.setattr(
        AttributionCNN,
        "_new_network",
        lambda self: CNN(epochs=4, min_steps=0, random_state=self.random_state, n_jobs=1),
    )
    models = {
        "mlp": MLP(16, min_steps=20, learning_rate=0.05),
        "cnn": CNN(epochs=4, min_steps=0),
        "cnn_fast": FastCNN(min_steps=0, epochs=3, batch_size=32, precision="float32"),
        "cnn_dan": AttributionCNN(head_epochs=1),
    }
    check_estimator(models[name].set_params(n_jobs=1), on_skip=None)
