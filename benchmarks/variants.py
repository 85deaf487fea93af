"""The two read-out models on pictures, class by class, and on many noisy rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline

from benchmarks.timing import Score, best_time, data
from mlbench import KernelARTMAP, PrototypeARTMAP
from mlbench.models.gradients import GradientFeatures
from mlbench.models.patches import PatchFeatures

MODELS = {"artmap_prototypes": PrototypeARTMAP, "artmap_kernel": KernelARTMAP}
ORDERS = 5
STUDY_CNN_PARAMETERS = 20.4e6  # as published


def class_by_class(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    for label in np.unique(y):
        model.partial_fit(X[y == label], y[y == label])
    return model


def mnist() -> Iterator[Score]:
    digits = data("mnist")
    features = GradientFeatures((28, 28), deskew=True).fit(digits.X_train)
    train, test = features.transform(digits.X_train), features.transform(digits.X_test)
    for (name, make), target in zip(MODELS.items(), (99.2, 99.5), strict=True):
        seconds, accuracies = [], []
        for seed in range(ORDERS):
            order = np.random.default_rng(seed).permutation(len(train))
            X, y, pipeline = (
                digits.X_train[order],
                digits.y_train[order],
                make_pipeline(features, make(random_state=seed)),
            )
            seconds.append(best_time(lambda X=X, y=y, pipeline=pipeline: pipeline.fit(X, y), 1)[0])
            accuracies.append(100 * pipeline[-1].score(test, digits.y_test))
        model, batch = pipeline[-1], float(np.mean(accuracies))
        note = f"{min(accuracies):.2f} to {max(accuracies):.2f} over {ORDERS} row orders; {_size(model)}"
        yield Score(f"MNIST, {name}, accuracy, %", batch, target, note=note)
        yield Score(f"MNIST, {name}, seconds with the features", float(np.median(seconds)), 3, at_most=True)
        most = STUDY_CNN_PARAMETERS / 100 if make is PrototypeARTMAP else None
        yield Score(
            f"MNIST, {name}, parameters", model.n_parameters_, most, "(1% of the study's CNN)", at_most=True
        )
        stepwise = 100 * class_by_class(make(), train, digits.y_train).score(test, digits.y_test)
        yield Score(f"MNIST, {name}, class by class, %", stepwise, batch - 0.3, "(one batch, less 0.3)")


def fashion() -> Iterator[Score]:
    clothes = data("fashion_mnist")
    features = PatchFeatures((28, 28), grid=9).fit(clothes.X_train)
    describing, train = best_time(lambda: features.transform(clothes.X_train), 1)
    test = features.transform(clothes.X_test)
    for (name, make), target in zip(MODELS.items(), (90.5, 92.6), strict=True):
        seconds, model = best_time(lambda make=make: make().fit(train, clothes.y_train), 1)
        batch = 100 * model.score(test, clothes.y_test)
        note = f"features=patches, {describing + seconds:.1f} s; {_size(model)}"
        yield Score(f"Fashion-MNIST, {name}, accuracy, %", batch, target, note=note)
        stepwise = 100 * class_by_class(make(), train, clothes.y_train).score(test, clothes.y_test)
        yield Score(
            f"Fashion-MNIST, {name}, class by class, %", stepwise, batch - 0.3, "(one batch, less 0.3)"
        )


def growth() -> Iterator[Score]:
    X, y = make_classification(200_000, 20, n_informative=10, flip_y=0.2, random_state=1)
    half, whole = (
        best_time(lambda n=n: KernelARTMAP().partial_fit(X[:n], y[:n]))[0] for n in (100_000, 200_000)
    )
    # The first 12,000 rows need no merging, so that linear growth gives a little over 2.
    note = f"{half:.2f} s, then {whole:.2f} s; quadratic growth gives 4"
    yield Score(
        "The summary's time, 200,000 noisy rows over 100,000", whole / half, 2.5, at_most=True, note=note
    )
    for name, make in MODELS.items():
        yield Score(
            f"200,000 noisy rows, {name}, seconds", best_time(lambda make=make: make().fit(X, y), 1)[0]
        )


def _size(model: Any) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in model.details_.items())


def run() -> Iterator[Score]:
    yield from mnist()
    yield from growth()
    yield from fashion()
