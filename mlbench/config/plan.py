"""From a command line to the jobs that it asks for: sweeps, suites, experiments and folds spread out."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mlbench.config import groups, launch, overrides
from mlbench.config.compose import Composed, Composer, composing
from mlbench.config.overrides import Settings, Sweep
from mlbench.config.suites import read_suite
from mlbench.datasets.options import check_options
from mlbench.figures.catalogue import FIGURES
from mlbench.runner.job import Job
from mlbench.runner.sweep import Plan
from mlbench.schema import Case, UserError
from mlbench.spelling import unknown


@dataclass(frozen=True)
class Entry:
    """One line of an experiment. ``published`` are a study's figures for the cases that ``sweep`` gives."""

    sweep: Sweep
    published: dict[str, float]


@dataclass(frozen=True)
class Experiment:
    name: str
    shared: Sweep
    entries: list[Entry]
    figures: list[str]


def plan_command(arguments: list[str], multirun: bool = False, config_dir: str | Path | None = None) -> Plan:
    with composing(config_dir) as composer:
        return make_plan(composer, overrides.parse(arguments, composer.folder), multirun)


def make_plan(composer: Composer, asked: Sweep, multirun: bool) -> Plan:
    sweep = {key: values for key, values in asked.items() if not values[0].is_hydra}
    plan = Plan(launcher=launch.launcher(composer, {k: v for k, v in asked.items() if k not in sweep}))
    suites, names = sweep.pop("suite", []), sweep.pop("experiment", [])
    experiments = [_read_experiment(composer.base({"experiment": name}), str(name.value)) for name in names]
    plan.figures = list(dict.fromkeys(figure for each in experiments for figure in each.figures))
    if (key := overrides.swept_key(sweep)) and not (multirun or suites or experiments):
        raise UserError(f"{key} has several values: add -m to sweep over them, or write a list as [a,b]")

    def cases_of(sweep: Sweep) -> list[Composed]:
        if experiments:
            return [case for each in experiments for case in _experiment_cases(composer, each, sweep)]
        return [composer.compose(settings) for settings in overrides.spread(sweep)]

    cases = [] if suites else cases_of(sweep)
    if len(suites) > 1:
        raise UserError("suite takes one value: list the data sets of several in one YAML file")
    if suites:
        suite = read_suite(str(overrides.value_of(suites[0].value)), composer.folder)
        plan.notes = suite.notes
        for name, own in suite.sweeps(composer, sweep).items():
            cases += [_in_suite(composed, suite.name, name) for composed in cases_of(own)]
            overrides.check_count(len(cases))
    if len({composed.results_dir for composed in cases}) > 1:
        raise UserError("all the cases of a sweep must have one results_dir")
    jobs: dict[str, Job] = {}
    for composed in cases:
        for job in _jobs(composed):
            if job.identity not in jobs or job.case.published:
                jobs[job.identity] = job
        overrides.check_count(len(jobs))
    plan.jobs = _told_apart(list(jobs.values()))
    return plan


def _told_apart(jobs: list[Job]) -> list[Job]:
    """Number the names of objects that differ in a way that their settings do not show."""
    digests: dict[str, list[str]] = {}
    found = []
    for job in jobs:
        if (model := job.case.model).payload:
            alike = digests.setdefault(repr((model.name, model.params)), [])
            if model.payload.digest not in alike:
                alike.append(model.payload.digest)
            if number := alike.index(model.payload.digest):
                case = replace(job.case, model=replace(model, name=f"{model.name}_{number + 1}"))
                job = Job.of(case, job.results_dir, job.config, job.resume, job.typed, job.origin)
        found.append(job)
    return found


def _in_suite(composed: Composed, suite: str, name: str) -> Composed:
    case = replace(composed.case, suite=suite, dataset=replace(composed.case.dataset, name=name))
    origin = composed.origin | {"dataset_config": composed.case.dataset.name}
    return Composed(case, composed.config | {"suite": suite}, composed.typed, origin)


def _jobs(composed: Composed) -> list[Job]:
    """One for each fold. A refitted model is the same in all of them, so only the first makes it."""
    case, config = composed.case, composed.config
    shared = composed.results_dir, config, config["resume"], composed.typed, composed.origin
    check_options(case.dataset)
    if not (folds := case.dataset.params.get("folds")):
        return [Job.of(case, *shared)]
    if folds > overrides.MAX_CASES:
        raise UserError(f"dataset.folds={folds} is past the limit of {overrides.MAX_CASES:,} cases")
    return [
        Job.of(replace(case, fold=fold, save_model=case.save_model and not (case.refit and fold)), *shared)
        for fold in range(folds)
    ]


