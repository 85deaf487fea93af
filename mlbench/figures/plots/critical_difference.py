"""Mean ranks over many data sets, with a bar across the models that the tests cannot tell apart."""

import math

from matplotlib.figure import Figure

from mlbench.figures.drawing.style import INK, canvas, text
from mlbench.figures.records import own_records, run_cases
from mlbench.figures.source import Source
from mlbench.report.ranking import significance_note
from mlbench.report.text import listed, lower
from mlbench.results.metrics import METRICS
from mlbench.results.ranking import Ranking, rank
from mlbench.schema import Case, Unsupported, UserError

MODELS, DATASETS = ("artmap", "bayes", "nn_euclidean", "svm"), ("iris", "circle_in_square", "mnist")
LINE, LETTER, AXIS = 0.19, 0.075, 3.7  # inches: a name's height, a character's width, the axis's length
BAR_GAP = 0.55  # in lines


def draw(source: Source) -> Figure:
    ranking = _ranking(source)
    count, cliques = len(ranking.standings), ranking.cliques()
    ranks = [each.mean_rank for each in ranking.standings]
    names = [text(each.model, 40) + "†" * bool(each.failed) for each in ranking.standings]
    left, top = math.ceil(count / 2), 0.9 + BAR_GAP * len(cliques)
    margins = [0.6 + LETTER * max(map(len, side)) for side in (names[:left], names[left:])]
    title = f"Mean rank in {lower(METRICS[ranking.metric].title)} over {len(ranking.datasets):,} data sets"
    figure = canvas(AXIS + sum(margins), LINE * (top + left) + 0.4, title, _caption(ranking))
    ax, inch = figure.subplots(), (count - 1) / AXIS
    for i, (name, mean) in enumerate(zip(names, ranks, strict=True)):
        side, y = (-1, top + i) if i < left else (1, top + count - 1 - i)
        end = (1 if side < 0 else count) + side * 0.42 * inch
        ax.plot([mean, mean, end], [0, y, y], color=INK, linewidth=0.7)
        ax.text(end + side * 0.05 * inch, y, name, ha="right" if side < 0 else "left", va="center")
        ax.text(end, y - 0.08, f"{mean:.2f}", ha="left" if side < 0 else "right", va="bottom", fontsize=7)
    for i, (first, last) in enumerate(cliques):
        ends = ranks[first] - 0.04 * inch, ranks[last] + 0.04 * inch
        ax.hlines(BAR_GAP * (i + 1), *ends, color=INK, linewidth=3)
    ax.set(xlim=(1 - margins[0] * inch, count + margins[1] * inch), ylim=(top + left - 0.4, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, math.ceil(count / 16)))
    ax.xaxis.tick_top()
    ax.tick_params(colors=INK)
    ax.spines[:].set_visible(False)
    ax.spines["top"].set(visible=True, color=INK, bounds=(1, count))
    return figure


def _ranking(source: Source) -> Ranking:
    """Of the user's records. Only an empty folder gets cases of the figure's own."""

    def cases() -> list[Case]:
        return [
            case for name in source.datasets(*DATASETS) for case in source.cases(name, MODELS, any_model=True)
        ]

    records = own_records(source, None, cases)
    if source.experiment:
        records = [record for record in records if record.experiment == source.experiment]
    elif not (records or "dataset" in source.typed or source.records()):
        records = run_cases(source, cases())
    try:
        ranking = rank(records, source.metric)
    except UserError as reason:
        raise Unsupported(str(reason)) from None
    if len(ranking.datasets) < 2 or len(ranking.standings) < 2:
        raise Unsupported(
            "it needs two models or more on several data sets: mlbench run suite=FOLDER model=A,B"
        )
    return ranking


def _caption(ranking: Ranking) -> str:
    notes = ["Rank 1 is best.", significance_note(ranking, "A bar joins models that do not differ")]
    if failed := sorted({name for each in ranking.standings for name in each.failed}):
        notes.append(f"† Ranked last where it has no score ({listed(failed)}).")
    return text(" ".join(notes + ranking.left_out), 800)
