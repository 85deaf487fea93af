"""The networks against independent answers: torch's own layers and optimisers, and plain NumPy."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402

from mlbench.models import cnn  # noqa: E402
from mlbench.models.cnn_fast import FastCNN  # noqa: E402
from mlbench.models.common.columns import column_moments  # noqa: E402
from mlbench.models.mlp import MLP  # noqa: E402
from mlbench.models.neural.muon import newton_schulz  # noqa: E402
from mlbench.models.neural.training import train  # noqa: E402

PIXELS, DIGITS = load_digits(return_X_y=True)


def test_the_cnn_trains_as_torchs_own_layers_and_scheduler_do(monkeypatch):
    shares = set()
    monkeypatch.setattr(cnn.CNNModule, "dropout", lambda _, x, share: shares.add((x.shape[1], share)) or x)
    X, y = PIXELS[:40], DIGITS[:40]
    settings = {"image_shape": (8, 8), "epochs": 4, "min_steps": 0, "random_state": 0}
    start = cnn.CNN(learning_rate=1e-30, **settings).fit(X, y).weights_
    ours = cnn.CNN(**settings).fit(X, y)

    plain = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    start["dense.weight"] = (
        start["dense.weight"].reshape(128, 2, 2, 64).transpose(0, 3, 1, 2).reshape(128, -1)
    )
    plain.load_state_dict(dict(zip(plain.state_dict(), map(torch.tensor, start.values()), strict=True)))
    images = torch.tensor((X - X.mean()) / X.std(), dtype=torch.float32).view(-1, 1, 8, 8)
    optimiser = torch.optim.Adadelta(plain.parameters(), lr=1.0)
    scheduler = torch.optim.lr_scheduler.StepLR(optimiser, step_size=1, gamma=0.7)
    losses = []
    for _ in range(4):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(plain(images), torch.tensor(y))
        loss.backward()
        optimiser.step()
        scheduler.step()
        losses.append(loss.item())

    np.testing.assert_allclose(ours.details_["learning_curve"]["loss"], losses, rtol=1e-4)
    np.testing.assert_allclose(ours.outputs(X), plain(images).detach(), atol=1e-3)
    assert shares == {(256, 0.25), (128, 0.5)}


@pytest.mark.parametrize("share", [0.25, 0.5])
def test_dropout_drops_its_share_everywhere_and_keeps_the_mean(share):
    module = cnn.CNNModule(6, 6, 1, 2)
    module.generator = torch.Generator().manual_seed(0)
    kept = module.dropout(torch.ones(20_000, 16), share).numpy()
    np.testing.assert_allclose((kept == 0).mean(axis=0), share, atol=0.015)
    np.testing.assert_allclose(kept[kept > 0], 1 / (1 - share))


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (MLP(), 784 * 1024 + 1024 + 1024 * 10 + 10),
        (cnn.CNN((28, 28)), 320 + 18_496 + 9216 * 128 + 128 + 1290),
        (FastCNN((28, 28)), 800 + 9216 + 36_864 + 4 * (32 + 32 + 128) + 11_530),
    ],
)
def test_parameters_on_28_by_28(model, count):
    rows = np.random.default_rng(0).random((10, 784))
    assert model.set_params(epochs=1, min_steps=0, n_jobs=1).fit(rows, range(10)).n_parameters_ == count


@pytest.mark.parametrize("copies", [1, 20], ids=["narrow", "wide"])
def test_the_mlps_public_weights_give_its_outputs(copies):
    X, y = load_wine(return_X_y=True)
    X = np.tile(X, copies)
    model = MLP(16, min_steps=50, random_state=0).fit(X, y)
    (first, second), (first_bias, second_bias) = model.coefs_, model.intercepts_
    plain = np.maximum(X @ first + first_bias, 0) @ second + second_bias
    np.testing.assert_allclose(model.outputs(X), plain, atol=1e-4)


def test_the_mlp_ignores_a_columns_unit_and_origin():
    X, y = load_wine(return_X_y=True)
    X = np.column_stack([X, np.full(len(X), 0.1)])
    moved = X * np.logspace(-3, 6, X.shape[1]) + 1e6
    outputs = [MLP(16, min_steps=50, random_state=0).fit(rows, y).outputs(rows) for rows in (X, moved)]
    np.testing.assert_allclose(*outputs, atol=1e-2)


def test_the_mlp_finds_the_circle():
    points = np.random.default_rng(0).random((6000, 2))
    inside = ((points - 0.5) ** 2).sum(axis=1) < 0.5 / np.pi
    model = MLP(200, min_steps=500, smoothing=0, random_state=0).fit(points[:1000], inside[:1000])
    assert model.score(points[1000:], inside[1000:]) > 0.97


def test_column_moments():
    rows = np.random.default_rng(0).integers(0, 256, (3000, 100), dtype=np.uint8)
    np.testing.assert_allclose(column_moments(rows), [rows.mean(axis=0), rows.var(axis=0)])


def test_every_pass_sees_every_row_once_in_even_batches():
    weight, seen = torch.zeros(1, 2, requires_grad=True), []

    def forward(batch):
        seen.append(batch)
        return weight.expand(len(batch), 2)

    settings = {"rate": lambda step, steps: 0.0, "random": np.random.RandomState(0), "bfloat16": False}
    curve = train([torch.optim.SGD([weight])], forward, np.arange(9) % 2, passes=2, batch_size=4, **settings)
    assert [len(batch) for batch in seen] == [3] * 6
    first, second = np.reshape(seen, (2, 9)).tolist()
    assert first != second and sorted(first) == sorted(second) == list(range(9))
    assert curve == {"loss": pytest.approx([np.log(2)] * 2), "train_accuracy": [5 / 9] * 2}


def test_newton_schulz_keeps_the_directions_and_levels_their_sizes():
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(6, 20)), full_matrices=False)
    evened = newton_schulz(torch.tensor(left * np.geomspace(1, 0.05, 6) @ right)).numpy()
    sizes = left.T @ evened @ right.T
    np.testing.assert_allclose(sizes, np.diag(np.diag(sizes)), atol=1e-9)
    assert np.diag(sizes).min() > 0.6 and np.diag(sizes).max() < 1.25
