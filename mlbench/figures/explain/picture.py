"""Explanations as pictures: a strip for each part that the explanation has."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from PIL import Image, ImageOps

from mlbench.figures.drawing.images import montage, rgb, signed
from mlbench.figures.drawing.style import INK, MUTED, RULE, canvas, dot, percent, text, wrap
from mlbench.figures.drawing.tables import LINE as TABLE_LINE
from mlbench.figures.drawing.tables import paint, widths
from mlbench.figures.explain import examples
from mlbench.figures.explain.account import Account, Answer, largest
from mlbench.figures.explain.attribution import Attribution
from mlbench.figures.explain.columns import Column, in_full
from mlbench.figures.explain.examples import Example
from mlbench.figures.explain.mixing import parts_of
from mlbench.figures.explain.overview import Overview
from mlbench.figures.explain.subject import Subject, short_name
from mlbench.figures.explain.text import MOST_IMPORTANT, SIMILAR, prototype_table
from mlbench.pictures.decode import open_picture
from mlbench.report import numbers
from mlbench.report.palette import colour
from mlbench.results.metrics import METRICS
from mlbench.schema import Reference

WIDTH, SLOTS, LINE = 8.4, 6, 118  # inches, images in a strip, characters in a line
MOST_STEPS, MOST_PROTOTYPES, RANGE_ROWS = 30, 200, 5000
SIDE = 200  # pixels of a photograph
FOR, AGAINST = colour(1), colour(0)
Strip = tuple[float, Callable[[SubFigure], None]]  # a height in inches, and what fills it
Captioned = list[tuple[np.ndarray, str]]


def draw(account: Account) -> Figure:
    subject, why = account.subject, account.why
    strips = _image_strips(account) if examples.has_pictures(subject) else [_references(account)]
    if why.path and not subject.computed:
        strips.append((0.33 * len(why.path[:MOST_STEPS]) + 0.6, partial(_path, account)))
    if account.shown and not examples.has_pictures(subject):
        height = (0.36 + 0.05 * len(account.boxes)) * len(account.shown) + 0.9
        strips.append((height, partial(_features, account)))
    if scores := account.scores():
        notes = [f"{numbers.percent(p)} (log-likelihood {in_full(score)})" for _, score, p in scores]
        bars = [(text(label), p, note) for (label, _, p), note in zip(scores, notes, strict=True)]
        shades = [_colour(subject, label) for label, _, _ in scores]
        title = "Each class's probability" + ", before calibration" * account.calibrated
        strips.append(_bars(title, bars, shades, fractions=True))
    return _sheet(account.headline(), strips, account.remarks())


def draw_attribution(answer: Answer, found: Attribution | None, similar: list[Example]) -> Figure:
    subject, strips = answer.subject, []
    if examples.has_pictures(subject):
        shown = _sample(answer)
        if found:
            shown.append((_heat(subject, found.parts), f"red: for {text(answer.label, 12)}\nblue: against"))
        strips.append(_images(found.caption if found else "", shown))
        strips += [_images(SIMILAR, _captioned(subject, similar, classes=True))] * bool(similar)
    else:
        strips += [_words([f"Sample: {words}"])] if (words := examples.message(subject, answer.row)) else []
        if found:
            bars = [
                (
                    f"{text(found.names[i], 36)}: {text(found.values[i])}",
                    found.parts[i],
                    found.shown(found.parts[i]),
                )
                for i in largest(found.parts)
            ]
            strips.append(_bars(found.caption, bars, fractions=found.unit == "probability"))
        strips += [_words([f"{SIMILAR}:", *_messages(subject, similar)])] * bool(similar)
    return _sheet(answer.headline(), strips, answer.remarks() + ([found.note] if found else []))


def draw_overview(overview: Overview) -> Figure:
    subject, strips, notes = overview.subject, [], list(overview.notes)
    if overview.prototypes:
        strips.append(_prototypes(overview))
        notes += [f"The first {MOST_PROTOTYPES} are drawn."] * (len(overview.prototypes) > MOST_PROTOTYPES)
    if (found := overview.importance) and subject.image_shape:
        strips.append(_images(found.caption, [(_heat(subject, found.losses.mean(axis=1)), "red: important")]))
    elif found:
        ranked = found.ranked(MOST_IMPORTANT)
        bars = [
            (
                text(name, 40),
                mean,
                f"{numbers.difference(mean, found.metric)} ± {numbers.difference(spread, found.metric)[1:]}",
            )
            for name, mean, spread in ranked
        ]
        strips.append(_bars(found.caption, bars, fractions=METRICS[found.metric].percent))
    return _sheet(overview.headline(), strips, notes)


def _sheet(title: str, strips: list[Strip], notes: list[str]) -> Figure:
    heights = [height for height, _ in strips]
    figure = canvas(WIDTH, sum(heights), text(title, 220), text(" ".join(notes), 1000))
    parts = figure.subfigures(len(strips), height_ratios=heights, squeeze=False)
    for part, (_, fill) in zip(parts.flat, strips, strict=True):
        fill(part)
    return figure


def _heading(part: SubFigure, title: str) -> None:
    if title:
        part.suptitle(wrap(text(title, 300), LINE), x=0.1 / WIDTH, ha="left", fontsize=9)


def _colour(subject: Subject, label: Any) -> str:
    return colour(int(np.searchsorted(getattr(subject.pipeline, "classes_", []), label)))


def _words(paragraphs: list[str]) -> Strip:
    words = wrap("\n".join(text(each, 400) for each in paragraphs), LINE)

    def fill(part: SubFigure) -> None:
        ax = part.subplots()
        ax.text(0, 1, words, va="top", linespacing=1.5, in_layout=False)
        ax.set_axis_off()

    return 0.2 * len(words.splitlines()) + 0.15, fill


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
    return _words(lines + [f"Vote {i}: {account.describe(voter)}" for i, voter in enumerate(voters, 1)])


def _bars(
    title: str, bars: list[tuple[str, float, str]], shades: Any = None, fractions: bool = False
) -> Strip:
    """A bar for each (name, value, note)."""

    def fill(part: SubFigure) -> None:
        ax, (names, values, notes) = part.subplots(), zip(*bars, strict=True)
        ax.barh(range(len(bars)), values, 0.7, color=shades or [FOR if v > 0 else AGAINST for v in values])
        for i, (value, note) in enumerate(zip(values, notes, strict=True)):
            ax.annotate(note, (max(value, 0), i), (4, 0), textcoords="offset points", va="center", fontsize=8)
        low, high = min(0, *values), max(0, *values)
        ax.axvline(0, color=INK, linewidth=0.7)
        ax.set(xlim=(1.05 * low, high + 0.4 * (high - low or 1)), ylim=(len(bars) - 0.5, -0.5))
        ax.set_yticks(range(len(bars)), names, color=INK)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        if fractions:
            ax.set_xticks(
                [tick for tick in ax.get_xticks() if 1.05 * low <= tick <= min(1, ax.get_xlim()[1])]
            )
            percent(ax.xaxis)
        _heading(part, title)

    return 0.24 * len(bars) + 0.8, fill


def _heat(subject: Subject, values: np.ndarray) -> np.ndarray:
    """A number for each patch, as a picture."""
    assert subject.image_shape
    return signed(values[parts_of(subject)[1]].reshape(*subject.image_shape[:2], -1)[..., 0])


def _image_strips(account: Account) -> list[Strip]:
    """The sample, then each reference and the voters, with real training images."""
    subject, why = account.subject, account.why
    first = _sample(account)
    sample = first[-1][0]
    if account.parts is not None and why.rival and subject.image_shape:
        parts = signed(account.parts.reshape(*subject.image_shape[:2], -1).sum(axis=2))
        first.append((parts, f"red: for {text(why.label, 12)}\nblue: for {text(why.rival.label, 12)}"))
    if why.path and not subject.computed:
        marked, channels = sample.copy(), account.inputs.shape[1] // sample[..., 0].size
        marked.reshape(-1, 3)[[split.feature // channels for split in why.path]] = (0.9, 0.3, 0.1)
        first.append((marked, "the pixels tested"))
    strips = [_images("", first)] + [
        _images(f"{role}: {account.describe(reference)}", _behind(subject, reference))
        for role, reference in account.references.items()
    ]
    rows = [voter.rows[0] for voter in why.neighbors if voter.rows and voter.kind != "prototype"]
    if voters := _training_images(subject, rows, classes=True):
        strips.append(_images(f"The votes: {len(voters)} of {len(why.neighbors)}", voters))
    return strips


def _pixels(subject: Subject, rows: Any) -> list[np.ndarray]:
    assert subject.image_shape
    return list(rgb(rows, subject.image_shape, subject.prepare.bounds or (np.min(rows), np.max(rows))))


def _photograph(file: str) -> np.ndarray:
    return np.asarray(ImageOps.fit(open_picture(file, SIDE), (SIDE, SIDE))) / 255


def _one_size(images: list[np.ndarray], side: int = 0) -> list[np.ndarray]:
    """Beside a photograph, a picture of few pixels is enlarged."""
    if not side and len({image.shape for image in images}) == 1:
        return images
    resized = (
        Image.fromarray(np.uint8(255 * each)).resize((SIDE, SIDE), Image.Resampling.NEAREST)
        for each in images
    )
    return [np.asarray(image) / 255 for image in resized]


def _sample(answer: Answer) -> Captioned:
    subject = answer.subject
    if not subject.files:
        return [(_pixels(subject, answer.row)[0], "the sample")]
    seen = [(_pixels(subject, answer.row)[0], "as the model sees it")] if subject.image_shape else []
    return [(_photograph(subject.files[answer.index]), "the sample"), *seen]


def _captioned(subject: Subject, found: list[Example], classes: bool = False) -> Captioned:
    return [
        (_photograph(each.file), "\n".join(text(part, 18) for part in short_name(each.file).split("/")))
        if each.file
        else (
            _pixels(subject, each.row)[0],
            f"row {each.number}" + f"\nclass {text(each.label, 12)}" * classes,
        )
        for each in found
    ]


def _training_images(subject: Subject, rows: Any, most: int = SLOTS, classes: bool = False) -> Captioned:
    return _captioned(subject, examples.training_examples(subject, rows, most), classes)


def _behind(subject: Subject, reference: Reference) -> Captioned:
    """A reference's corners where they are pictures and not just its one row, then its training images."""
    shown, rows = [], subject.training_rows(reference.rows)
    if not subject.computed and reference.lower is not None and len(rows) != 1:
        corners = subject.prepare.to_user_units([reference.lower, reference.upper])
        names = ["its centre"] if (corners[0] == corners[1]).all() else ["lower corner", "upper corner"]
        shown = list(zip(_pixels(subject, corners), names, strict=False))
    return shown + _training_images(subject, rows, SLOTS - len(shown))


