"""Applies a frozen encoder to a case's rows, before its timers start.

Such an encoder learns nothing from the rows, so no split can leak through it. What the cache lacks is encoded
in a child process, which keeps torch's memory and threads out of the case.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mlbench.models import progress
from mlbench.runner.build import build, class_of
from mlbench.runner.trial import Trial
from mlbench.schema import Case, Dataset, Unsupported, UserError

Watcher = Callable[[str, float | None], None]


def is_frozen(case: Case) -> bool:
    return case.features is not None and getattr(class_of(case.features), "is_frozen", False)


def encoded(
    case: Case, data: Dataset, threads: int, watcher: Watcher = lambda stage, fraction: None
) -> Trial:
    """The case's trial. A frozen encoder replaces its pictures by vectors, or preloads its texts' vectors."""
    trial = Trial(case, data, threads, watcher)
    from_files = hasattr(data, "files")
    if not (from_files or is_frozen(case)):
        return trial
    from mlbench.models.common.pictures import PictureReader, as_pictures

    if case.features is None or not is_frozen(case):
        return replace(trial, reader=PictureReader(data.image_shape or ()))
    encoder = build(case.features, n_jobs=threads, device=case.hardware.device)
    trial = replace(trial, case=replace(case, features=None))
    if names := data.facts.get("text"):
        cells = [
            part[name].astype("str").fillna("") for name in names for part in (data.X_train, data.X_test)
        ]
        texts = [text for column in cells for text in column.tolist() if text]
        vectors, details = _vectors(encoder.select("texts"), texts, encoder.keys(texts), watcher)
        encoder.preload(texts, vectors)
        return replace(trial, text_encoder=encoder, encoder_details=details)
    if not data.image_shape:
        raise Unsupported(f"features={case.features.name} needs pictures or a column of text")
    bounds = data.bounds or (0, 255)
    items: Sequence[Any]
    if from_files:
        ids = np.concatenate([data.train_ids, data.test_ids])
        items, keys = data.paths(ids), [data.digests[id] for id in ids.tolist()]  # type: ignore[attr-defined]
    else:
        items = list(as_pictures(np.concatenate([data.X_train, data.X_test]), data.image_shape, bounds))
        keys = encoder.keys(items)
    vectors, details = _vectors(encoder.select("pictures"), items, keys, watcher)
    train, test = np.split(vectors, [len(data.y_train)])
    reader = PictureReader(data.image_shape, encoder, bounds=bounds)
    plain = replace(data, X_train=train, X_test=test, image_shape=None, bounds=None, feature_names=None)
    return replace(trial, data=plain, reader=reader, encoder_details=details)


def with_reader(trial: Trial, pipeline: Pipeline, learned: np.ndarray | None = None) -> Pipeline:
    """Add the step that reads picture files. ``learned`` are the training rows used, if not all."""
    if trial.reader is None:
        return pipeline
    ids = trial.data.train_ids
    if ids is not None and hasattr(trial.data, "paths"):
        trial.reader.training_files = trial.data.paths(ids if learned is None else ids[learned])
    return Pipeline([("pictures", trial.reader), *pipeline.steps])


def _vectors(
    encoder: Any, items: Sequence[Any], keys: list[bytes], watcher: Watcher
) -> tuple[np.ndarray, dict[str, Any]]:
    if missing := encoder.cache.missing(keys):
        watcher("encoding", None)
        needed = {key: item for key, item in zip(keys, items, strict=True) if key in missing}
        _in_child((encoder, list(needed.values()), list(needed)), watcher)
    vectors, seconds = encoder.encode(items, keys)
    return vectors, encoder.describe() | {"encoder_seconds": float(seconds.sum()), "encoder_rows": len(keys)}


def _in_child(work: tuple[Any, ...], watcher: Watcher) -> None:
    """The child prints each finished fraction, or else a refusal."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        with child.stdin:
            pickle.dump(work, child.stdin)
        for line in child.stdout:
            kind, _, text = line.decode(errors="replace").strip().partition(" ")
            if kind == "refused":
                raise UserError(text)
            if kind == "done":
                watcher("encoding", float(text))
    if child.returncode:
        raise RuntimeError(f"the encoder's process ended with status {child.returncode}")


def _main() -> None:
    encoder, items, keys = pickle.load(sys.stdin.buffer)
    try:
        with progress.listen(lambda fraction: print("done", fraction, flush=True)):
            encoder.fill_cache(items, keys)
    except UserError as error:
        print("refused", *str(error).split())


if __name__ == "__main__":
    _main()
