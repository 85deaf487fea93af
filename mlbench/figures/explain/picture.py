"""An account of one answer, as a picture: a strip for each part that the explanation has."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from mlbench.datasets.splits import take
from mlbench.figures.drawing.images import montage, pictures, signed
from mlbench.figures.drawing.style import INK, MUTED, RULE, Classes, canvas, dot, text, wrap
from mlbench.figures.explain.account import Account, number, source_rows
from mlbench.schema import Reference

WIDTH, SLOTS, LINE = 8.4, 6, 118  # inches, images in a strip, characters in a line
MOST_STEPS, RANGE_ROWS = 30, 5000
Strip = tuple[float, Callable[[SubFigure], None]]  # a height in inches, and what fills it


def draw(account: Account) -> Figure:
    strips = _image_strips(account) if account.data.image_shape else [_words(account)]
    if account.why.path:
        strips.append((0.33 * len(account.why.path[:MOST_STEPS]) + 0.6, partial(_path, account)))
    if not account.data.image_shape and account.features():
        strips.append((0.46 * len(account.features()) + 0.9, partial(_features, account)))
    if account.why.scores:
        strips.append((0.22 * len(account.scores()) + 0.9, partial(_scores, account)))
    heights = [height for height, _ in strips]
    figure = canvas(WIDTH, sum(heights), f"{text(account.subject(), 90)}: {text(account.verdict(), 120)}")
    for part, (_, fill) in zip(
        figure.subfigures(len(strips), height_ratios=heights, squeeze=False).flat, strips, strict=True
    ):
        fill(part)
    return figure


def _words(account: Account) -> Strip:
    told = [*account.references.items(), *(("Voter", voter) for voter in account.why.neighbors[:10])]
    words = wrap("\n".join(f"{role}: {text(account.describe(each), 250)}" for role, each in told), LINE)

    def fill(part: SubFigure) -> None:
        part.text(0.1 / WIDTH, 1, words, va="top", linespacing=1.5)

    return 0.2 * len(words.splitlines()) + 0.1, fill


def _image_strips(account: Account) -> list[Strip]:
    """The sample, then the winner, the rival and the voters, each with real training images."""
    data, why = account.data, account.why
    [sample] = pictures(take(data.X_test, np.array([account.index])), data)
    first = [(sample, "the sample")]
    if not account.computed and why.contributions is not None and why.rival:
        parts = why.contributions.reshape(*sample.shape[:2], -1).sum(axis=2)
        first.append(
            (signed(parts), f"red: for {text(why.label, 12)}\nblue: for {text(why.rival.label, 12)}")
        )
    if not account.computed and why.path:
        marked = sample.copy()
        tested = np.array([split.feature for split in why.path]) // (
            len(account.inputs) // sample[..., 0].size
        )
        marked.reshape(-1, 3)[tested] = (0.9, 0.3, 0.1)
        first.append((marked, "the pixels tested"))
    rows = {"": first} | {
        f"{role}: {text(account.describe(reference), 200)}": _shown(account, reference)
        for role, reference in account.references.items()
    }
    if voters := [voter for voter in why.neighbors if voter.rows][:SLOTS]:
        images = _training_images(account, [voter.rows[0] for voter in voters])
        named = [
            (image, f"{name}\nclass {text(v.label, 12)}")
            for (image, name), v in zip(images, voters, strict=True)
        ]
        rows[f"The votes: {len(voters)} of {len(why.neighbors)}"] = named

    def height(title: str, shown: list[tuple[np.ndarray, str]]) -> float:
        lines = len(wrap(title, LINE).splitlines()) + max(
            (name.count("\n") + 1 for _, name in shown), default=0
        )
        return (WIDTH / SLOTS * sample.shape[0] / sample.shape[1]) * bool(shown) + 0.2 * lines + 0.2

    return [(height(title, shown), partial(_images, title, shown)) for title, shown in rows.items()]


def _training_images(account: Account, rows: Any) -> list[tuple[np.ndarray, str]]:
    images = pictures(take(account.data.X_train, np.array(rows, int)), account.data)
    return [(image, f"row {row}") for image, row in zip(images, source_rows(account.data, rows), strict=True)]


def _shown(account: Account, reference: Reference) -> list[tuple[np.ndarray, str]]:
    """A reference's corners where they are pictures and not just its one row, then its training images."""
    shown = []
    if (
        not account.computed
        and len(reference.rows) != 1
        and (corners := account.corners(reference)) is not None
    ):
        names = ["its centre"] if (corners[0] == corners[1]).all() else ["lower corner", "upper corner"]
        shown = list(zip(pictures(corners, account.data), names, strict=False))
    rows = sorted(reference.rows, key=lambda row: source_rows(account.data, row))
    return shown + _training_images(account, rows[: SLOTS - len(shown)])


def _images(title: str, shown: list[tuple[np.ndarray, str]], part: SubFigure) -> None:
    if title:
        part.suptitle(wrap(title, LINE), x=0.1 / WIDTH, ha="left", fontsize=9)
    if shown:
        ax = part.subplots()
        montage(ax, [[image for image, _ in shown]], gap=0.14, framed=True)
        ax.set(xlim=(-0.5, SLOTS - 0.5), anchor="NW")
        ax.set_xticks(range(len(shown)), [name for _, name in shown])
        ax.tick_params(pad=0)


