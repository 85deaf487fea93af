"""Explanations as pictures: a strip for each part that the explanation has."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure, SubFigure

from mlbench.figures.drawing.images import montage
from mlbench.figures.drawing.style import INK, text
from mlbench.figures.drawing.tables import LINE as TABLE_LINE
from mlbench.figures.drawing.tables import paint, widths
from mlbench.figures.explain import examples, image_strips
from mlbench.figures.explain.account import Account, Answer, largest
from mlbench.figures.explain.attribution import Attribution
from mlbench.figures.explain.columns import in_full
from mlbench.figures.explain.examples import Example
from mlbench.figures.explain.gauges import feature_strip, path_strip
from mlbench.figures.explain.image_strips import SIDE, Panel, side_by_side
from mlbench.figures.explain.overview import Overview
from mlbench.figures.explain.strips import (
    WIDTH,
    Strip,
    bar_strip,
    class_colour,
    heading,
    sheet,
    text_strip,
)
from mlbench.figures.explain.subject import Subject
from mlbench.figures.explain.text import MOST_IMPORTANT, SIMILAR, prototype_table
from mlbench.report import numbers
from mlbench.results.metrics import METRICS

MOST_PROTOTYPES = 200


def draw(account: Account) -> Figure:
    subject, why = account.subject, account.why
    has_pictures = examples.has_pictures(subject)
    strips = side_by_side(image_strips.account_panels(account)) if has_pictures else [_references(account)]
    if why.path and not subject.computed:
        strips.append(path_strip(account))
    if account.shown and not has_pictures:
        strips.append(feature_strip(account))
    if scores := account.scores():
        notes = [f"{numbers.percent(p)} (log-likelihood {in_full(score)})" for _, score, p in scores]
        bars = [(text(label), p, note) for (label, _, p), note in zip(scores, notes, strict=True)]
        shades = [class_colour(subject, label) for label, _, _ in scores]
        title = "Each class's probability" + ", before calibration" * account.calibrated
        strips.append(bar_strip(title, bars, shades, fractions=True))
    return sheet(account.headline(), strips, account.remarks())


def draw_attribution(answer: Answer, found: Attribution | None, similar: list[Example]) -> Figure:
    subject, strips = answer.subject, []
    if examples.has_pictures(subject):
        shown = image_strips.sample_images(answer)
        if found:
            shown.append(
                (
                    image_strips.heat_map(subject, found.parts),
                    f"red: for {text(answer.label, 12)}\nblue: against",
                )
            )
        panels = [Panel(found.caption if found else "", shown)]
        if similar:
            panels.append(Panel(SIMILAR, image_strips.captioned(subject, similar, classes=True)))
        strips = side_by_side(panels)
    else:
        if words := examples.message(subject, answer.row):
            strips.append(text_strip([f"Sample: {words}"]))
        if found:
            names = {i: f"{text(found.names[i], 36)}: {text(found.values[i])}" for i in largest(found.parts)}
            bars = [(name, found.parts[i], found.shown(found.parts[i])) for i, name in names.items()]
            strips.append(bar_strip(found.caption, bars, fractions=found.unit == "probability"))
        if similar:
            strips.append(text_strip([f"{SIMILAR}:", *_messages(subject, similar)]))
    return sheet(answer.headline(), strips, answer.remarks() + ([found.note] if found else []))


def draw_overview(overview: Overview) -> Figure:
    subject, strips, notes = overview.subject, [], list(overview.notes)
    if overview.prototypes:
        strips.append(_prototypes(overview))
        notes += [f"The first {MOST_PROTOTYPES} are drawn."] * (len(overview.prototypes) > MOST_PROTOTYPES)
    if (found := overview.importance) and subject.image_shape:
        heat = image_strips.heat_map(subject, found.losses.mean(axis=1))
        strips += side_by_side([Panel(found.caption, [(heat, "red: important")])])
    elif found:
        show = partial(numbers.difference, metric=found.metric)
        bars = [
            (text(name, 40), mean, f"{show(mean)} ± {show(spread).lstrip('+')}")
            for name, mean, spread in found.ranked(MOST_IMPORTANT)
        ]
        strips.append(bar_strip(found.caption, bars, fractions=METRICS[found.metric].percent))
    return sheet(overview.headline(), strips, notes)


def _messages(subject: Subject, found: list[Example]) -> list[str]:
    return [f"– row {each.number}, {each.label}: {each.content(subject)}" for each in found]


def _references(account: Account) -> Strip:
    subject, sample = account.subject, examples.message(account.subject, account.row)
    lines = [f"Sample: {sample}"] * bool(sample)
    for role, reference in account.references.items():
        lines += [
            f"{role}: {account.describe(reference)}",
            *_messages(subject, examples.training_examples(subject, reference.rows, 3 * bool(sample))),
        ]
    voters = [voter for voter in account.why.neighbors[:10] if voter.kind != "prototype"]
    return text_strip(lines + [f"Vote {i}: {account.describe(voter)}" for i, voter in enumerate(voters, 1)])


def _prototypes(overview: Overview) -> Strip:
    """Pictures by class, each a prototype's nearest training picture or else its centre; or a table."""
    subject, by_class = overview.subject, dict[Any, list[np.ndarray]]()
    for each in overview.prototypes[:MOST_PROTOTYPES] if examples.has_pictures(subject) else ():
        for image, _ in image_strips.training_images(subject, each.rows, 1) or image_strips.reference_images(
            subject, each
        ):
            by_class.setdefault(each.label, []).append(image)
    table = prototype_table(overview, count := min(len(overview.relevant), 12))
    while count > 1 and sum(widths(table)) > 1.3 * WIDTH:
        table = prototype_table(overview, count := count - 1)
    table.rows = [[text(cell, 70) for cell in cells] for cells in table.rows[:MOST_PROTOTYPES]]
    side = SIDE if any(len(image) == SIDE for images in by_class.values() for image in images) else 0
    across = max([10, *map(len, by_class.values())])

    def fill(part: SubFigure) -> None:
        ax = part.subplots()
        if by_class:
            heading(part, f"The whole model: {len(overview.prototypes):,} prototypes, by class")
            montage(ax, [image_strips.same_size(images, side) for images in by_class.values()])
            ax.set(xlim=(-0.5, across - 0.5), anchor="NW")
            ax.set_yticks(range(len(by_class)), [text(label, 18) for label in by_class], color=INK)
        else:
            heading(part, table.caption)
            paint(ax, table, min(9, 9 * (WIDTH - 0.3) / sum(widths(table))))

    rows = (WIDTH - 0.8) / across * len(by_class) or 0.8 * TABLE_LINE * (len(table.rows) + 1)
    return rows + 0.5, fill
