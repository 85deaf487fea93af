import csv
import io
import json
from dataclasses import replace

import pandas as pd
import pytest

from mlbench.report.export import table_frame
from mlbench.report.render import render
from mlbench.report.verdict import save, saved, verdict
from mlbench.results.rows import rows
from tests.results.made import add
from tests.results.test_metrics import drawn


def judged(store, **given):
    return verdict(rows(store.records(), store)[0], **given)


def words(store):
    return " ".join(render(store.records(), store).split())


@pytest.fixture
def field(store):
    add(store, "big", range(5), parameters=10**6, train_seconds=60.0)
    add(store, "quick", range(7), train_seconds=0.01, online=True)
    add(store, "small", range(6), parameters=30, explainable=True)
    add(store, "coin", range(50), parameters=1, train_seconds=0.001, explainable=True, online=True)
    return store


def test_the_verdict_weighs_only_the_models_that_are_as_good(field):
    answer = judged(field)
    assert (answer.model, answer.score, answer.baseline, answer.tied) == (
        "big",
        0.95,
        0.5,
        ["quick", "small"],
    )
    assert answer.text == (
        "The best model is big, with accuracy 95.00% (95% interval 88.82% to 97.85%). That beats the "
        "baseline of 50.00% (always guessing the commonest class). The data cannot tell it from quick or "
        "small. Among these, quick is the fastest to train (10.0 ms) and the best that learns online; small "
        "is the smallest (30 stored numbers) and the best that explains itself."
    )


@pytest.mark.parametrize(("wrong", "said"), [(45, "too close to tell from"), (50, "does not beat")])
def test_a_weak_model_is_not_praised(store, wrong, said):
    add(store, wrong=range(wrong))
    assert f"{said} the baseline" in judged(store).text


def test_without_a_result_there_is_no_winner(store):
    add(store, status="failed")
    assert judged(store).model is None


def test_a_winner_tested_on_other_rows_is_given_those_figures(field):
    add(field, "big", range(20), dataset="later")
    chosen, tested = rows(field.records(), field)
    answer = verdict(chosen, chosen.best, tested=tested)
    assert (answer.score, answer.tied, "71.12% to 86.66%" in answer.text) == (0.8, ["quick", "small"], True)


def test_every_table_shows_the_baseline_and_marks_what_does_not_beat_it(field):
    assert "coin !50.00%" in words(field)
    assert "50.00%, by always guessing the commonest class. ! Does not beat the baseline." in words(field)
    text = render(field.records(), field, "csv")
    lines = list(csv.DictReader(io.StringIO(text)))
    assert [(line["baseline"], line["beats_baseline"]) for line in lines[2:]] == [
        ("0.5", "True"),
        ("0.5", "False"),
    ]
    frame, read = table_frame(field.records(), field), pd.read_csv(io.StringIO(text))
    assert list(frame) == list(read)
    pd.testing.assert_frame_equal(
        frame[list(read.select_dtypes("float"))[2:]], read.select_dtypes("float").iloc[:, 2:]
    )


def test_the_metric_heads_the_table_and_accuracy_keeps_its_columns(store):
    record = add(store, said=drawn([0, 1]), metric="roc_auc")
    assert f"m {record.metrics['roc_auc']:.4f} {record.accuracy:.2%}" in words(store)
    assert "Model ROC AUC Accuracy" in words(store)
    assert "Baseline: 0.5000" in words(store)
    (line,) = table_frame([record], store).itertuples()
    assert line.accuracy_low < line.accuracy == record.accuracy < line.accuracy_high
    assert line.score_low < line.score == line.roc_auc < line.score_high


def test_a_saved_verdict_counts_only_while_it_describes_the_records(field, cli):
    answer = replace(judged(field), text="Chosen with care.")
    save(answer, field)
    assert list(json.loads((field.root / "verdict.json").read_text())) == list(vars(answer))
    assert saved(field, field.records()) == answer
    assert "Chosen with care." in cli("report", field.root)[1]
    assert "Chosen with care." in cli("report", field.root, "--format", "html")[1]
    add(field, "newcomer")
    assert "The best model is newcomer" in cli("report", field.root, "--format", "html")[1]


def test_explanations_are_measured_in_the_table(store):
    measured = {"explanation_references": 5, "explanation_conditions": 20, "explanation_fidelity": 0.991}
    add(store, "artmap_prototypes", explainable=True, details=measured | {"learning_parameters": 52_000})
    lines = render(store.records(), store).splitlines()
    assert max(map(len, lines)) <= 80
    assert {"5/20", "99.10%", "52.0k"} <= set(words(store).split())


def test_a_stream_must_beat_the_better_of_its_baselines(store):
    stream = {"learning": "sliding window", "no_change_accuracy": 0.85, "majority_accuracy": 0.5}
    stream |= {
        "kappa_temporal": -0.333,
        "rows_per_second": 12_345.0,
        "row_ms_median": 0.08,
        "row_ms_p99": 2.0,
    }
    stream |= {"rows": [50, 100], "accuracy_by_window": [None, 0.8]}
    add(store, "svm", range(20), protocol="stream", details={"stream": stream})
    assert "svm !80.00%" in words(store)
    assert "svm 80.00% -0.333 12.3k 80 µs – (sliding window) 2.00 ms" in words(store)
    add(store, "online", protocol="stream", n_train=100)
    assert len(rows(store.records(), store)) == 1
    assert rows(store.records(), store)[0].rows[0].points("stream.accuracy_by_window") == {100: 0.8}


def test_an_encoders_costs_stand_apart_from_the_models(store):
    costs = {"encoder_seconds": 42.0, "encoder_parameters": 22_000_000, "encoder_bytes": 88_000_000}
    add(store, details={"encoder": "some/encoder", **costs})
    assert "1,000 1.00 s 500 ms" in words(store)
    assert words(store).endswith("m some/encoder 42.0 s 22.0M 88.0M")
    add(
        store, details={"encoder": "some/encoder", "encoder_revision": "ab" * 20, "encoder_rows": 600} | costs
    )
    assert words(store).endswith("m some/encoder@abababab 42.0 s 600 22.0M 88.0M")


def test_an_encoder_that_all_models_share_is_shown_once(store):
    for model in "ab":
        add(store, model, details={"encoder": "some/encoder", "encoder_seconds": 42.0})
    assert words(store).endswith("Each some/encoder 42.0 s – –") and words(store).count("some/encoder") == 1
    add(store, "c")
    assert words(store).endswith("a some/encoder 42.0 s – – b some/encoder 42.0 s – –")


def test_a_cheap_model_that_is_tied_but_well_behind_is_given_its_score(store):
    add(store, "big", range(2), parameters=10**6)
    add(store, "small", range(2, 10), parameters=30)
    assert judged(store).text.endswith("small is the smallest (30 stored numbers), but scores 92.00%.")


def test_accuracy_beside_another_metric_has_its_own_baseline(store):
    add(store, labels=("a", "a", "a", "b"), metric="mcc")
    assert "Guessing has an accuracy of 75.00%." in words(store)
