"""The ranking over many data sets, as a table and in a sentence."""

import math
from typing import Any

from mlbench.report import numbers
from mlbench.report.comparison import TITLES
from mlbench.report.document import Column, Section, Table
from mlbench.report.text import listed, lower
from mlbench.results.metrics import METRICS
from mlbench.results.ranking import COSTS, Ranking, Standing
from mlbench.results.statistics import ALPHA


def sentence(ranking: Ranking) -> str:
    first, *others = ranking.standings
    if not others:
        return f"{first.model} is the only model that has run on every data set."
    if len(ranking.datasets) == 1:
        return f"{first.model} comes first on {ranking.datasets[0]}. Testing a ranking takes more data sets."
    level = [each.model for each in ranking.standings if each.mean_rank == first.mean_rank]
    text = (
        f"Over {len(ranking.datasets):,} data sets, {listed(level)} {'share' if len(level) > 1 else 'has'} "
        f"the best mean rank in {lower(METRICS[ranking.metric].title)}: {first.mean_rank:.2f} among "
        f"{len(ranking.standings)} models. "
    )
    tied = [each.model for each in others if each.tied]
    if ranking.friedman_p is not None and ranking.friedman_p >= ALPHA:
        return text + "These data sets do not show that the models differ."
    if not ranking.testable:
        return text + f"It takes at least {ranking.datasets_needed} data sets to show which of them differ."
    if not tied:
        return text + "It is significantly ahead of every other model."
    ahead = ", but it is significantly ahead of the rest" * (len(tied) < len(others))
    return text + f"The tests cannot tell {first.model} from {listed(tied, 'or')}{ahead}."


def _cells(each: Standing, ranking: Ranking) -> list[tuple[str, float | None]]:
    return [
        (each.model, None),
        ("*" * (each.tied and ranking.testable) + f"{each.mean_rank:.2f}", each.mean_rank),
        ("" if each.win_rate is None else f"{each.win_rate:.1%}", each.win_rate),
        (f"{each.elo:.0f}", each.elo),
        ("–".join(f"{end:.0f}" for end in each.elo_interval or ()), each.elo),
        (numbers.format_of(ranking.metric)(each.mean_score), each.mean_score),
        *((numbers.format_of(name)(each.costs[name]), each.costs[name]) for name in COSTS),
        (str(len(each.failed) or ""), len(each.failed)),
    ]


def ranking_section(ranking: Ranking, with_scores: bool) -> Section:
    metric = METRICS[ranking.metric]
    columns = [
        Column("Model", numeric=False),
        Column("Mean rank"),
        Column("Win rate", under=True, descending=True),
        Column("Elo", descending=True),
        Column("Elo 95% CI", under=True, descending=True),
        Column(metric.title, descending=metric.greater_is_better),
        *(Column(TITLES[name], under=name in ("test_seconds", "model_bytes")) for name in COSTS),
        Column("Failed"),
    ]
    cells = [_cells(each, ranking) for each in ranking.standings]
    texts, keys = [[text for text, _ in row] for row in cells], [[key for _, key in row] for row in cells]
    table = Table("", columns, texts, keys=keys, notes=_notes(ranking))
    tables = [table.without_empty_columns()]
    if with_scores:
        tables.append(_scores_table(ranking))
    return Section("Ranking", sentence(ranking), tables, answer=True)


def _scores_table(ranking: Ranking) -> Table:
    metric, show = METRICS[ranking.metric], numbers.format_of(ranking.metric)
    columns = [Column(each.model, descending=metric.greater_is_better) for each in ranking.standings]
    scores = [[None if math.isnan(score) else score for score in row] for row in ranking.scores.tolist()]
    cells = [[name, *map(show, row)] for name, row in zip(ranking.datasets, scores, strict=True)]
    caption = f"{metric.title} on each data set"
    return Table(caption, [Column("Data set", False), *columns], cells, keys=[[None, *row] for row in scores])


def significance_note(ranking: Ranking, claim: str) -> str:
    """``claim`` followed by the tests that it rests on, unless there are too few data sets for them."""
    tests = "Wilcoxon's signed-rank test, Holm-corrected over all pairs"
    if (p := ranking.friedman_p) is not None:
        tests = f"Friedman's test, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}, then {tests}"
    if not ranking.testable:
        claim = "Too few data sets to tell any two models apart"
    return f"{claim} at 5% ({tests})."


def _notes(ranking: Ranking) -> list[str]:
    notes = [
        significance_note(ranking, "* The first, or not significantly worse"),
        f"{METRICS[ranking.metric].title} is the mean over the data sets; times and sizes are medians.",
    ]
    if failures := [f"{each.model} on {listed(each.failed)}" for each in ranking.standings if each.failed]:
        notes.append(f"A case that failed or has no score ranks last on its data set: {'; '.join(failures)}.")
    if ranking.mixed_times:
        notes.append("Times come from different or shared machines.")
    return notes + ranking.left_out


def ranking_lines(ranking: Ranking) -> list[dict[str, Any]]:
    """A mapping for each model, unrounded."""
    return [
        {
            "model": each.model,
            "mean_rank": each.mean_rank,
            "elo": each.elo,
            **dict(zip(("elo_low", "elo_high"), each.elo_interval or (None, None), strict=True)),
            "win_rate": each.win_rate,
            "metric": ranking.metric,
            "mean_score": each.mean_score,
            **each.costs,
            "datasets": len(ranking.datasets),
            "failed": len(each.failed),
            "p_against_best": each.p_value,
            "tied_with_best": each.tied,
            "friedman_p": ranking.friedman_p,
        }
        for each in ranking.standings
    ]
