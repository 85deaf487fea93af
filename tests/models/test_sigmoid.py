import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits

from mlbench.models import progress
from mlbench.models.sigmoid import SigmoidNetwork
from mlbench.models.sigmoid.descent import GAINS, descend

X, Y = (part[:300] for part in load_digits(return_X_y=True))
ACTIVATIONS = {
    "sigmoid": (expit, lambda out: out * (1 - out), 0),
    "tanh": (np.tanh, lambda out: 1 - out**2, -1),
}


def plain_loop(weights, inputs, hits, activation, rate):
    function, slope, off = ACTIVATIONS[activation]
    weights, loss = weights.astype(float), 0
    for x, target in zip(inputs, np.where(hits, 1, off), strict=True):
        out = function(weights @ x)
        loss += ((out - target) ** 2).sum() / 2
        weights -= rate * np.outer((out - target) * slope(out), x)
    return weights, loss


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_step_is_the_numerical_gradient(activation):
    random = np.random.default_rng(0)
    weights, x, hits = random.normal(size=(3, 4)), random.normal(size=(1, 4)), np.eye(1, 3) == 1
    gradient = np.zeros_like(weights)
    for place in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[place] = 1e-6
        above, below = (plain_loop(weights + s * nudge, x, hits, activation, 0)[1] for s in (1, -1))
        gradient[place] = (above - below) / 2e-6
    after = weights.copy()
    descend(after, x, 2.0 * hits - 1, GAINS[activation], 1)
    np.testing.assert_allclose(weights - after, gradient, atol=1e-8)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("n_classes", [2, 10, 100, 1100])
def test_blocks_give_the_plain_loops_weights_and_loss(activation, n_classes):
    random = np.random.default_rng(n_classes)
    weights, inputs = random.normal(0, 0.01, (n_classes, 20)), random.random((150, 20))
    hits = np.eye(n_classes, dtype=bool)[random.integers(n_classes, size=150)]
    expected, loss = plain_loop(weights, inputs, hits, activation, 0.1)
    assert descend(weights, inputs, 2.0 * hits - 1, GAINS[activation], 0.1) == pytest.approx(loss)
    np.testing.assert_allclose(weights, expected, atol=1e-10)


def test_partial_fit_is_the_plain_loop_on_scaled_rows():
    model = SigmoidNetwork(bounds=(-4, 16)).partial_fit(X[:1], Y[:1], classes=range(10))
    inputs = np.column_stack([np.ones(len(X)), (X + 4) / 20])
    expected, _ = plain_loop(model.weights_, inputs, np.eye(10)[Y] == 1, "sigmoid", 0.1)
    np.testing.assert_allclose(model.partial_fit(X, Y).weights_, expected, atol=1e-5)
    assert (model.predict(X) == (inputs @ model.weights_.T).argmax(axis=1)).all()


def test_a_new_class_gets_a_unit_and_the_old_ones_keep_theirs():
    model = SigmoidNetwork().fit(X[Y > 4], Y[Y > 4])
    assert model.partial_fit(X[:1], Y[:1]).classes_.tolist() == [0, 5, 6, 7, 8, 9]
    assert model.score(X[Y > 4], Y[Y > 4]) > 0.9


def interrupted(folder, **params):
    def interrupt(fraction):
        if fraction >= 0.5:
            raise KeyboardInterrupt

    with progress.listen(interrupt), pytest.raises(KeyboardInterrupt):
        SigmoidNetwork(epochs=6, checkpoint_dir=folder, **params).fit(X, Y)


@pytest.mark.parametrize("damaged", [False, True])
def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path, damaged):
    interrupted(tmp_path)
    if damaged:
        (last,) = tmp_path.glob("*/epoch-3.npz")
        last.write_bytes(last.read_bytes()[:500])
    resumed, whole = (SigmoidNetwork(epochs=6, checkpoint_dir=at).fit(X, Y) for at in (tmp_path, None))
    assert resumed.details_ == whole.details_ | {"resumed_after_epoch": 2 if damaged else 3}
    np.testing.assert_array_equal(resumed.weights_by_epoch_, whole.weights_by_epoch_)
    np.testing.assert_array_equal(resumed.weights_, whole.weights_)
    assert resumed.__getstate__()["checkpoint_dir"] is None


@pytest.mark.parametrize(
    ("rows", "labels", "params"),
    [
        (X[::-1], Y[::-1], {}),
        (np.vstack([X[:-1], X[:1]]), Y, {}),
        (X, np.roll(Y, 1), {}),
        (X, Y, {"activation": "tanh"}),
        (X, Y, {"learning_rate": 0.2}),
        (X, Y, {"bounds": (0, 32)}),
        (X, Y, {"random_state": 1}),
    ],
)
def test_a_checkpoint_of_other_rows_or_settings_is_not_used(tmp_path, rows, labels, params):
    interrupted(tmp_path)
    model = SigmoidNetwork(epochs=6, checkpoint_dir=tmp_path, **params).fit(rows, labels)
    assert "resumed_after_epoch" not in model.details_
