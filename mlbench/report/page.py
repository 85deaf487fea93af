"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from mlbench.report import charts
from mlbench.report.comparison import machine
from mlbench.report.document import Column, Table
from mlbench.report.palette import colour
from mlbench.report.sections import section
from mlbench.report.text import plain
from mlbench.results.cases import gather
from mlbench.results.labels import describe, model_settings
from mlbench.results.row import Row
from mlbench.results.rows import Group
from mlbench.results.store import Store
from mlbench.schema import Result

_IMAGES = {".png": "png", ".svg": "svg+xml", ".gif": "gif", ".jpg": "jpeg", ".jpeg": "jpeg"}
_MOST_MATRICES = 24
_MOST_CLASSES = 30
_MOST_MISTAKES = 15


@dataclass
class Matrix:
    """Each of ``cells`` is (count, shade from 0 to 1). With too many classes, ``mistakes`` instead."""

    row: Row
    classes: list[str]
    cells: list[list[tuple[int, float]]]
    mistakes: Table | None = None


def _matrix(row: Row) -> Matrix:
    classes, counts = row.confusion()
    if len(classes) <= _MOST_CLASSES:
        shades = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(min=1)).round(2)
        cells = [list(zip(c, s, strict=True)) for c, s in zip(counts.tolist(), shades.tolist(), strict=True)]
        return Matrix(row, classes, cells)
    np.fill_diagonal(counts, 0)
    wrong = sorted(zip(*counts.nonzero(), strict=True), key=lambda place: -counts[place])[:_MOST_MISTAKES]
    columns = [Column("True", numeric=False), Column("Predicted", numeric=False), Column("Rows")]
    lines = [[classes[i], classes[j], f"{counts[i, j]:,}"] for i, j in wrong]
    return Matrix(
        row, classes, [], Table(f"The commonest mistakes among {len(classes):,} classes", columns, lines)
    )


def _part(group: Group, sort: str | None, models: dict[str, int]) -> dict[str, Any]:
    scored = sorted((row for row in group.rows if row.record.confusion), key=lambda row: -(row.accuracy or 0))
    pareto = list(charts.pareto_charts(group, models))
    return {
        "section": section(group, sort, interactive=True),
        "group": group,
        "settings": {row.label: describe(model_settings(row.record)) for row in group.rows},
        "pareto": pareto,
        "legend": {name: style for chart in pareto for name, style in chart.legend.items()},
        "curves": [*charts.protocol_charts(group, models), *charts.sweep_charts(group, models)],
        "matrices": [_matrix(row) for row in scored[:_MOST_MATRICES]],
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
    listed = dict.fromkeys(f"{name} {version}" for each in versions for name, version in each.items())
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
        "Software": ", ".join(listed),
    }
    return {name: str(value) for name, value in facts.items() if value}


def _setting(record: Result) -> str:
    where = (record.environment.get(name) for name in ("cpu", "gpu", "code_version", "git_commit"))
    return repr((record.hardware, record.threads, *where))


def _shown(value: Any) -> Any:
    """The template escapes HTML; this takes care of control codes, and keeps line breaks."""
    return (
        "\n".join(map(plain, value.split("\n"))) if type(value) is str and not value.isprintable() else value
    )


def page(groups: list[Group], store: Store | None, sort: str | None = None) -> str:
    loader = PackageLoader("mlbench.report")
    templates = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(charts=charts, right_colour=colour(0), wrong_colour=colour(1))
    script = loader.get_source(templates, "page.js")[0]
    records = [record for group in groups for row in group.rows + group.failures for record in row.records]
    ran = dict.fromkeys(row.model for group in groups for row in group.rows)
    models = {model: i for i, model in enumerate(ran)}
    return templates.get_template("page.html").render(
        parts=[_part(group, sort, models) for group in groups],
        records=records,
        figures=_figures(store),
        settings=[_facts(alike) for alike in gather(records, _setting)],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