def _images(title: str, shown: Captioned) -> Strip:
    def fill(part: SubFigure) -> None:
        _heading(part, title)
        if shown:
            ax = part.subplots()
            montage(ax, [_one_size([image for image, _ in shown])], gap=0.14, framed=True)
            ax.set(xlim=(-0.5, SLOTS - 0.5), anchor="NW")
            ax.set_xticks(range(len(shown)), [name for _, name in shown])
            ax.tick_params(pad=0)

    lines = len(wrap(title, LINE).splitlines()) + max((name.count("\n") + 1 for _, name in shown), default=0)
    aspect = shown[0][0].shape[0] / shown[0][0].shape[1] if shown else 0
    return WIDTH / SLOTS * aspect + 0.2 * lines + 0.2, fill


def _prototypes(overview: Overview) -> Strip:
    """Pictures by class, each a prototype's nearest training picture or else its centre; or a table."""
    subject, by_class = overview.subject, dict[Any, list[np.ndarray]]()
    for each in overview.prototypes[:MOST_PROTOTYPES] if examples.has_pictures(subject) else ():
        for image, _ in _training_images(subject, each.rows, 1) or _behind(subject, each):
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
            _heading(part, f"The whole model: {len(overview.prototypes):,} prototypes, by class")
            montage(ax, [_one_size(images, side) for images in by_class.values()])
            ax.set(xlim=(-0.5, across - 0.5), anchor="NW")
            ax.set_yticks(range(len(by_class)), [text(label, 18) for label in by_class], color=INK)
        else:
            _heading(part, table.caption)
            paint(ax, table, min(9, 9 * (WIDTH - 0.3) / sum(widths(table))))

    rows = (WIDTH - 0.8) / across * len(by_class) or 0.8 * TABLE_LINE * (len(table.rows) + 1)
    return rows + 0.5, fill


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
    shade = _colour(account.subject, account.why.label)
    for i, split in enumerate(path):
        ax.hlines(i, place(i, split.threshold), 0 if split.below else 1, color=shade, linewidth=9, alpha=0.5)
    cut = f" (the first {len(path)} of {len(account.why.path)} steps)" * (len(account.why.path) > len(path))
    _heading(part, f"The path{cut}: the side taken at each step, and the sample as a dot")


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
        look = {"color": _colour(subject, label), "marker": "sD^v<>"[n % 6]}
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
        shades = [_colour(subject, why.label if value > 0 else why.rival.label) for value in parts]
        bars.barh(range(len(parts)), parts, 0.5, color=shades)
        reach = 1.05 * abs(parts).max() or 1
        bars.axvline(0, color=INK, linewidth=0.7)
        bars.set(xlim=(-reach, reach), ylim=ax.get_ylim(), yticks=[], title="Each feature's part")
        bars.set_xlabel(f"← for {text(why.rival.label, 12)}    for {text(why.label, 12)} →")
        bars.locator_params(axis="x", nbins=4)
        bars.spines["left"].set_visible(False)
