"""The page's charts, laid out in pixels for the template to draw as SVG."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from mlbench.report import numbers
from mlbench.report.axes import Axis, axis, score_axis
from mlbench.report.comparison import machine
from mlbench.report.palette import PALETTE, colour
from mlbench.report.placement import place_names
from mlbench.report.text import lower
from mlbench.results.cases import group_by
from mlbench.results.metrics import METRICS
from mlbench.results.naming import describe
from mlbench.results.pareto import front
from mlbench.results.record import is_number
from mlbench.results.row import Row
from mlbench.results.rows import Group

LEFT, RIGHT, TOP, BOTTOM = 62, 372, 10, 250
_NAMES = {
    "train_seconds": "Training time",
    "test_seconds": "Test time",
    "parameters": "Stored parameters",
    "categories": "Categories",
    "peak_memory_mb": "Peak memory in MB",
}
_SHAPES = ("circle", "square", "triangle", "diamond")
_MOST_LABELS = 14
_MOST_MARKS = 30  # on one curve
_LONGEST_LABEL = 30
_TRAILING_ZEROS = re.compile(r"(?:(\.\d*[1-9])|\.)0+(?!\d)")
_LETTER, _LINE = 5.7, 11  # the room that a label's text takes


class Style(NamedTuple):
    colour: str
    shape: str


@dataclass
class Mark:
    x: float
    y: float
    style: Style
    tip: str
    faint: bool = False


@dataclass
class Chart:
    title: str
    x_axis: Axis
    y_axis: Axis
    marks: list[Mark] = field(default_factory=list)
    lines: list[tuple[str, list[tuple[float, float]]]] = field(default_factory=list)
    labels: list[tuple[float, float, str]] = field(default_factory=list)
    leaders: list[tuple[float, float, float, float]] = field(default_factory=list)
    baseline: float | None = None
    legend: dict[str, Style] = field(default_factory=dict)

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.x_axis.place(value), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.y_axis.place(value), 1)


def style(i: int) -> Style:
    """Neighbours differ in both colour and shape, and no pair comes twice among the first forty."""
    return Style(colour(i), _SHAPES[(i % len(PALETTE) + i // len(PALETTE)) % len(_SHAPES)])


class Looks:
    """Each row's name and style in a group's charts. Too many rows for a style each share their model's."""

    def __init__(self, group: Group) -> None:
        few = len(group.rows) <= len(PALETTE) * len(_SHAPES)
        self.names = group.names() if few else {row: row.model for row in group.rows}
        self.styles = {name: style(i) for i, name in enumerate(dict.fromkeys(self.names.values()))}

    def of(self, row: Row) -> Style:
        return self.styles[self.names[row]]


def _title(name: str) -> str:
    return METRICS[name].title if name in METRICS else _NAMES[name]


def _tip(row: Row) -> str:
    score = f"{numbers.format_of(row.metric)(row.score)} ({numbers.interval(row.interval, row.metric)})"
    lines = [row.label, f"{_title(row.metric)}: {score}"]
    for name, title in _NAMES.items():
        if (value := row.mean(name)) is not None:
            lines.append(f"{title}: {numbers.format_of(name)(value)}")
    flags = {"Beyond the studies": row.beyond_studies, "Timed on a shared machine": row.shared_machine}
    return "\n".join(lines + [text for text, applies in flags.items() if applies])


def _axis(name: str, values: list[float]) -> Axis:
    if name in METRICS:
        return score_axis(values, name)
    show = numbers.format_of(name)
    return axis(_NAMES[name], values, lambda value: _TRAILING_ZEROS.sub(r"\1", show(value)) if value else "0")


def _place_labels(chart: Chart, names: dict[int, str]) -> None:
    """Write the names of these marks beside them."""
    spots = np.array([complex(mark.x, mark.y) for mark in chart.marks])
    lines = [np.array([complex(*point) for point in points]) for _, points in chart.lines]
    sizes = [(_LETTER * cell_len(name), _LINE) for name in names.values()]
    others = np.delete(spots, list(names))[:200]
    places = place_names(spots[list(names)], sizes, others, lines, (LEFT, 0, RIGHT + 20, BOTTOM), orders=3)
    for (i, name), (offset, leader) in zip(names.items(), places, strict=True):
        middle = (spots[i] + offset).round(1)
        chart.labels.append((middle.real, middle.imag, name))
        if leader is not None:
            end = (spots[i] + leader).round(1)
            chart.leaders.append((spots[i].real, spots[i].imag, end.real, end.imag))


