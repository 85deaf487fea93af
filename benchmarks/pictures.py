"""One-pass learners on a frozen encoder's vectors, and the speed of making those vectors."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.neighbors import NearestCentroid

from benchmarks.timing import Ratio, Score, best_time, outside
from mlbench import KernelARTMAP, KernelSVM, PrototypeARTMAP
from mlbench.datasets.images import read_images
from mlbench.models.pretrained import PretrainedFeatures
from mlbench.pictures import decode
from mlbench.pictures.files import file_digest, pictures_under
from mlbench.results.model_file import load_model

TRAINING, TESTING, SIDE = 150, 30, 112  # pictures a class of CIFAR-100, and their size for the encoder
TIMED_PICTURES = 60  # a class of the flowers


def first_of_each(folder: Path, count: int) -> tuple[list[str], np.ndarray]:
    files = [
        file for each in sorted(folder.iterdir()) if each.is_dir() for file in pictures_under(each)[:count]
    ]
    return files, np.array([Path(file).parent.name for file in files])


def vectors(files: list[str], **settings: Any) -> np.ndarray:
    return PretrainedFeatures(**settings).select("pictures").encode(files, list(map(file_digest, files)))[0]


@contextmanager
def empty_cache() -> Iterator[None]:
    hub = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    with TemporaryDirectory() as folder, mock.patch.dict(os.environ, XDG_CACHE_HOME=folder, HF_HOME=hub):
        yield


def tuned(model: Any, grid: dict[str, list[Any]], X: np.ndarray, y: np.ndarray) -> Any:
    return GridSearchCV(model, grid, cv=ShuffleSplit(1, test_size=0.2, random_state=0)).fit(X, y)


def cifar() -> Iterator[Score]:
    """The peers' sums do not depend on the order of the classes, so one batch gives their final accuracy."""
    (train, y), (test, y_test) = (
        first_of_each(outside("cifar100") / p, n) for p, n in (("train", TRAINING), ("test", TESTING))
    )
    X, X_test = vectors(train, size=SIDE), vectors(test, size=SIDE)
    projection = np.random.default_rng(0).normal(size=(X.shape[1], 3000)).astype(np.float32)
    wide, wide_test = np.maximum(X @ projection, 0), np.maximum(X_test @ projection, 0)
    lda = LinearDiscriminantAnalysis(solver="lsqr")
    peers = {
        "class means": NearestCentroid().fit(X, y).score(X_test, y_test),
        "streaming LDA": tuned(lda, {"shrinkage": [1e-4, 0.1]}, X, y).score(X_test, y_test),
        "3,000 random features with ridge": tuned(
            RidgeClassifier(), {"alpha": [30, 300, 3000]}, wide, y
        ).score(wide_test, y_test),
        "the SVM in one batch": tuned(KernelSVM(n_jobs=-1), {"C": [1, 10]}, X, y).score(X_test, y_test),
    }
    peers = {name: 100 * value for name, value in peers.items()}
    *one_pass, svm = peers
    final = {}
    for name, model in (("artmap_kernel", KernelARTMAP()), ("artmap_prototypes", PrototypeARTMAP(500))):
        for step in np.split(np.unique(y), 10):
            rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(y, step)))
            model.partial_fit(X[rows], y[rows])
        final[name] = 100 * model.score(X_test, y_test)
    work = f"CIFAR-100 in ten steps, {TRAINING} pictures a class at {SIDE} pixels"
    for peer in one_pass:
        yield Score(f"{work}: artmap_kernel", final["artmap_kernel"], peers[peer], peer)
    yield Score(f"{work}: artmap_kernel", final["artmap_kernel"], peers[svm] - 0.5, f"{svm}, less 0.5")
    for peer in one_pass[:2]:
        yield Score(f"{work}: artmap_prototypes", final["artmap_prototypes"], peers[peer], peer)
    most = np.unique(model.prototype_labels_, return_counts=True)[1].max()
    yield Score("The most prototypes of any class", most, 5, at_most=True)


