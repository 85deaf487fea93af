import csv
import io
import json
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from mlbench.report.export import ranking_frame
from mlbench.report.render import FORMATS, render
from mlbench.results.ranking import rank
from mlbench.results.statistics import holm, wilcoxon
from mlbench.schema import Result, UserError

MODELS = ["a", "b", "c", "d"]


def run(dataset, model, score=None, **fields):
    outcome = (
        {"status": "failed"} if score is None else {"status": "ok", "accuracy": float(score), "n_test": 100}
    )
    return Result("", dataset=f"set{dataset}", model=model, suite="s", **outcome | fields)


def records_of(scores):
    return [run(i, m, score) for i, row in enumerate(scores) for m, score in zip(MODELS, row, strict=False)]


def drawn(n, seed=0):
    return np.random.default_rng(seed).normal([0.84, 0.83, 0.8, 0.77], 0.02, (n, 4))


@pytest.mark.parametrize(("n", "digits"), [(5, 9), (8, 1), (13, 9), (20, 1), (30, 9), (50, 9), (70, 9)])
def test_wilcoxon_is_scipys(n, digits):
    differences = np.random.default_rng(n).normal(0.1, 0.3, n).round(digits)
    assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)
    assert wilcoxon(np.zeros(n)) == 1


@pytest.mark.parametrize("scores", [drawn(20), (drawn(30) * 64).round() / 64], ids=["distinct", "tied"])
def test_ranks_and_tests_are_scipys(scores):
    ranking = rank(records_of(scores))
    assert [each.model for each in ranking.standings] == MODELS
    ranks = stats.rankdata(-scores, axis=1).mean(axis=0)
    assert [each.mean_rank for each in ranking.standings] == pytest.approx(ranks)
    assert ranking.friedman_p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    expected = holm([stats.wilcoxon(a, b).pvalue for a, b in combinations(scores.T, 2)])
    assert ranking.p_values[np.triu_indices(4, 1)] == pytest.approx(expected)
    wins = [np.mean(np.sign(scores[:, [i]] - np.delete(scores, i, 1))) / 2 + 0.5 for i in range(4)]
    assert [each.win_rate for each in ranking.standings] == pytest.approx(wins)


@pytest.mark.filterwarnings("ignore")
def test_ranks_and_friedmans_test_are_autoranks():
    autorank, pd = pytest.importorskip("autorank"), pytest.importorskip("pandas")
    theirs = autorank.autorank(pd.DataFrame(drawn(15), columns=MODELS), force_mode="nonparametric")
    ours = rank(records_of(drawn(15)))
    assert {s.model: s.mean_rank for s in ours.standings} == pytest.approx(
        theirs.rankdf["meanrank"].to_dict()
    )
    assert ours.friedman_p == pytest.approx(theirs.pvalue)


def test_elo_is_a_logistic_regression_on_the_wins():
    scores = np.vstack([drawn(20), np.zeros(4)])
    games = [
        (np.eye(4)[i] - np.eye(4)[j], np.sign(row[i] - row[j]) + 1)
        for row in scores
        for i in range(4)
        for j in range(4)
    ]
    X, weights = map(np.array, zip(*games, strict=True))
    fit = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9)
    fit.fit(np.r_[X, -X], np.repeat([1, 0], len(X)), np.tile(weights, 2))
    few, many = (rank(records_of(drawn(n))).standings for n in (20, 200))
    assert [each.elo for each in few] == pytest.approx(1000 + fit.coef_[0] * 400 / np.log(10), abs=0.1)
    for loose, tight in zip(few, many, strict=True):
        assert loose.elo_interval[0] < loose.elo < loose.elo_interval[1]
        assert np.ptp(tight.elo_interval) < np.ptp(loose.elo_interval) * 0.6


def test_a_model_that_always_wins_has_a_finite_rating():
    first, *_, last = rank(records_of([[0.9, 0.8, 0.7, 0.6]] * 300)).standings
    assert 3000 > first.elo > 1000 > last.elo > -1000
    low, high = rank(records_of([[0.9, 0.8]] * 3)).standings[0].elo_interval
    assert high - low > 200


