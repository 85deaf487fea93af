"""The data sets that come with mlbench. Each function is the ``_target_`` of a file in conf/dataset/."""

import hashlib
from pathlib import Path

import numpy as np

from mlbench.datasets.download import fetch
from mlbench.datasets.idx import read_idx
from mlbench.datasets.splits import source
from mlbench.schema import Dataset, UserError

MNIST_FOLDER = Path(__file__).with_name("mnist")

FASHION_URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/"
FASHION_FILES = {
    "train-images-idx3-ubyte.gz": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "train-labels-idx1-ubyte.gz": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-images-idx3-ubyte.gz": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "t10k-labels-idx1-ubyte.gz": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}

LETTER_URL = "https://archive.ics.uci.edu/static/public/59/letter+recognition.zip"
LETTER_FILES = {"letter-recognition.data": "2b89f3602cf768d3c8355267d2f13f2417809e101fc2b5ceee10db19a60de6e2"}
LETTER_TRAINING_ROWS = 16_000
LETTER_FEATURES = (
    *("x-box", "y-box", "width", "high", "onpix", "x-bar", "y-bar", "x2bar"),
    *("y2bar", "xybar", "x2ybr", "xy2br", "x-ege", "xegvy", "y-ege", "yegvx"),
)

CIRCLE_ROWS = (1_000, 10_000)
MAX_CIRCLE_ROWS = 100_000_000


def mnist() -> Dataset:
    """60,000 + 10,000 handwritten digits (LeCun, Cortes and Burges), shipped inside the package."""
    lines = [line.split() for line in (MNIST_FOLDER / "SHA256SUMS").read_text().splitlines()]
    return _pictures(*(read_idx(MNIST_FOLDER / f"{name}.gz", checksum) for checksum, name in lines))


def fashion_mnist() -> Dataset:
    """60,000 + 10,000 pictures of clothes (Zalando Research)."""
    return _pictures(*fetch("fashion_mnist", FASHION_URL, FASHION_FILES, read_idx))


def _pictures(train: np.ndarray, y_train: np.ndarray, test: np.ndarray, y_test: np.ndarray) -> Dataset:
    return source(
        train.reshape(len(train), -1),
        y_train.astype(np.int64),
        test.reshape(len(test), -1),
        y_test.astype(np.int64),
        bounds=(0, 255),
        image_shape=train.shape[1:],
    )


def letter() -> Dataset:
    """UCI Letter Recognition (Slate, 1991): 16 measurements, from 0 to 15, of 16,000 + 4,000 capitals."""
    (lines,) = fetch("letter", LETTER_URL, LETTER_FILES, _read_lines)
    X = np.loadtxt([line[2:] for line in lines], delimiter=",")
    y = np.array([line[0] for line in lines])
    n = LETTER_TRAINING_ROWS
    return source(X[:n], y[:n], X[n:], y[n:], bounds=(0, 15), feature_names=LETTER_FEATURES)


def _read_lines(path: Path, sha256: str) -> list[str]:
    lines = path.read_text("latin-1").split()
    if hashlib.sha256("".join(f"{line}\n" for line in lines).encode()).hexdigest() != sha256:
        raise UserError(f"{path} is damaged, or is another data set's file: its checksum is wrong")
    return lines


def circle_in_square(train_size: int | None, test_size: int | None, seed: int) -> Dataset:
    """Uniform points in the unit square: class 0 inside the central circle of area 1/2, class 1 outside.

    Training and test points come from separate streams, so either size can change and leave the others alone.
    """
    parts = []
    for stream, (size, default) in enumerate(zip((train_size, test_size), CIRCLE_ROWS, strict=True)):
        if (size or default) > MAX_CIRCLE_ROWS:
            raise UserError(f"circle_in_square makes at most {MAX_CIRCLE_ROWS:,} rows, not {size:,}")
        points = np.random.default_rng([seed, stream]).random((size or default, 2))
        outside = ((points - 0.5) ** 2).sum(axis=1) > 1 / (2 * np.pi)
        parts += [points, outside.astype(np.int64)]
    return source(*parts, bounds=(0, 1), feature_names=("x", "y"))


def iris() -> Dataset:
    """Fisher's 150 flowers, from scikit-learn's copy."""
    from sklearn.datasets import load_iris

    flowers = load_iris()
    return source(
        flowers.data, flowers.target_names[flowers.target], feature_names=tuple(flowers.feature_names)
    )
