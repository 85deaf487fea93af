"""Checks the ``dataset.*`` keys. It needs no numerical library, so it can run before any work."""

from typing import Any

from mlbench.schema import Component, UserError

SPLIT_KEYS = ("train_size", "test_size", "shuffle", "folds")
PATH_KEYS = ("path", "test_path")


def check_options(spec: Component) -> None:
    params = spec.params
    for key, least in (("train_size", 1), ("test_size", 1), ("folds", 2)):
        if (value := params.get(key)) is not None and not _is_whole(value, least):
            raise UserError(f"dataset.{key} must be a whole number of at least {least}, not {value!r}")
    for key in ("shuffle", "header"):
        if not isinstance(params.get(key), bool | None):
            raise UserError(f"dataset.{key} must be true or false, not {params[key]!r}")
    if params.get("decimal") not in (None, "point", "comma"):
        raise UserError(f"dataset.decimal must be point or comma, not {params['decimal']!r}")
    shape = params.get("image_shape")
    if shape is not None and not (
        isinstance(shape, list | tuple) and len(shape) in (2, 3) and all(_is_whole(side, 1) for side in shape)
    ):
        raise UserError(
            f"dataset.image_shape must be [height,width] or [height,width,channels], not {shape!r}"
        )
    if spec.target.endswith(".read_images") and params.get("path") is None:
        raise UserError("dataset=images needs dataset.path=FOLDER, with a folder of pictures for each class")
    if "path" in params and params["path"] is None and spec.payload is None:
        raise UserError("dataset=file needs dataset.path=FILE, and dataset.target=COLUMN to name its labels")
    if spec.target.endswith(".openml") and not _is_whole(params.get("id"), 1):
        raise UserError("dataset=openml needs dataset.id=NUMBER, the data set's number on openml.org")
    for key in ("time", "group"):
        if params.get(key) is True:
            raise UserError(f"dataset.{key} must name a column, or be false")
    if params.get("folds") and params.get("test_path"):
        raise UserError("dataset.folds and dataset.test_path both choose the test rows: give only one")


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value >= least
