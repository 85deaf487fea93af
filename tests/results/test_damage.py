"""Whatever a file holds, it gives a report or a clear message. The first format opens for good."""

import base64
import json
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mlbench.report.render import FORMATS, render
from mlbench.results import predictions, record
from mlbench.results.encoding import encode
from mlbench.results.scores import fill_scores
from mlbench.results.store import Store
from mlbench.schema import Result, UserError
from tests.results.made import predicted

FORMAT_1 = Store(Path(__file__).parent / "format1")
TEXT = next(FORMAT_1.runs.glob("*/result.json")).read_bytes()
GOOD = json.loads(TEXT)
fuzz = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def test_a_record_of_format_1_opens_whole():
    (old,) = FORMAT_1.records()
    assert {name: getattr(old, name) for name in GOOD} == GOOD
    assert (old.schema_version, old.model, old.dataset, old.n_test) == (1, "bayes", "iris", 50)
    said = FORMAT_1.predictions(old.id)
    assert len(set(said.ids.tolist())) == 50
    counts = [[sum((said.truth == a) & (said.predicted == b)) for b in old.classes] for a in old.classes]
    assert counts == old.confusion
    assert "96.00%" in render([old], FORMAT_1)


def test_a_record_of_format_1_gains_its_metrics_and_baseline():
    (old,) = FORMAT_1.records()
    said, new = FORMAT_1.predictions(old.id), Result("", "ok", "iris", "bayes")
    fill_scores(new, said, said.truth)
    assert old.metrics == pytest.approx(new.metrics)
    assert old.baseline == pytest.approx({name: new.baseline[name] for name in new.metrics})


def test_fields_added_later_are_ignored_and_missing_ones_have_defaults():
    least = {name: GOOD[name] for name in ("schema_version", "id", "status", "dataset", "model")}
    assert record.loads(json.dumps(least | {"later": 1}), "file").accuracy is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"schema_version": 3}), "format 3.*upgrade mlbench"),
        (b"", "not JSON"),
        (b"\0" * 100, "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (TEXT[:300], "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("9" * 5000, "not JSON"),
        ("[]", "holds no record"),
        ("{}", "lacks schema_version, id"),
        (json.dumps(GOOD | {"status": ["ok"]}), "status must be one of ok"),
        (json.dumps(GOOD | {"accuracy": float("nan")}), "accuracy must be a fraction"),
        (json.dumps(GOOD | {"train_seconds": 10**400}), "train_seconds must be a number"),
        (json.dumps(GOOD | {"n_test": True}), "n_test must be a whole number"),
        (json.dumps(GOOD | {"published": {"accuracy": "high"}}), "published must be"),
        (json.dumps(GOOD | {"confusion": [[1, 2], [3]]}), "confusion must be a square"),
        (json.dumps(GOOD | {"classes": ["a"]}), "a row for each of its classes"),
        (json.dumps(GOOD | {"params": {"x": json.loads("[" * 400 + "]" * 400)}}), "nested"),
        (json.dumps(GOOD | {"details": {"x": [float("inf")]}}), "finite values"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_record_gets_a_message_that_names_the_file_and_the_fault(text, message):
    with pytest.raises(UserError, match=f"^the-file .*{message}"):
        record.loads(text, "the-file")


NUMBERS = st.sampled_from([0, 1, -1, 2**63, 10**30, 0.5, 1 - 1e-16, 5e-324, 1e19]) | st.floats()
WORDS = st.text(st.characters(), max_size=4) | st.sampled_from(
    ["", " ", "\ud800", "few_shot", "class_incremental"]
)
KNOWN = (
    "accuracy accuracy_by_shots accuracy_by_step categories chosen cpu draws forgetting path rho seconds "
    "shots shots_left_out spread_by_shots tuning versions x_seconds"
)
KEYS = st.sampled_from(KNOWN.split())
FLAT = st.none() | st.booleans() | NUMBERS | WORDS | st.lists(NUMBERS | st.none(), max_size=3)
MAPPINGS = st.dictionaries(KEYS | WORDS, FLAT | st.dictionaries(KEYS, FLAT, max_size=2), max_size=4)
CHANGES = st.dictionaries(st.sampled_from(sorted(GOOD)), FLAT, max_size=1)
FREE = st.fixed_dictionaries(
    {"protocol": st.sampled_from(["batch", "few_shot", "class_incremental"])},
    optional=dict.fromkeys(["details", "params", "dataset_params", "environment"], MAPPINGS)
    | {"published": st.dictionaries(KEYS, NUMBERS, max_size=2)},
)


@settings(fuzz, max_examples=25)
@given(CHANGES, FREE)
@example({}, {"details": {"accuracy_by_step": [4e16]}})  # an axis whose ends round to one number
def test_any_record_that_opens_can_be_reported(changes, free):
    records = []
    for fields in ({}, free | {"params": {"rho": 0.5}}, free | changes):
        with suppress(UserError):
            records.append(record.loads(json.dumps(GOOD | fields), "file"))
    for format in FORMATS:
        assert render(records, None, format).encode()
    assert json.loads(render(records, None, "json"), parse_constant=pytest.fail)


PREDICTIONS = predictions.dumps(predicted([1, 5]), encode(predicted([1, 5]))).encode()


@fuzz
@given(st.integers(0, len(PREDICTIONS)), st.integers(0, 3), st.binary(max_size=3))
def test_changed_bytes_never_change_which_rows_were_right(start, length, new):
    text = PREDICTIONS[:start] + new + PREDICTIONS[start + length :]
    with suppress(UserError):
        assert predictions.loads_hits(text, "file")[1].sum() == 98
        assert len(predictions.loads(text, "file").truth) == 100


@pytest.mark.parametrize(
    "change",
    [
        {"rows": 10**12},
        {"rows": 99},
        {"rows": [100]},
        {"labels": ["a"]},
        {"labels": [["a"], ["b"]]},
        {"truth": "O:" + json.loads(PREDICTIONS)["truth"][4:]},
        {"truth": "|i1:" + base64.b64encode(zlib.compress(b"\xff" * 100)).decode()},
        {"mistakes": "|i1:" + base64.b64encode(zlib.compress(bytes(10**6))).decode()},
        {"id_steps": None},
    ],
)
def test_inconsistent_predictions_are_refused(change):
    with pytest.raises(UserError, match="file is damaged"):
        predictions.loads(json.dumps(json.loads(PREDICTIONS) | change), "file")
