"""The strips that place a sample's values within their training ranges, beside boxes or a tree's tests."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from mlbench.figures.drawing.style import INK, MUTED, RULE, dot, text
from mlbench.figures.explain.account import Account
from mlbench.figures.explain.columns import Column, in_full
from mlbench.figures.explain.strips import (
    Strip,
    class_colour,
    heading,
)

MOST_STEPS, RANGE_ROWS = 30, 5000


def path_strip(account: Account) -> Strip:
    return 0.33 * len(account.why.path[:MOST_STEPS]) + 0.6, partial(_path, account)


def feature_strip(account: Account) -> Strip:
    return (0.36 + 0.05 * len(account.boxes)) * len(account.shown) + 0.9, partial(_features, account)


def _gauges(ax: Axes, account: Account, inputs: list[int | None], labels: list[str]) -> Callable[..., Any]:
    """A line for each input over its training range, with the sample on it. Returns (line, value) -> x."""
    subject, sample = account.subject, np.asarray(account.inputs, float)[0]
    ends = [sample, *(corner for box in account.boxes.values() for corner in box)]
    if (seen := subject.training_sample(RANGE_ROWS)[1]) is not None:
        ends += list(np.asarray(subject.inputs(seen), float))
    for split in account.why.path:
        ends.append(np.where(np.arange(len(sample)) == split.feature, split.threshold, sample))
    low, high = np.nanmin(ends, axis=0), np.nanmax(ends, axis=0)

    def place(line: int, value: Any) -> Any:
        i = inputs[line]
        return np.clip((value - low[i]) / (high[i] - low[i] or 1), 0, 1)

    for line, i in enumerate(inputs):
        if i is not None:
            ax.hlines(line, 0, 1, color=RULE, linewidth=1.5, zorder=0)
            ax.plot(place(line, sample[i]), line, "o", color=INK, markersize=5, zorder=4)
            for x, side, value in ((-0.03, "right", low[i]), (1.03, "left", high[i])):
                end = in_full(account.columns.units(i, value), 4)
                end = ("yes" if value >= 0.5 else "no") if account.columns.is_flag(i) else end
                ax.text(x, line, end, ha=side, va="center", fontsize=7, color=MUTED)
    ax.set(xlim=(-0.2, 1.2), ylim=(len(inputs) - 0.5, -0.5), xticks=[])
    ax.set_yticks(range(len(inputs)), labels, color=INK, fontsize=8.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return place


def _path(account: Account, part: SubFigure) -> None:
    ax, path = part.subplots(), account.why.path[:MOST_STEPS]
    labels = [f"{text(found, 50)}  (is {text(value)})" for found, value in map(account.test, path)]
    place = _gauges(ax, account, [split.feature for split in path], labels)
    shade = class_colour(account.subject, account.why.label)
    for i, split in enumerate(path):
        ax.hlines(i, place(i, split.threshold), 0 if split.below else 1, color=shade, linewidth=9, alpha=0.5)
    cut = f" (the first {len(path)} of {len(account.why.path)} steps)" * (len(account.why.path) > len(path))
    heading(part, f"The path{cut}: the side taken at each step, and the sample as a dot")


def _features(account: Account, part: SubFigure) -> None:
    """A number is a place on a line, and a category is written out."""
    why, subject, columns = account.why, account.subject, account.columns
    shown: list[Column] = [column for column, _ in account.shown]
    count = 1 + (account.parts is not None)
    ax, *rest = part.subplots(1, count, width_ratios=[2, 1][:count], squeeze=False)[0]
    inputs = [column.inputs[0] if column.kind == "number" else None for column in shown]
    place = _gauges(
        ax, account, inputs, [f"{text(c.name)}\n{text(columns.cell(c, account.row))}" for c in shown]
    )
    entries, count = {"the sample": dot(INK)}, len(account.boxes)
    for n, (role, (lower, upper)) in enumerate(account.boxes.items()):
        label, shift = (
            account.references[role].label,
            (0.4 if count < 3 else 0.7) * (n / (count - 1 or 1) - 0.5),
        )
        look = {"color": class_colour(subject, label), "marker": "sD^v<>"[n % 6]}
        for line, (column, i) in enumerate(zip(shown, inputs, strict=True)):
            if i is not None:
                ax.plot(place(line, np.r_[lower[i], upper[i]]), [line + shift] * 2, linewidth=5, **look)
            elif column.kind == "category":
                x, y = n % 2 * 0.68 - 0.15, line + 0.27 * (n // 2 - (count - 1) // 2 / 2)
                ax.plot(x, y, **look)
                ax.text(x + 0.03, y, text(columns.span(column, lower, upper), 32), va="center", fontsize=7)
        entries[f"{role.lower()}: {text(label, 16)}"] = dot(look["color"], look["marker"])
    key: dict[str, Any] = {"bbox_to_anchor": (0.5, 1), "ncols": 3, "handletextpad": 0.1, "columnspacing": 1}
    ax.legend(entries.values(), entries, loc="lower center", **key)
    if rest and why.rival:
        parts, [bars] = np.array([value for _, value in account.shown]), rest
        shades = [class_colour(subject, why.label if value > 0 else why.rival.label) for value in parts]
        bars.barh(range(len(parts)), parts, 0.5, color=shades)
        reach = 1.05 * abs(parts).max() or 1
        bars.axvline(0, color=INK, linewidth=0.7)
        bars.set(xlim=(-reach, reach), ylim=ax.get_ylim(), yticks=[], title="Each feature's part")
        bars.set_xlabel(f"← for {text(why.rival.label, 12)}    for {text(why.label, 12)} →")
        bars.locator_params(axis="x", nbins=4)
        bars.spines["left"].set_visible(False)
