"""Turns the overrides of ``plot`` and ``explain`` into a figure's source."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache

from mlbench.config import groups, overrides
from mlbench.config.compose import Composer, composing
from mlbench.config.overrides import Setting, Sweep
from mlbench.figures.source import Source
from mlbench.runner.supervisor import Watcher
from mlbench.schema import Case, UserError
from mlbench.spelling import unknown


@contextmanager
def figure_source(
    arguments: list[str],
    config_dir: str | None,
    say: Callable[[str], None],
    running: Callable[[str], AbstractContextManager[Watcher]],
) -> Iterator[Source]:
    """The source for these overrides, which are checked before any work."""
    with composing(config_dir) as composer:
        sweep = overrides.parse(arguments, composer.folder)
        for key, settings in sweep.items():
            if len(settings) > 1 and key.partition(".")[0] != "model":
                raise UserError(f"{key} has several values, and here only the model and its settings may")
        experiment = str(sweep.pop("experiment")[0].value) if "experiment" in sweep else None
        if experiment:
            groups.check_choice("experiment", experiment, composer.folder)
        for group in ("model", "protocol"):
            _check_keys(composer, sweep, group)

        @cache
        def compose(*words: str) -> Case:
            case = composer.compose(overrides.spread(overrides.parse(words, composer.folder))[0]).case
            return replace(case, fold=0 if case.dataset.params.get("folds") else None)

        shared = {
            key: settings[0] for key, settings in sweep.items() if not key.startswith(("model.", "protocol."))
        }
        typed = {key: [str(setting) for setting in settings] for key, settings in sweep.items()}
        results_dir = composer.compose(shared).results_dir
        yield Source(typed, lambda words: compose(*words), results_dir, say, running, experiment)


def _check_keys(composer: Composer, sweep: Sweep, group: str) -> None:
    """Refuse a setting that none of the group's choices has: those typed, or else any."""
    built_in = [Setting(group, name) for name in groups.options(group, None)]
    choices = sweep.get(group, built_in)
    for key, settings in sweep.items():
        if key.startswith(f"{group}.") and "+" not in settings[0].prefix:
            if any(key in composer.keys({group: choice}) for choice in choices):
                continue
            known = {k for choice in choices for k in composer.keys({group: choice}) if k.count(".") == 1}
            raise unknown(
                "key",
                key,
                sorted(k for k in known - {"model.meta"} if k.startswith(f"{group}.") and "._" not in k),
            )
