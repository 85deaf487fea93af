"""How scoring, reports and explanations grow: each at its usual size and at ten times it."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.growth import growth, orders
from benchmarks.harness import command
from benchmarks.timing import Score
from mlbench.report.interactive import Results
from mlbench.results.scores import fill_scores
from mlbench.results.store import Store
from mlbench.schema import Predictions, Result

CLASSES = np.array(["kept", "exchanged", "returned"])
TEST_ROWS, DATA_SETS, TABLE_ROWS = 100_000, 10, 10_000
FOLDS, MODELS = 5, 10


def run() -> Iterator[Score]:
    for part in (scoring, reporting, explanations):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))


def sized(folder: Path, line: str, size: int) -> None:
    """Run a command, with ``size`` in place of its braces."""
    command(folder, *line.format(size).split())


def answers(rows: int, model: int, fold: int = 0) -> Predictions:
    """Those of a made-up model, which is better the higher its number."""
    truth = np.random.default_rng(fold).choice(len(CLASSES), rows, p=[0.6, 0.3, 0.1])
    odds = np.random.default_rng([rows, model, fold]).exponential(size=(rows, len(CLASSES)))
    odds[np.arange(rows), truth] *= 4 + model / 4
    ids, shares = np.arange(rows) + fold * rows, odds / odds.sum(axis=1, keepdims=True)
    return Predictions(ids, CLASSES[truth], CLASSES[odds.argmax(axis=1)], shares, CLASSES)


def record(store: Store, said: Predictions, model: int, dataset: str, fold: int | None = None) -> None:
    """What a run does with a model's answers."""
    result = Result(store.new_run().name, "ok", dataset, f"model_{model}", fold=fold, suite="made")
    result.n_train = result.n_test = len(said.truth)
    result.train_seconds, result.test_seconds, result.parameters = 0.01 * (model + 1), 0.001, 10 * 2**model
    fill_scores(result, said, said.truth)
    store.save(result, said, {"model": {"name": result.model}})


def scoring(folder: Path) -> Iterator[Score]:
    """Four models on the same rows."""
    stores = {rows: Store(folder / str(rows)) for rows in (TEST_ROWS, 10 * TEST_ROWS)}
    said = {rows: [answers(rows, model) for model in range(4)] for rows in stores}

    def save(rows: int) -> None:
        for model, each in enumerate(said[rows]):
            record(stores[rows], each, model, "orders")

    yield growth("Scoring and saving four models", TEST_ROWS, "test rows", save)
    for metric in ("accuracy", "macro_f1", "roc_auc", "log_loss"):
        work = partial(sized, folder, f"report {{}} --metric {metric}")
        yield growth(f"Intervals and paired tests of {metric}", TEST_ROWS, "test rows", work)
    yield growth("Results.table()", TEST_ROWS, "test rows", lambda rows: _results(stores[rows]).table())


def reporting(folder: Path) -> Iterator[Score]:
    """Ten models by five folds: 500 and 5,000 records."""
    stores = {count: Store(folder / str(count)) for count in (DATA_SETS, 10 * DATA_SETS)}
    for count, store in stores.items():
        for table, model, fold in product(range(count), range(MODELS), range(FOLDS)):
            record(store, answers(100 + table, model, fold), model, f"table_{table}", fold)
    for line in ("report {}", "report {} --format html", "report {} --ranking"):
        yield growth(line.replace(" {}", ""), DATA_SETS, "data sets", partial(sized, folder, line))
    yield growth("Results.ranking()", DATA_SETS, "data sets", lambda n: _results(stores[n]).ranking())


def _results(store: Store) -> Results:
    return Results(store.records(), store)


def explanations(folder: Path) -> Iterator[Score]:
    """Of a saved model with no explanation of its own, which finds its training rows again."""
    for rows in (TABLE_ROWS, 10 * TABLE_ROWS):
        orders(rows).to_csv(folder / f"{rows}.csv", index=False)
        data = "dataset=file dataset.path={0}.csv dataset.target=returned"
        sized(folder, f"run {data} model=logistic save_model=true", rows)
        [model] = folder.glob("results/runs/*/model.mlbench")
        model.rename(folder / f"{rows}.mlbench")
    for what in ("--index 0", "--overall"):
        work = partial(sized, folder, f"explain {what} --model {{0}}.mlbench --rows {{0}}.csv")
        yield growth(f"explain {what}", TABLE_ROWS, "rows", work)
