"""The page's charts, laid out in pixels for the template to draw as SVG."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from mlbench.report import numbers
from mlbench.report.axes import Axis, accuracy_axis, axis
from mlbench.report.comparison import machine
from mlbench.report.palette import PALETTE, colour
from mlbench.results.cases import gather
from mlbench.results.labels import describe
from mlbench.results.pareto import front
from mlbench.results.record import is_number
from mlbench.results.row import Row
from mlbench.results.rows import Group

LEFT, RIGHT, TOP, BOTTOM = 62, 372, 10, 250
_NAMES = {
    "accuracy": "Accuracy",
    "train_seconds": "Training time",
    "test_seconds": "Test time",
    "parameters": "Stored parameters",
    "categories": "Categories",
    "peak_memory_mb": "Peak memory in MB",
}
_MOST_LABELS = 30
_TRAILING_ZEROS = re.compile(r"(?:(\.\d*[1-9])|\.)0+(?!\d)")
_LETTER, _LINE = 5.9, 12  # the room that a label's text takes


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
    legend: dict[str, Style] = field(default_factory=dict)

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.x_axis.place(value), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.y_axis.place(value), 1)


def style(i: int, beyond_studies: bool = False) -> Style:
    """When the colours run out, the shape changes. A diamond is always beyond the studies."""
    shapes = ("circle", "square", "triangle")
    return Style(colour(i), "diamond" if beyond_studies else shapes[i // len(PALETTE) % len(shapes)])


def _tip(row: Row) -> str:
    lines = [row.label, f"Accuracy: {numbers.percent(row.accuracy)} ({numbers.interval(row.interval)})"]
    for name, title in list(_NAMES.items())[1:]:
        if (value := row.mean(name)) is not None:
            lines.append(f"{title}: {numbers.format_of(name)(value)}")
    flags = {"Beyond the studies": row.beyond_studies, "Timed on a shared machine": row.shared_machine}
    return "\n".join(lines + [text for text, applies in flags.items() if applies])


def _axis(name: str, values: list[float]) -> Axis:
    if name == "accuracy":
        return accuracy_axis(values)
    show = numbers.format_of(name)
    return axis(_NAMES[name], values, lambda value: _TRAILING_ZEROS.sub(r"\1", show(value)))


def _place_labels(chart: Chart, wanted: list[tuple[Mark, str]]) -> None:
    """Write each name beside its mark, where it covers no mark and no earlier name."""
    taken = [(mark.x - 5, mark.y - 5, mark.x + 5, mark.y + 5) for mark in chart.marks]
    for mark, text in wanted[:_MOST_LABELS]:
        width = _LETTER * len(text)
        sides = [
            (-width - 7, -_LINE),
            (7, 0),
            (7, -_LINE),
            (-width - 7, 0),
            (-width / 2, -19),
            (-width / 2, 7),
        ]
        for x, y in ((mark.x + dx, mark.y + dy) for dx, dy in sides):
            inside = LEFT < x < RIGHT - width and TOP < y < BOTTOM - _LINE
            if inside and not any(
                x < r and left < x + width and y < b and t < y + _LINE for left, t, r, b in taken
            ):
                taken.append((x, y, x + width, y + _LINE))
                chart.labels.append((round(x, 1), round(y + _LINE - 3, 1), text))
                break


def pareto_charts(group: Group, models: dict[str, int]) -> Iterator[Chart]:
    """Accuracy against each cost. Times get a chart for each kind of hardware."""
    tips = {row: _tip(row) for row in group.rows}
    for name in ("train_seconds", "test_seconds", "parameters"):
        parts = group.by_machine() if name.endswith("seconds") else [group.rows]
        for part in parts:
            points = [
                (r, c, r.accuracy) for r in part if (c := r.mean(name)) is not None and r.accuracy is not None
            ]
            if not points:
                continue
            rows, costs, scores = (list(column) for column in zip(*points, strict=True))
            title = _NAMES[name] + (f": {machine(part[0])}" if parts[1:] else "")
            chart = Chart(title, _axis(name, costs), accuracy_axis(scores, spread_errors=True))
            best = dict.fromkeys(front(costs, scores))
            for i, (row, cost, score) in enumerate(points):
                look = chart.legend[row.model] = style(models[row.model], row.beyond_studies)
                chart.marks.append(Mark(chart.x(cost), chart.y(score), look, tips[row], i not in best))
            corners = [(chart.marks[i].x, chart.marks[i].y) for i in best]
            steps = [point for a, b in pairwise(corners) for point in (a, (b[0], a[1]))]
            chart.lines.append(("", [*steps, corners[-1], (RIGHT, corners[-1][1])]))
            runs = Counter(row.model for row in rows)
            named = [
                *reversed(best),
                *(i for i, row in enumerate(rows) if runs[row.model] == 1 and i not in best),
            ]
            _place_labels(chart, [(chart.marks[i], rows[i].model) for i in named])
            yield chart


Series = dict[str, tuple[Style, list[tuple[float, float, str]]]]


def _curves(title: str, x_title: str, y_name: str, series: Series) -> Iterator[Chart]:
    """A line through each series' points, given as (x, y, tip)."""
    points = [point for _, each in series.values() for point in each]
    if points:
        x_axis = axis(x_title, [x for x, _, _ in points], lambda value: f"{value:,.6g}")
        chart = Chart(title, x_axis, _axis(y_name, [y for _, y, _ in points]))
        for name, (look, each) in series.items():
            marks = [Mark(chart.x(x), chart.y(y), look, tip) for x, y, tip in sorted(each)]
            chart.marks += marks
            chart.lines.append((look.colour, [(mark.x, mark.y) for mark in marks]))
            chart.legend[name] = look
        yield chart


def sweep_charts(group: Group, models: dict[str, int]) -> Iterator[Chart]:
    """For each numeric setting that was swept with the others held still: accuracy, size and time."""
    for family in gather(group.rows, lambda row: row.model):
        model = family[0].model
        for setting in dict.fromkeys(name for row in family for name in row.settings):
            held = {
                row: describe({k: v for k, v in row.settings.items() if k != setting})
                for row in family
                if is_number(row.settings.get(setting))
            }
            lines = [line for line in gather(held, held.__getitem__) if line[1:]]
            size = "categories" if family[0].values("categories") else "parameters"
            for name in ("accuracy", size, "train_seconds"):
                series: Series = {}
                for i, line in enumerate(lines):
                    points = [
                        (r.settings[setting], y, _tip(r)) for r in line if (y := r.mean(name)) is not None
                    ]
                    look = style(models[model] + i, line[0].beyond_studies)
                    series[f"{model} {held[line[0]]}".rstrip()] = look, points
                yield from _curves(
                    f"{model}: {_NAMES[name].lower()} against {setting}", setting, name, series
                )


def protocol_charts(group: Group, models: dict[str, int]) -> Iterator[Chart]:
    """A model keeps its colour, unless it has several curves to be told apart."""
    one_each = len({row.model for row in group.rows}) == len(group.rows)
    for curve, x_title in (("accuracy_by_step", "Classes learned"), ("accuracy_by_shots", "Rows per class")):
        series: Series = {}
        for i, row in enumerate(group.rows):
            points = [
                (x, y, f"{row.label}\n{x_title}: {x:,g}\nAccuracy: {numbers.percent(y)}")
                for x, y in row.points(curve).items()
            ]
            if points:
                series[row.label] = style(models[row.model] if one_each else i, row.beyond_studies), points
        yield from _curves(f"Accuracy against {x_title.lower()}", x_title, "accuracy", series)
