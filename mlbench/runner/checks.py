"""Finds bad settings in a sweep before any of it runs."""

import re
import warnings
from contextlib import suppress
from typing import Any

from mlbench.models.common.wrappers import adapted
from mlbench.runner.build import MissingExtra, build, resolve
from mlbench.runner.tuning import candidates, with_params
from mlbench.runner.warm_up import uses_gpu
from mlbench.schema import Case, Component, Unsupported, UserError
from mlbench.spelling import hint


def check_cases(cases: list[Case], *, here: bool) -> None:
    """Raises UserError for the first fault. ``here`` says that this machine's hardware counts."""
    distinct = {repr((c.model, c.features, c.protocol, c.meta, c.tune, c.experiment)): c for c in cases}
    if here and any(case.hardware.device == "cuda" for case in cases):
        _check_cuda()
    for case in {case.protocol.target: case for case in cases if case.fold is not None}.values():
        if getattr(resolve(case.protocol.target), "uses_all_rows", False):
            raise UserError(
                f"protocol={case.protocol.name} goes through all the rows: set dataset.folds=null"
            )
    for case in distinct.values():
        try:
            _check_parts(case, thorough=True)
        except MissingExtra:
            if not case.experiment:  # where the user did not name the model, it is only skipped
                raise
        except UserError:
            raise
        except Exception:  # it comes again when the case runs, and makes a failed row with a traceback
            continue


def check_settings(case: Case) -> None:
    """In the case's own process: build each of its parts, so that no import is left for a timer."""
    if uses_gpu(case):
        _check_cuda()
    _check_parts(case, thorough=False)


def _check_parts(case: Case, thorough: bool) -> None:
    _checked("protocol", case.protocol, thorough)
    if case.features:
        _checked("features", case.features, thorough)
    for params in candidates(case) if case.tune and thorough else [{}]:
        built = _checked("model", with_params(case, params).model, thorough)
        if built is not None and not all(hasattr(adapted(built), name) for name in ("fit", "predict")):
            raise UserError(f"model={case.model.name}: {case.model.target} has no fit and predict")
    for probe in case.meta.probes:
        resolve(probe)


def _checked(group: str, component: Component, thorough: bool) -> Any:
    try:
        with suppress(Unsupported):
            built = build(component)
            if hasattr(built, "check_params"):
                built.check_params()
            elif thorough and getattr(getattr(built, "fit", None), "__module__", "").startswith("sklearn."):
                _check_by_fitting(built)
            return built
    except MissingExtra as error:
        error.args = (f"{group}={component.name}: {error}",)
        raise
    except (ValueError, TypeError) as error:
        advice = _nearest_value(component, str(error))
        raise UserError(f"{group}={component.name}: {error}{advice}") from error
    return None


def _check_by_fitting(estimator: Any) -> None:
    """scikit-learn checks the settings before the data. Its error for them is both of these types."""
    try:
        with warnings.catch_warnings(action="ignore"):
            estimator.fit(None, None)
    except Exception as error:
        if isinstance(error, ValueError) and isinstance(error, TypeError):
            raise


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
    except MissingExtra as error:
        raise UserError(f"hardware=cuda: {error}") from error
    if not torch.is_available():
        raise UserError("hardware=cuda needs a GPU, and this PyTorch finds none; hardware=auto uses the CPU")
