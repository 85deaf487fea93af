"""Finds bad settings and unreadable data in a sweep, before any of it runs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mlbench.datasets.load import load
from mlbench.runner.build import MissingTorch, build, resolve
from mlbench.runner.tuning import candidates, with_params
from mlbench.schema import Case, Component, Dataset, Unsupported, UserError
from mlbench.spelling import hint

_last_loaded: dict[str, Dataset] = {}


def check_cases(cases: list[Case], *, here: bool) -> list[str]:
    """Raises UserError for the first fault. Returns what the readers say of the data."""
    for case in cases:
        try:
            with _only_refusals():
                check_settings(case, here=here)
        except MissingTorch:
            if not case.experiment:  # where the user did not name the model, it is only skipped
                raise
    notes: list[str] = []
    for case in {repr((case.dataset, case.evaluate)): case for case in reversed(cases)}.values():
        resolve(case.dataset.target)
        with _only_refusals():
            notes[:0] = load_data(case).notes
    return list(dict.fromkeys(notes))


@contextmanager
def _only_refusals() -> Iterator[None]:
    """Any other exception will come again when its case runs, and make a failed row with a traceback."""
    try:
        yield
    except UserError:
        raise
    except Exception:
        return


def load_data(case: Case) -> Dataset:
    """The last data set is kept, so that a lone case reads it once for its check and its run."""
    key = repr((case.dataset, case.seed, case.fold, case.evaluate))
    if key not in _last_loaded:
        _last_loaded.clear()
        _last_loaded[key] = load(case.dataset, seed=case.seed, fold=case.fold, evaluate=case.evaluate)
    return _last_loaded[key]


def take_data(case: Case) -> Dataset:
    data = load_data(case)
    _last_loaded.clear()
    return data


def check_settings(case: Case, *, here: bool = True) -> None:
    """Build every part of the case, which also imports all that it needs."""
    if here and case.hardware.device == "cuda":
        _check_cuda()
    _checked("protocol", case.protocol)
    if case.features:
        _checked("features", case.features)
    for params in candidates(case) if case.tune else [{}]:
        model = _checked("model", with_params(case, params).model)
        if model is not None and not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise UserError(f"model={case.model.name}: {case.model.target} has no fit and predict")
    for probe in case.meta.probes:
        resolve(probe)


def _checked(group: str, component: Component) -> Any:
    try:
        with suppress(Unsupported):
            built = build(component)
            if hasattr(built, "check_params"):
                built.check_params()
            elif hasattr(built, "_parameter_constraints") and hasattr(built, "_validate_params"):
                built._validate_params()  # scikit-learn has no public way to check before fit
            return built
    except MissingTorch as error:
        raise MissingTorch(f"{group}={component.name}: {error}") from error
    except (ValueError, TypeError) as error:
        raise UserError(
            f"{group}={component.name}: {error}{_nearest_value(component, str(error))}"
        ) from error
    return None


def _nearest_value(component: Component, message: str) -> str:
    """A message that quotes a bad word lists the good ones too."""
    for key, value in component.params.items():
        if isinstance(value, str) and key in message and repr(value) in message:
            words = set(re.findall(r"[\w+-]+", message)) - {key, value}
            if advice := hint(value, sorted(words)):
                return advice if message.endswith(".") else f".{advice}"
    return ""


def _check_cuda() -> None:
    try:
        torch = resolve("torch.cuda")
    except MissingTorch as error:
        raise UserError(f"hardware=cuda: {error}") from error
    if not torch.is_available():
        raise UserError("hardware=cuda needs a GPU, and this PyTorch finds none; hardware=auto uses the CPU")
