"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mlbench.report import charts, glossary
from mlbench.report.comparison import machine
from mlbench.report.document import Section
from mlbench.report.matrices import matrix
from mlbench.report.palette import colour
from mlbench.report.protocols import stream_order
from mlbench.report.ranking import ranking_section
from mlbench.report.rerun import command
from mlbench.report.sections import leading_ranking, section
from mlbench.report.text import listed, lower, plain
from mlbench.report.verdict import Verdict
from mlbench.report.verdict import verdict as judge
from mlbench.results.cases import group_by
from mlbench.results.metrics import METRICS
from mlbench.results.naming import describe, model_settings, span
from mlbench.results.row import Row
from mlbench.results.rows import Group, order, rows
from mlbench.results.store import Store
from mlbench.schema import Result

_IMAGES = {".png": "png", ".svg": "svg+xml", ".gif": "gif", ".jpg": "jpeg", ".jpeg": "jpeg"}
_LOADER = PackageLoader("mlbench.report")
_MOST_MATRICES = 24
_MOST_DRAWN = 20  # tables that get charts and matrices, which keeps a large suite's page small


def _task(group: Group) -> dict[str, str]:
    """What is predicted, from what, and how the rows were split."""
    runs = [record for row in group.rows or group.failures for record in row.records]
    record = max(runs, key=lambda run: (bool(run.data_facts), bool(run.classes)))
    facts, classes = record.dataset_params | record.data_facts, Row(runs).classes()

    def names(key: str) -> list[str]:
        found = facts.get(key)
        return list(map(str, found)) if isinstance(found, list) else [str(found)] * bool(found)

    target = "the class" if facts.get("target") is None else f"“{facts['target']}”"
    reasons = facts["left_out"] if isinstance(facts.get("left_out"), dict) else dict.fromkeys(names("drop"))
    folds = {run.fold for run in runs} - {None}
    split = [
        f"{len(folds)} folds of cross-validation" if len(folds) > 1 else "rows held back from training",
        *(f"always later in “{name}” than the training rows" for name in names("time")),
        *(f"the rows of each “{name}” stay together" for name in names("group")),
    ]
    metric = METRICS[group.metric]
    task = {
        "Predicted": target + (f": {listed(classes, 'or')}" if classes else ""),
        "Positive class": record.positive if metric.needs_probabilities else None,
        "From": listed(names("columns"), most=30),
        "Left out": "; ".join(f"{name} ({why})" if why else name for name, why in reasons.items()),
        "Tested on": f"rows {stream_order(record)}" if group.protocol == "stream" else "; ".join(split),
        "Judged by": f"{metric.title}. {metric.about}",
        "Seed": span(run.seed for run in runs),
    }
    return {name: text for name, text in task.items() if text}


def _recipe(row: Row, store: Store | None) -> dict[str, str | None]:
    return {
        "label": row.label,
        "settings": describe(model_settings(row.record)),
        "command": command(row, store.config(row.record.id) if store else {}),
    }


def _part(group: Group, store: Store | None, sort: str, drawn: bool) -> dict[str, Any]:
    looks = charts.Looks(group)
    pareto = list(charts.pareto_charts(group, looks)) if drawn else []
    curves = [*charts.protocol_charts(group, looks), *charts.sweep_charts(group, looks)] if drawn else []
    order(group, group.metric)
    scored = [row for row in group.rows if row.record.confusion and drawn]
    order(group, sort, whole=True)
    return {
        "section": section(group, sort, interactive=True),
        "group": group,
        "metric": lower(METRICS[group.metric].title),
        "task": _task(group),
        "recipes": [_recipe(row, store) for row in (*group.rows, *group.failures)],
        "pareto": pareto,
        "legend": {name: style for chart in pareto for name, style in chart.legend.items()},
        "curves": curves,
        "matrices": [matrix(row) for row in scored[:_MOST_MATRICES]],
        "more_matrices": len(scored[_MOST_MATRICES:]),
    }


def _figures(store: Store | None) -> list[tuple[str, str]]:
    """The name and the data URL of each picture drawn for the folder."""
    paths = sorted((store.root / "figures").glob("*")) if store else []
    return [
        (path.stem, f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}")
        for path in paths
        if (kind := _IMAGES.get(path.suffix.lower())) and path.is_file()
    ]


def _facts(records: list[Result]) -> dict[str, str]:
    """Where and when runs of one machine and one version were measured."""
    environment = records[0].environment
    times = sorted(str(time) for record in records if (time := record.environment.get("time")))
    versions = (each for record in records if isinstance(each := record.environment.get("versions"), dict))
    software = dict.fromkeys(f"{name} {version}" for each in versions for name, version in each.items())
    shared = sum(record.shared_machine for record in records)
    facts = {
        "Runs": f"{len(records):,}" + (f", {shared:,} of them on a shared machine" if shared else ""),
        "Hardware": machine(Row(records)),
        "Platform": environment.get("platform"),
        "Devices": ", ".join(sorted({record.device for record in records if record.device})),
        "Instruction sets": ", ".join(sorted({record.simd for record in records if record.simd})),
        "When": " to ".join(dict.fromkeys(times[:1] + times[-1:])),
        "Code version": environment.get("code_version"),
        "Git commit": environment.get("git_commit"),
        "Software": ", ".join(software),
    }
    return {name: str(value) for name, value in facts.items() if value}


def _environment_key(record: Result) -> str:
    where = (record.environment.get(name) for name in ("cpu", "gpu", "code_version", "git_commit"))
    return repr((record.hardware, record.threads, *where))


def _shown(value: Any) -> Any:
    """The template escapes HTML; this takes care of control codes, and keeps line breaks."""
    return (
        "\n".join(map(plain, value.split("\n"))) if type(value) is str and not value.isprintable() else value
    )


def _templates() -> Environment:
    templates = Environment(
        loader=_LOADER,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(charts=charts, right_colour=colour(0), wrong_colour=colour(1))
    return templates


def fragment(sections: Iterable[Section]) -> str:
    """Bare tables for a notebook, which the page's styles would restyle."""
    return _templates().get_template("fragment.html").render(sections=sections)


def page(
    history: list[Result],
    store: Store | None,
    sort: str | None = None,
    ranking: bool = False,
    verdict: Verdict | None = None,
    metric: str | None = None,
) -> str:
    ranked = leading_ranking(history, ranking, metric)
    lead = ranking_section(ranked, with_scores=True) if ranked else None
    groups = rows(history, None if ranking else store, sort, metric)
    shown = [] if ranking else groups
    parts = [_part(group, store, sort or group.metric, i < _MOST_DRAWN) for i, group in enumerate(shown)]
    if verdict or lead:
        answers = [("", each) for each in (verdict.text.split("\n\n") if verdict else [])]
        answers += [("", lead.about)] if lead else []
    else:
        answers = [(group.title if len(groups) > 1 else "", judge(group).text) for group in groups]
    tables = [table for each in (lead, *(part["section"] for part in parts)) if each for table in each.tables]
    templates = _templates()
    script = _LOADER.get_source(templates, "page.js")[0]
    records = [record for group in groups for row in group.rows + group.failures for record in row.records]
    return templates.get_template("page.html").render(
        title=groups[0].title if len(groups) == 1 else "",
        answers=answers,
        ranking=lead and lead.tables,
        parts=parts,
        terms=glossary.terms(tables),
        records=records,
        figures=_figures(store),
        settings=[_facts(alike) for alike in group_by(records, _environment_key)],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
