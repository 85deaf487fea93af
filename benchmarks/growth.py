"""``choose``, suites and ``predict`` on a messy table, each at its usual size and at ten times it."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mlbench
from benchmarks.harness import command
from benchmarks.timing import Score
from mlbench.results.model_file import load_model
from mlbench.results.store import Store

BUDGET = 5
QUICK_MODELS = ["bayes", "tree"]
MOST_GROWTH = 12  # for ten times the work; more than 10 allows for noise and for caches


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def growth(name: str, size: int, unit: str, work: Callable[[int], object]) -> Score:
    """How many times as long ``work(10 * size)`` takes as ``work(size)``. Make their inputs beforehand."""
    small, large = (seconds(partial(work, each)) for each in (size, 10 * size))
    note = f"{small:.2f} s for {size:,} {unit}, {large:.2f} s for {10 * size:,}"
    return Score(
        f"{name}: time for ten times the {unit}", large / small, MOST_GROWTH, at_most=True, note=note
    )


def orders(rows: int, seed: int = 0) -> pd.DataFrame:
    """An ID, a date, numbers with gaps, two categories, and the label ``returned``, which is rarely yes."""
    rng = np.random.default_rng(seed)
    price, weight, region = rng.lognormal(3, 1, rows), rng.gamma(2, 2, rows), rng.integers(30, size=rows)
    channel = rng.choice(["web", "app", "shop", "phone"], rows)
    odds = np.log(price) - 0.2 * weight + (channel == "app") + np.sin(region) - 4.5
    return pd.DataFrame(
        {
            "order_id": [f"A{number:08}" for number in rng.permutation(rows)],
            "customer_since": np.datetime64("2015-01-01") + rng.integers(3000, size=rows),
            "price": price.round(2),
            "weight": np.where(rng.random(rows) < 0.1, np.nan, weight.round(1)),
            "items": rng.poisson(2, rows) + 1,
            "channel": channel,
            "region": np.array([f"region {number}" for number in range(30)])[region],
            "returned": np.where(rng.logistic(size=rows) < odds, "yes", "no"),
        }
    )


def run() -> Iterator[Score]:
    for part in (choosing, suites, predicting):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))


def choosing(folder: Path) -> Iterator[Score]:
    """It spends its budget at any size, so what counts is that it keeps to it, and how far it gets."""
    for rows in (5_000, 50_000):
        (frame := orders(rows)).to_csv(folder / "orders.csv", index=False)
        line = f"choose orders.csv --target returned --budget {BUDGET} -o command{rows}"
        ways: dict[str, Callable[[], object]] = {
            "command": partial(command, folder, *line.split()),
            "Python": partial(
                mlbench.choose, frame, "returned", None, BUDGET, results_dir=folder / f"Python{rows}"
            ),
        }
        for way, work in ways.items():
            share = seconds(work) / BUDGET
            models = {record.model for record in Store(folder / f"{way}{rows}").records()}
            name = f"choose, {way}: share of a {BUDGET} s budget used, {rows:,} rows"
            yield Score(name, share, 1.2, at_most=True, note=f"{len(models)} models measured in full")


def suites(folder: Path) -> Iterator[Score]:
    """Tables of 200 rows, with two folds each."""
    for count in (10, 100):
        (folder / str(count)).mkdir()
        for seed in range(count):
            orders(200, seed).to_csv(folder / str(count) / f"orders{seed}.csv", index=False)

    def from_command(count: int) -> None:
        models = f"model={','.join(QUICK_MODELS)}"
        command(folder, "run", f"suite={count}/", models, "dataset.folds=2", f"results_dir=results{count}")

    def from_python(count: int) -> None:
        mlbench.run(QUICK_MODELS, overrides={"suite": folder / str(count), "dataset.folds": 2}).ranking()

    yield growth("suite, command", 10, "data sets", from_command)
    yield growth("suite, Python", 10, "data sets", from_python)


def predicting(folder: Path) -> Iterator[Score]:
    """With probabilities, from what ``choose`` would save."""
    mlbench.choose(orders(2_000), "returned", model="boosting", overrides={"tune": False}, results_dir=folder)
    new = orders(1_000_000, seed=1).drop(columns="returned")
    for rows in (10, 100_000, 1_000_000):
        new[:rows].to_csv(folder / f"{rows}.csv", index=False)

    def from_command(rows: int) -> None:
        command(folder, "predict", ".", f"{rows}.csv", "--probabilities", "-o", "labelled.csv")

    model, _ = load_model(folder)
    yield Score(
        "predict, command: seconds for 10 rows", seconds(partial(from_command, 10)), 2.5, at_most=True
    )
    yield growth("predict, command", 100_000, "rows", from_command)
    yield growth("predict, Python", 100_000, "rows", lambda rows: model.predict_proba(new[:rows]))