def _gauges(ax: Axes, account: Account, features: list[int], labels: list[str]) -> Callable[[int, Any], Any]:
    """A line for each feature over its training range, with the sample on it. Returns value -> x, by line."""
    rows = np.arange(0, count := len(account.data.y_train), -(-count // RANGE_ROWS))
    seen = account.fit.pipeline[:-1].transform(take(account.data.X_train, rows))
    ends = [np.min(seen, axis=0), np.max(seen, axis=0), account.inputs]
    ends += [c for r in account.references.values() if r.lower is not None for c in (r.lower, r.upper)]
    low, high = (pick(account.units(ends), axis=0)[features] for pick in (np.min, np.max))

    def place(i: int, value: Any) -> Any:
        return np.clip((value - low[i]) / (high[i] - low[i] or 1), 0, 1)

    for i, feature in enumerate(features):
        ax.hlines(i, 0, 1, color=RULE, linewidth=1.5, zorder=0)
        ax.plot(place(i, account.units(account.inputs)[feature]), i, "o", color=INK, markersize=5, zorder=4)
        for x, side, value in ((-0.03, "right", low[i]), (1.03, "left", high[i])):
            ax.text(x, i, account.span(feature, value, value), ha=side, va="center", fontsize=7, color=MUTED)
    ax.set(xlim=(-0.2, 1.2), ylim=(len(features) - 0.5, -0.5), xticks=[])
    ax.set_yticks(range(len(features)), labels, color=INK, fontsize=8.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return place


def _path(account: Account, part: SubFigure) -> None:
    ax, path = part.subplots(), account.why.path[:MOST_STEPS]
    values = ["" if account.is_flag(s.feature) else f"  (is {account.value(s.feature)})" for s in path]
    labels = [text(account.test(split), 50) + value for split, value in zip(path, values, strict=True)]
    place = _gauges(ax, account, [split.feature for split in path], labels)
    shade = Classes(account.data).colour(account.why.label)
    for i, split in enumerate(path):
        ax.hlines(
            i,
            place(i, account.threshold(split)),
            0 if split.below else 1,
            color=shade,
            linewidth=9,
            alpha=0.5,
        )
    cut = (
        f" (the first {len(path)} of {len(account.why.path)} steps)" if account.why.path[MOST_STEPS:] else ""
    )
    part.suptitle(
        f"The path{cut}: the side taken at each step, and the sample as a dot",
        x=0.1 / WIDTH,
        ha="left",
        fontsize=10,
    )


def _features(account: Account, part: SubFigure) -> None:
    features, why, classes = account.features(), account.why, Classes(account.data)
    has_parts = why.contributions is not None and why.rival is not None
    ax, *rest = part.subplots(1, 1 + has_parts, width_ratios=[2, 1][: 1 + has_parts], squeeze=False)[0]
    place = _gauges(
        ax, account, features, [f"{text(account.names[f])}\n{account.value(f)}" for f in features]
    )
    entries = {"the sample": dot(INK)}
    for shift, (role, reference) in zip((-0.2, 0.2), account.references.items(), strict=False):
        if (corners := account.corners(reference)) is not None:
            shade = classes.colour(reference.label)
            for i, feature in enumerate(features):
                ax.plot(
                    place(i, corners[:, feature]),
                    [i + shift] * 2,
                    "s-",
                    color=shade,
                    linewidth=5,
                    markersize=4,
                )
            entries[f"{role.lower()}: {text(reference.label, 16)}"] = dot(shade, "s")
    ax.legend(
        entries.values(),
        entries,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        handletextpad=0.1,
        columnspacing=1,
    )
    if rest and why.contributions is not None and why.rival:
        parts, [bars] = why.contributions[features], rest
        bars.barh(
            range(len(parts)),
            parts,
            0.5,
            color=[classes.colour(why.label if p > 0 else why.rival.label) for p in parts],
        )
        reach = 1.05 * abs(parts).max() or 1
        bars.axvline(0, color=INK, linewidth=0.7)
        bars.set(xlim=(-reach, reach), ylim=ax.get_ylim(), yticks=[], title="Each feature's part")
        bars.set_xlabel(f"← for {text(why.rival.label, 12)}    for {text(why.label, 12)} →")
        bars.locator_params(axis="x", nbins=4)
        bars.spines["left"].set_visible(False)


def _scores(account: Account, part: SubFigure) -> None:
    ax, scores, classes = part.subplots(), account.scores(), Classes(account.data)
    gaps = [scores[0][1] - score for _, score, _ in scores]
    bars = ax.barh(range(len(gaps)), gaps, 0.7, color=[classes.colour(label) for label, _, _ in scores])
    ax.bar_label(
        bars, [f"{number(score)} ({chance:.1%})" for _, score, chance in scores], padding=4, fontsize=8
    )
    ax.set_yticks(range(len(gaps)), [text(label) for label, _, _ in scores])
    ax.set(
        xlabel="log-likelihood short of the winner's",
        xlim=(0, 1.25 * max(gaps) or 1),
        ylim=(len(gaps) - 0.5, -0.5),
    )
    part.suptitle("Each class's log-likelihood (and probability)", x=0.1 / WIDTH, ha="left", fontsize=10)
