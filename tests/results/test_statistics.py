import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from mlbench.results.pareto import front
from mlbench.results.scores import fill_scores
from mlbench.results.statistics import holm, mcnemar, mcnemar_bound, wilson
from mlbench.results.tally import Hits, RowIds, tally
from mlbench.schema import Predictions, Result

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def score(predictions):
    fill_scores(record := Result("", "ok", "", ""), predictions, predictions.truth)
    return record


@pytest.mark.parametrize(("k", "n"), [(0, 1), (1, 1), (0, 30), (29, 30), (30, 30), (9691, 10_000)])
def test_the_interval_is_scipys_wilson(k, n):
    assert wilson(k / n, n) == pytest.approx(stats.binomtest(k, n).proportion_ci(method="wilson"), abs=1e-12)


@pytest.mark.parametrize(
    ("wins", "losses"), [(0, 1), (0, 6), (3, 3), (3, 4), (2, 10), (121, 59), (500_000, 501_500), (10, 900)]
)
@pytest.mark.parametrize("dtype", [bool, float])
def test_mcnemar_is_scipys_exact_binomial_test(wins, losses, dtype):
    first, second = (
        np.repeat(row, [wins, losses, 7, 5]).astype(dtype) for row in ([1, 0, 1, 0], [0, 1, 1, 0])
    )
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert mcnemar(first, second) == mcnemar(second, first) == pytest.approx(expected, rel=1e-7, abs=0)
    assert mcnemar(first, first) == 1


def test_with_repeats_mcnemar_follows_a_permutation_test_over_rows():
    random = np.random.default_rng(0)
    first, second = (random.binomial(5, p, 300) / 5 for p in (0.83, 0.775))
    flipped = random.choice([-1, 1], (4000, 300)) @ (first - second)
    expected = np.mean(np.abs(flipped) >= abs((first - second).sum()) - 1e-9)
    assert 0.01 < expected < 0.3
    assert mcnemar(first, second) == pytest.approx(expected, rel=0.3)


def test_equally_good_models_are_told_apart_at_most_one_time_in_twenty():
    """Each model has its own hard rows, so its ten seeds say much the same. Pooling them would fail here."""
    random = np.random.default_rng(0)
    shares = random.binomial(10, random.beta(0.8, 0.2, (1000, 2, 200))) / 10
    assert 0.015 < np.mean([mcnemar(*pair) < 0.05 for pair in shares]) < 0.06


@pytest.mark.parametrize(("a", "b"), [(12, 3), (11, 1), (6, 6), (12, 6), (9, 0)])
def test_the_bound_is_the_largest_p_over_every_overlap(a, b):
    overlaps = range(max(0, a + b - 12), min(a, b) + 1)
    p_values = [stats.binomtest(a - both, a + b - 2 * both).pvalue for both in overlaps if a + b > 2 * both]
    assert mcnemar_bound(a / 12, b / 12, 12) == pytest.approx(max(p_values))


@quick
@given(st.lists(st.floats(0, 1), max_size=6))
def test_holm_is_the_closure_of_bonferroni(p_values):
    places = range(len(p_values))
    subsets = [s for size in places for s in itertools.combinations(places, size + 1)]
    expected = [max(min(1, len(s) * min(p_values[j] for j in s)) for s in subsets if i in s) for i in places]
    assert holm(p_values) == pytest.approx(expected)


def test_a_tally_counts_each_row_once_in_any_order():
    runs = [([7, -1, 7], [True, False, False]), ([3, 7], [True, True])]
    folded = tally([Hits(RowIds(np.array(ids)), np.array(right)) for ids, right in runs])
    assert folded.right.tolist() == [0, 1, 2 / 3]
    once = tally([Hits(RowIds(np.array([7, 3, -1])), np.array([True, False, False]))])
    assert (once.rows, once.right.tolist()) == (folded.rows, [False, False, True])


@quick
@given(st.lists(st.tuples(*[st.sampled_from(["a", "bb", "10", "2"])] * 2), min_size=1), st.booleans())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_are_scikit_learns(pairs, as_objects):
    truth, guesses = (np.array(c, dtype=object if as_objects else None) for c in zip(*pairs, strict=True))
    scores = score(Predictions(np.arange(len(truth)), truth, guesses))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, guesses))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, guesses))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, guesses, average="macro"))
    assert scores.classes == sorted({*truth, *guesses})
    assert scores.confusion == metrics.confusion_matrix(truth, guesses).tolist()


def test_whole_labels_predicted_as_floats_keep_their_names():
    scores = score(Predictions(np.arange(3), np.array([10, 2, 2], np.uint8), np.array([10.0, 2.0, 10.0])))
    assert (scores.classes, scores.confusion) == (["2", "10"], [[1, 1], [0, 1]])


@quick
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_the_front_is_what_nothing_dominates(points):
    expected = {
        i for i, p in enumerate(points) if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)
    }
    found = front([cost for cost, _ in points], [accuracy for _, accuracy in points])
    assert set(found) == expected
    assert [points[i] for i in found] == sorted(points[i] for i in found)