def pareto_charts(group: Group, looks: Looks) -> Iterator[Chart]:
    """The score against each cost. Times get a chart for each kind of hardware."""
    names = group.names()
    tips, sign = {row: _tip(row) for row in group.rows}, METRICS[group.metric].sign
    for name in ("train_seconds", "test_seconds", "parameters"):
        parts = group.by_machine() if name.endswith("seconds") else [group.rows]
        for part in parts:
            points = [
                (r, c, r.score) for r in part if (c := r.mean(name)) is not None and r.score is not None
            ]
            if not points:
                continue
            rows, costs, scores = (list(column) for column in zip(*points, strict=True))
            title = _NAMES[name] + (f": {machine(part[0])}" if len(parts) > 1 else "")
            chart = Chart(title, _axis(name, costs), score_axis(scores, group.metric, rows[0].test_rows))
            if group.baseline is not None and 0 < chart.y_axis.place(group.baseline) < 1:
                chart.baseline = chart.y(group.baseline)
            best = dict.fromkeys(front(costs, [sign * score for score in scores]))
            for i, (row, cost, score) in enumerate(points):
                look = chart.legend[looks.names[row]] = looks.of(row)
                chart.marks.append(Mark(chart.x(cost), chart.y(score), look, tips[row], i not in best))
            corners = [(chart.marks[i].x, chart.marks[i].y) for i in best]
            steps = [point for a, b in pairwise(corners) for point in (a, (b[0], a[1]))]
            chart.lines.append(("", [*steps, corners[-1], (RIGHT, corners[-1][1])]))
            named = [i for i in (*reversed(best), *range(len(rows))) if len(names[rows[i]]) <= _LONGEST_LABEL]
            _place_labels(chart, {i: names[rows[i]] for i in list(dict.fromkeys(named))[:_MOST_LABELS]})
            yield chart


Series = dict[str, tuple[Style, list[tuple[float, float, str]]]]


def _curves(title: str, x_title: str, y_name: str, series: Series) -> Iterator[Chart]:
    """A line through each series' points, given as (x, y, tip)."""
    points = [point for _, each in series.values() for point in each]
    if points:
        xs = [x for x, _, _ in points]
        x_axis = axis(x_title, xs, lambda value: f"{value:,.10g}", linear=x_title == "Rows seen")
        chart = Chart(title, x_axis, _axis(y_name, [y for _, y, _ in points]))
        for name, (look, each) in series.items():
            marks = [Mark(chart.x(x), chart.y(y), look, tip) for x, y, tip in sorted(each)]
            chart.marks += marks[:: 1 + len(marks) // _MOST_MARKS]
            chart.lines.append((look.colour, [(mark.x, mark.y) for mark in marks]))
            chart.legend[name] = look
        yield chart


def sweep_charts(group: Group, looks: Looks) -> Iterator[Chart]:
    """For each numeric setting that was swept with the others held still: score, size and time."""
    for family in group_by(group.rows, lambda row: row.model):
        model = family[0].model
        for setting in dict.fromkeys(name for row in family for name in row.settings):
            held = {
                row: describe({k: v for k, v in row.settings.items() if k != setting})
                for row in family
                if is_number(row.settings.get(setting))
            }
            lines = [line for line in group_by(held, held.__getitem__) if len(line) > 1]
            size = "categories" if family[0].values("categories") else "parameters"
            for name in (group.metric, size, "train_seconds"):
                series: Series = {}
                for i, line in enumerate(lines):
                    points = [
                        (r.settings[setting], y, _tip(r)) for r in line if (y := r.mean(name)) is not None
                    ]
                    look = style(i) if len(lines) > 1 else looks.of(line[0])
                    series[f"{model} {held[line[0]]}".rstrip()] = look, points
                yield from _curves(f"{model}: {lower(_title(name))} against {setting}", setting, name, series)


def protocol_charts(group: Group, looks: Looks) -> Iterator[Chart]:
    curves = {
        "accuracy_by_step": "Classes learned",
        "accuracy_by_shots": "Rows per class",
        "stream.accuracy_by_window": "Rows seen",
    }
    for curve, x_title in curves.items():
        series: Series = {}
        for row in group.rows:
            points = [
                (x, y, f"{row.label}\n{x_title}: {x:,.0f}\nAccuracy: {numbers.percent(y)}")
                for x, y in row.points(curve).items()
            ]
            if points:
                series[row.label] = looks.of(row), points
        yield from _curves(f"Accuracy against {x_title.lower()}", x_title, "accuracy", series)
