import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier

from mlbench.results.encoding import encode
from mlbench.results.metrics import METRICS, evaluate
from mlbench.results.scores import fill_scores
from mlbench.schema import Predictions, Result, UserError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def drawn(classes, n=120, seed=0, decimals=None):
    """Uneven classes, and a model that is somewhat right. ``decimals`` makes ties."""
    random, k = np.random.default_rng(seed), len(classes)
    truth = random.choice(k, n, p=np.arange(1, k + 1) / (k * (k + 1) / 2))
    chances = np.exp(random.normal(size=(n, k)) + np.eye(k)[truth])
    chances = chances if decimals is None else chances.round(decimals) + 1
    chances /= chances.sum(axis=1, keepdims=True)
    classes = np.array(classes)
    return Predictions(np.arange(n), classes[truth], classes[chances.argmax(axis=1)], chances, classes)


def scikit_learns(said, positive=None):
    y, guess, chances, classes = said.truth, said.predicted, said.probabilities, said.classes
    scored = [k for k, name in enumerate(classes) if name in y and positive in (None, name)]
    return {
        "accuracy": sk.accuracy_score(y, guess),
        "balanced_accuracy": sk.balanced_accuracy_score(y, guess),
        "macro_f1": sk.f1_score(y, guess, average="macro"),
        "mcc": sk.matthews_corrcoef(y, guess),
        "roc_auc": np.mean([sk.roc_auc_score(y == classes[k], chances[:, k]) for k in scored]),
        "average_precision": np.mean(
            [sk.average_precision_score(y == classes[k], chances[:, k]) for k in scored]
        ),
        "log_loss": sk.log_loss(y, chances, labels=classes),
        "brier": sk.brier_score_loss(y, chances, labels=classes, pos_label=classes[-1]),
    }


def filled(said, y_train, **fields):
    fill_scores(record := Result("", "ok", "data", "m", **fields), said, np.asarray(y_train))
    return record


@pytest.mark.parametrize("decimals", [None, 0])
@pytest.mark.parametrize("classes", [["no", "yes"], [False, True], [2, 10, 11], list("abcde")])
def test_every_metric_and_its_baseline_are_scikit_learns(classes, decimals):
    said, y_train = drawn(classes, decimals=decimals), drawn(classes, seed=1).truth
    positive = classes[0] if len(classes) == 2 else None
    record = filled(said, y_train)
    assert record.positive == (None if positive is None else str(positive))
    assert record.metrics == pytest.approx(scikit_learns(said, positive), abs=1e-12)
    assert record.metrics == {name: evaluate(name, said, record.positive) for name in METRICS}
    assert record.confusion == sk.confusion_matrix(said.truth, said.predicted).tolist()
    dummy, X = DummyClassifier().fit(y_train, y_train), said.truth
    guessed = Predictions(said.ids, said.truth, dummy.predict(X), dummy.predict_proba(X), dummy.classes_)
    assert record.baseline == pytest.approx(scikit_learns(guessed, positive), abs=1e-12)


def test_with_more_classes_the_areas_are_scikit_learns_macro_averages():
    said = drawn([0, 1, 2, 3])
    y, chances = said.truth, said.probabilities
    assert evaluate("roc_auc", said) == pytest.approx(sk.roc_auc_score(y, chances, multi_class="ovr"))
    assert evaluate("average_precision", said) == pytest.approx(sk.average_precision_score(y, chances))


def test_a_named_positive_class_is_used_and_an_unknown_one_refused():
    said = drawn([False, True])
    record = filled(said, said.truth, positive="true")
    assert (record.positive, record.metrics) == ("True", pytest.approx(scikit_learns(said, True)))
    with pytest.raises(UserError, match=r"positive=maybe is not among .* False, True"):
        filled(said, said.truth, positive="maybe")


@pytest.mark.parametrize("chances", [None, np.full((2, 2), np.nan)])
def test_nothing_that_needs_probabilities_comes_from_labels(chances):
    y = np.array([0, 1])
    record = filled(Predictions(y, y, y, chances, y), y)
    assert set(record.metrics) == {"accuracy", "balanced_accuracy", "macro_f1", "mcc"}
    assert set(record.baseline) == set(METRICS)


def without(said, rows):
    columns = said.ids, said.truth, said.predicted, said.probabilities
    return Predictions(*(column[~rows] for column in columns), said.classes)


def test_test_rows_that_lack_a_class():
    three, two = (without(said, said.truth == "a") for said in (drawn(list("abc")), drawn(list("ab"))))
    assert filled(three, list("abc")).metrics == pytest.approx(scikit_learns(three))
    assert set(METRICS) - set(filled(two, list("abb")).metrics) == {"roc_auc", "average_precision"}


def test_a_class_that_training_lacked_has_probability_zero_and_columns_may_come_in_any_order():
    y = np.array(list("abcab"))
    chances = np.array([[0.1, 0.9], [0.8, 0.2], [0.5, 0.5], [0.3, 0.7], [0.6, 0.4]])
    said = Predictions(np.arange(5), y, np.array(list("abaab")), chances, np.array(["b", "a"], dtype=object))
    whole = Predictions(said.ids, y, said.predicted, np.c_[chances[:, ::-1], np.zeros(5)], np.unique(y))
    assert filled(said, list("aab")).metrics["log_loss"] == pytest.approx(scikit_learns(whole)["log_loss"])
    assert evaluate("roc_auc", said) == pytest.approx(scikit_learns(whole)["roc_auc"])


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize(("classes", "decimals"), [([0, 1], None), ([0, 1], 0), ([0, 1, 2], None)])
def test_influence_is_what_leaving_each_row_out_shows(name, classes, decimals):
    rows, metric = encode(drawn(classes, 100, decimals=decimals)), METRICS[name]
    left_out = np.array([metric(rows.take(np.arange(100) != i)) for i in range(100)])
    expected = 99 * (left_out.mean() - left_out)
    assert metric.influence(rows) == pytest.approx(expected, abs=0.04 * np.abs(expected).max())


def test_reports_do_not_pay_for_importing_scikit_learn():
    code = "import sys, mlbench.report.render; assert not {'sklearn', 'scipy.stats'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