def plain_loop(files: list[str]) -> Any:
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    processor = AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    model = AutoModel.from_pretrained("facebook/dinov2-small")

    def loop() -> np.ndarray:
        batches = []
        for first in range(0, len(files), 16):
            pictures = [Image.open(file).convert("RGB") for file in files[first : first + 16]]
            with torch.inference_mode():
                batches.append(model(**processor(pictures, return_tensors="pt")).pooler_output)
        return torch.nn.functional.normalize(torch.cat(batches)).numpy()

    return loop


def encoding(folder: Path) -> Iterator[Ratio | Score]:
    files, y = first_of_each(folder, TIMED_PICTURES)
    with empty_cache():
        vectors(pictures_under(folder)[-2:])  # loads the encoder, which neither side's time includes
        ours, quick = best_time(lambda: vectors(files), 1)
    theirs, plain = best_time(plain_loop(files), 1)
    yield Ratio(f"Encoding {len(files)} photographs", ours, "a float32 transformers loop", theirs, 2)
    own, full = (100 * cross_val_score(LogisticRegression(C=100), X, y).mean() for X in (quick, plain))
    yield Score("Logistic regression on those vectors", own, full - 0.3, "on the float32 loop's, less 0.3")


def flowers(folder: Path) -> Iterator[Score]:
    with TemporaryDirectory() as results:
        command = [sys.executable, "-m", "mlbench", "choose", str(folder), "-o", results]
        subprocess.run(command, check=True, capture_output=True)
        verdict = json.loads(Path(results, "verdict.json").read_text())
        yield Score("choose on the flowers, accuracy", 100 * verdict["score"], 97, note=verdict["model"])
        for model in ("artmap_prototypes", "artmap_kernel"):
            data = "dataset=images", f"dataset.path={folder}", "features=pretrained", "save_model=true"
            subprocess.run(
                [*command[:3], "run", *data, f"model={model}", f"results_dir={results}/{model}"],
                check=True,
                capture_output=True,
            )
            pipeline, _ = load_model(next(Path(results, model).glob("runs/*/model.mlbench")))
            new = pictures_under(outside("cifar100") / "train" / "apple")[:7]
            with empty_cache():
                pipeline.predict(new[:1])
                start = time.perf_counter()
                pipeline["model"].partial_fit(pipeline[:-1].transform(new[1:6]), ["apple"] * 5).catch_up()
                seconds = time.perf_counter() - start
                note = f"a sixth is then called {pipeline.predict(new[6:])[0]}"
            yield Score(
                f"A new class from five pictures, {model}, seconds", seconds, 1, at_most=True, note=note
            )
    with mock.patch.object(decode.Image, "open", wraps=decode.Image.open) as opened:
        vectors(list(read_images(str(folder)).files))
    yield Score("Pictures decoded by a second run", opened.call_count, 0, at_most=True)


def growth() -> Iterator[Score]:
    """A whole case from an empty cache. The memory is the case's; the encoder's process holds one batch."""
    found = []
    for count in (3, 30):
        with empty_cache(), TemporaryDirectory() as work:
            for file in first_of_each(outside("cifar100") / "train", count)[0]:
                (link := Path(work, "pictures", *Path(file).parts[-2:])).parent.mkdir(
                    parents=True, exist_ok=True
                )
                link.symlink_to(file)
            data = "dataset=images", "dataset.path=pictures", "features=pretrained", f"features.size={SIDE}"
            subprocess.run(
                [sys.executable, "-m", "mlbench", "run", *data, "model=nn_euclidean"],
                cwd=work,
                check=True,
                capture_output=True,
            )
            record = json.loads(next(Path(work).glob("results/runs/*/result.json")).read_text())
            found.append((record["details"]["encoder_seconds"], record["peak_memory_mb"]))
    (few_seconds, few_memory), (many_seconds, many_memory) = found
    yield Score(
        "Encoding time for ten times the pictures, 300 to 3,000", many_seconds / few_seconds, 11, at_most=True
    )
    yield Score(
        "Peak memory for each further picture, KiB",
        1024 * (many_memory - few_memory) / 2700,
        note="a vector is 1.5",
    )


def run() -> Iterator[Ratio | Score]:
    folder = outside("flowers") / "flower_photos"
    yield from encoding(folder)
    yield from cifar()
    yield from flowers(folder)
    yield from growth()
