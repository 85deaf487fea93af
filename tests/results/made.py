"""Records made to order, with predictions that agree with them."""

import csv

import numpy as np

from mlbench.results.scores import fill_scores
from mlbench.schema import Predictions, Result

SCORED = "accuracy balanced_accuracy macro_f1 metrics baseline positive classes confusion".split()  # noqa: SIM905
ENVIRONMENT = {"cpu": "Some CPU", "time": "2027-01-01T00:00:00+00:00", "code_version": "1"}


def predicted(wrong=(), n=100, ids=None, labels=("a", "b")):
    """Predictions for ``n`` rows, right but at the positions in ``wrong``."""
    codes = np.arange(n) % len(labels)
    guesses = (codes + np.isin(np.arange(n), list(wrong))) % len(labels)
    ids = np.arange(n) if ids is None else np.array(ids)
    return Predictions(ids, np.array(labels)[codes], np.array(labels)[guesses])


def add(store, model="m", wrong=(), n=100, ids=None, labels=("a", "b"), said=None, **fields):
    known = {"status": "ok", "dataset": "data", "source_hash": "s", "threads": 2, "environment": ENVIRONMENT}
    predictions = None
    if fields.get("status", "ok") == "ok":
        predictions = said or predicted(wrong, n, ids, labels)
        scored = Result("", "ok", "", "", positive=fields.pop("positive", None))
        fill_scores(scored, predictions, predictions.truth)
        known |= {name: getattr(scored, name) for name in SCORED}
        known["metrics"] |= {name: fields[name] for name in scored.metrics if fields.get(name) is not None}
        known |= {"data_hash": "d", "n_train": 500, "n_test": len(predictions.ids), "epochs": 1}
        known |= {"parameters": 1000, "train_seconds": 1.0, "test_seconds": 0.5}
    record = Result(id=store.new_run(fields.get("identity", "")).name, model=model, **known | fields)
    store.save(record, predictions, {"model": model})
    return record


def csv_rows(store):
    with store.csv.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_csv_matches(store):
    rows = csv_rows(store)
    assert sorted(row["id"] for row in rows) == [record.id for record in store.records()]
    assert all(None not in row and None not in row.values() for row in rows)