def _experiment_cases(composer: Composer, experiment: Experiment, asked: Sweep) -> list[Composed]:
    """The user's settings overrule the experiment's. One that only some cases have applies to those."""
    entries, asked = _chosen_entries(experiment, asked)
    cases = []
    used: set[str] = set()
    for entry in entries:
        own = experiment.shared | entry.sweep
        studies = [_study(composer.compose(s).case) for s in overrides.spread(own)] if entry.published else []
        for settings in overrides.spread(own | asked):
            settings = _applicable(composer, settings, own)
            used |= settings.keys()
            composed = composer.compose(settings)
            published = entry.published if _study(composed.case) in studies else {}
            case = replace(composed.case, experiment=experiment.name, published=published)
            cases.append(
                replace(composed, case=case, config=composed.config | {"experiment": experiment.name})
            )
    for key in asked.keys() - used:
        everywhere = (overrides.spread(experiment.shared | entry.sweep | asked)[0] for entry in entries)
        known = {k for settings in everywhere for k in composer.keys(settings)}
        group = key.partition(".")[0]
        near = [k for k in known if k.startswith(f"{group}.") and k.count(".") == 1 and "._" not in k]
        raise unknown("key", key, sorted(set(near) - {"model.meta"}))
    return cases


def _applicable(composer: Composer, settings: Settings, own: Sweep) -> Settings:
    """Without the user's ``group.key`` settings that this case's choice of that group lacks."""
    keys = composer.keys(settings)
    in_groups = tuple(f"{group}." for group in groups.GROUPS)
    return {
        key: setting
        for key, setting in settings.items()
        if key in keys or key in own or setting.prefix or not key.startswith(in_groups)
    }


def _chosen_entries(experiment: Experiment, asked: Sweep) -> tuple[list[Entry], Sweep]:
    """Where the entries name their models, ``model=...`` picks among them."""
    if "model" not in asked or not all("model" in entry.sweep for entry in experiment.entries):
        return experiment.entries, asked
    wanted = [str(setting.value) for setting in asked["model"]]
    offered = dict.fromkeys(str(s.value) for entry in experiment.entries for s in entry.sweep["model"])
    for name in wanted:
        if name not in offered:
            raise unknown(f"model in experiment={experiment.name} called", name, offered)
    entries = [
        replace(entry, sweep=entry.sweep | {"model": models})
        for entry in experiment.entries
        if (models := [setting for setting in entry.sweep["model"] if setting.value in wanted])
    ]
    return entries, {key: settings for key, settings in asked.items() if key != "model"}


def _study(case: Case) -> tuple[Any, ...]:
    """What must be unchanged for a published figure to apply. The studies give no seeds."""
    return case.dataset, case.model, case.meta.scaling, case.features, case.protocol, case.evaluate, case.tune


def _read_experiment(config: dict[str, Any], name: str) -> Experiment:
    block = config.get("experiment")
    if not (isinstance(block, dict) and isinstance(block.get("cases"), list) and block["cases"]):
        raise UserError(f"experiment/{name}.yaml needs `cases`: a list of entries such as `- set: model=svm`")
    _check_keys(block, ("set", "cases", "figures"), name)
    figures = block.get("figures") or []
    for figure in figures:
        if figure not in FIGURES:
            raise unknown("figure", figure, FIGURES)
    entries = []
    for entry in block["cases"]:
        _check_keys(entry, ("set", "published"), name)
        published = entry.get("published") or {}
        if not (isinstance(published, dict) and all(type(v) in (int, float) for v in published.values())):
            raise UserError(f"experiment/{name}.yaml: `published` must map names to numbers")
        entries.append(Entry(_read_set(entry, name), published))
    return Experiment(name, _read_set(block, name), entries, figures)


def _check_keys(block: Any, known: tuple[str, ...], name: str) -> None:
    if not isinstance(block, dict):
        raise UserError(f"experiment/{name}.yaml: write the case {block!r} as `- set: ...`")
    for key in block.keys() - set(known):
        raise unknown(f"key in experiment/{name}.yaml called", key, known)


def _read_set(block: dict[str, Any], name: str) -> Sweep:
    """``set`` holds overrides as they would be typed in a shell."""
    try:
        words = shlex.split(str(block.get("set") or ""))
    except ValueError as error:
        raise UserError(f"experiment/{name}.yaml: {error} in {block['set']}") from error
    return overrides.parse(words)