def test_one_failed_fold_ranks_last_and_the_report_says_so():
    records = [run(i, m, s, fold=f) for i in range(3) for m, s in (("a", 0.9), ("b", 0.5)) for f in (0, 1)]
    records.append(run(2, "a", fold=1))
    first, second = rank(records).standings
    assert (first.mean_rank, first.failed, first.mean_score) == (pytest.approx(4 / 3), ["set2"], None)
    assert (second.mean_rank, second.mean_score) == (pytest.approx(5 / 3), 0.5)
    assert "ranks last on its data set: a on set2." in " ".join(render(records, None, ranking=True).split())


def test_what_has_not_run_is_left_out_and_named():
    ranking = rank([*records_of(drawn(6))[:-2], run(0, "once", 1.0), run(9, "a", 1.0, protocol="few_shot")])
    assert (len(ranking.datasets), [each.model for each in ranking.standings]) == (5, MODELS)
    assert [note.rpartition(" ")[2] for note in ranking.left_out] == ["evaluate=test.", "set5.", "once."]


def test_defaults_that_depend_on_the_data_are_one_model_and_swept_settings_are_several():
    records = [run(i, "a", 0.9, params={"rho": i}, environment={"cpu": str(i)}) for i in range(3)]
    records += [run(i, "b", 0.1 * k, params={"k": k}) for i in range(3) for k in (1, 2)]
    assert [each.model for each in rank(records).standings] == ["a", "b k=2", "b k=1"]


def test_a_loss_ranks_the_least_first():
    records = [
        run(i, m, 0.5, metric="brier", metrics={"brier": s})
        for i in range(2)
        for m, s in (("a", 0.2), ("b", 0.1))
    ]
    assert [each.model for each in rank(records).standings] == ["b", "a"]


def test_cliques_join_the_models_that_the_tests_cannot_tell_apart():
    assert rank(records_of(drawn(20))).cliques() == [(0, 1)]
    assert rank(records_of(drawn(3))).cliques() == [(0, 3)]


@pytest.mark.parametrize("scores", [[[0.5, 0.6]], [[0.5], [0.6]]])
def test_one_model_or_data_set_is_ranked_only_on_request_and_no_score_is_refused(scores):
    assert ranking_frame(records_of(scores))["mean_rank"][0] == 1
    assert "Ranking" in render(records_of(scores), None, ranking=True)
    with pytest.raises(UserError, match="nothing to rank"):
        rank([run(0, "a")])
    assert "Ranking" not in render(records_of(scores), None)


@pytest.mark.parametrize(("models", "needed"), [(2, 6), (4, 8)])
def test_too_few_data_sets_to_test_are_said_to_be_so(models, needed):
    def shown(n):
        scores = 0.9 - np.outer(np.arange(1, n + 1), np.arange(models)) / 100
        return " ".join(render(records_of(scores), None, ranking=True).split())

    assert f"It takes at least {needed} data sets" in shown(needed - 1) and "*" not in shown(needed - 1)
    assert "significantly ahead of every other model" in shown(needed)


def test_every_format_has_the_ranking_and_a_suites_report_leads_with_it():
    records = records_of(drawn(20))
    shown = {format: render(records, None, format, ranking=True) for format in FORMATS}
    lines = list(csv.DictReader(io.StringIO(shown["csv"])))
    assert list(lines[0])[:3] == ["model", "mean_rank", "elo"]
    assert list(lines[0]) == list(ranking_frame(records)) == list(json.loads(shown["json"])[0])
    assert [line["tied_with_best"] for line in lines] == ["True", "True", "False", "False"]
    assert shown["latex"].count(r"\begin{tabular}") == 1
    assert (shown["html"].count("<table"), "on each data set</caption>" in shown["html"]) == (2, True)
    for format in ("table", "markdown", "latex", "html"):
        assert "cannot tell a from b, but it is significantly ahead" in " ".join(shown[format].split())
    assert render(records, None).startswith(shown["table"])
    assert max(map(len, shown["table"].splitlines())) <= 80
