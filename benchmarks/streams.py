"""StreamingARTMAP against river's adaptive forest, test-then-train, with one default for all streams."""

import pickle
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from benchmarks.growth import growth
from benchmarks.reports import sized
from benchmarks.timing import Ratio, Score, Skipped, best_time, outside
from mlbench.models.artmap.streaming import StreamingARTMAP
from mlbench.runner.protocols.stream.log import Log

PUBLIC = ("electricity", "weather", "outdoor", "moving_squares", "interchanging_rbf", "transient_chessboard")
DELAY = 50
ROWS = 15_000
FOREST = "river's adaptive forest"

Rows = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Run:
    """Accuracies in percent, with labels at once and DELAY rows late, and the seconds of the former."""

    prompt: float
    late: float
    seconds: float


def run() -> Iterator[Ratio | Score]:
    if not find_spec("river"):
        raise Skipped("river is not installed")
    public = {name: _read(outside("streams") / f"{name}.parquet") for name in PUBLIC}
    made = dict(generated())
    ours = {name: artmap(*rows) for name, rows in (public | made).items()}
    theirs = {name: forest(*rows) for name, rows in (public | made).items()}

    baselines = {name: _baseline(y) for name, (_, y) in public.items()}
    for name in ours:
        note = f"{FOREST}: {theirs[name].prompt:.1f}"
        yield Score(
            name, ours[name].prompt, baselines.get(name), "the better baseline" * (name in public), note=note
        )
    yield Score("Mean of the six public streams", _mean(ours, public, "prompt"), 90)
    yield Score(
        "Public streams won against the forest", sum(ours[n].prompt > theirs[n].prompt for n in public), 5
    )
    yield Score("electricity", ours["electricity"].prompt, 89.3, "CapyMOA's forest, as published")
    for title, names, field in (
        ("Mean of the generated streams", made, "prompt"),
        (f"Mean of the generated streams, delay={DELAY}", made, "late"),
        (f"Mean of the public streams, delay={DELAY}", public, "late"),
    ):
        yield Score(title, _mean(ours, names, field), _mean(theirs, names, field), FOREST)

    for name, (_, y) in public.items():
        note = f"{len(y) / ours[name].seconds:,.0f} rows a second"
        yield Ratio(f"Test-then-train, {name}", ours[name].seconds, FOREST, theirs[name].seconds, 10, note)
    seconds = _row_by_row(*public["electricity"])
    yield Ratio("The same by one call a row, electricity", seconds, FOREST, theirs["electricity"].seconds, 2)
    yield from _ten_million_rows()
    yield from through_the_command()
    if find_spec("capymoa"):  # it needs Java
        for name, rows in public.items():
            accuracy, seconds = capymoa_forest(*rows)
            peer = "CapyMOA's adaptive forest"
            yield Score(name, ours[name].prompt, note=f"{peer}: {accuracy:.1f}")
            yield Ratio(f"Test-then-train, {name}", ours[name].seconds, peer, seconds, 2)


def _read(path: Path) -> Rows:
    table = pd.read_parquet(path)
    return np.ascontiguousarray(table.drop(columns="class"), float), table["class"].to_numpy()


def _mean(runs: dict[str, Run], names: dict[str, Rows], field: str) -> float:
    return float(np.mean([getattr(runs[name], field) for name in names]))


def _percent(predicted: np.ndarray | list[Any], truth: np.ndarray) -> float:
    return 100 * float(np.mean(predicted == truth))


def _baseline(y: np.ndarray) -> float:
    log = Log(y, 1, with_probabilities=False)
    return max(_percent(y[:-1], y[1:]), _percent(log.majority[:-1], log.codes[1:]))


def artmap(X: np.ndarray, y: np.ndarray) -> Run:
    seconds, prompt = best_time(lambda: StreamingARTMAP().test_then_train(X, y))
    late = StreamingARTMAP().test_then_train(X[: 1 - DELAY], y[: 1 - DELAY], X_test=X[DELAY - 1 :])
    return Run(_percent(prompt[1:], y[1:]), _percent(late[1:], y[DELAY:]), seconds)


def forest(X: np.ndarray, y: np.ndarray) -> Run:
    """river is called directly, with its dictionaries made beforehand."""
    from river.forest import ARFClassifier

    model = ARFClassifier(seed=0)
    rows: list[dict[Any, float]] = [dict(enumerate(x)) for x in X.tolist()]
    prompt, late, seconds = [], [], 0.0
    for i, (x, label) in enumerate(zip(rows, y.tolist(), strict=True)):
        start = time.perf_counter()
        prompt.append(model.predict_one(x))
        model.learn_one(x, label)
        seconds += time.perf_counter() - start
        if i + DELAY < len(rows):
            late.append(model.predict_one(rows[i + DELAY]))
    return Run(_percent(prompt[1:], y[1:]), _percent(late, y[DELAY:]), seconds)


def capymoa_forest(X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Its accuracy and seconds, by its own evaluation, with as many trees as river's has."""
    from capymoa.classifier import AdaptiveRandomForestClassifier
    from capymoa.evaluation import prequential_evaluation
    from capymoa.stream import NumpyStream

    stream = NumpyStream(X, np.unique(y, return_inverse=True)[1], target_type="categorical")
    model = AdaptiveRandomForestClassifier(stream.get_schema(), ensemble_size=10)
    results = prequential_evaluation(stream, model)
    return results.cumulative.accuracy(), results.wallclock()


def _row_by_row(X: np.ndarray, y: np.ndarray) -> float:
    model, start = StreamingARTMAP(), time.perf_counter()
    for i in range(len(y)):
        model.test_then_train(X[i : i + 1], y[i : i + 1])
    return time.perf_counter() - start


def concepts(random: np.random.Generator, which: np.ndarray) -> Rows:
    """Rows of eight uniform features, in unlike units, each labelled by the concept that ``which`` names.

    Concepts take turns to be thresholds on single features, a slanted plane, and patches around centres.
    """
    X, y = random.random((len(which), 8)), np.empty(len(which), int)
    for concept in np.unique(which):
        x = X[which == concept][:, random.permutation(8)]
        if concept % 3 == 0:
            labels = np.where(x[:, 0] < 0.4, x[:, 1] > 0.5, 2 * (x[:, 2] > 0.3))
        elif concept % 3 == 1:
            labels = np.digitize((x[:, :5] - 0.5) @ random.normal(size=5), [-0.25, 0.25])
        else:
            labels = np.linalg.norm(x[:, None, :3] - random.random((12, 3)), axis=2).argmin(axis=1) % 3
        y[which == concept] = labels
    return X * 10.0 ** np.arange(-3, 5), y


def generated() -> Iterator[tuple[str, Rows]]:
    random, at = np.random.default_rng(0), np.arange(ROWS) / ROWS
    yield "sudden drift", concepts(random, (4 * at).astype(int))
    yield "gradual drift", concepts(random, (3 * at + random.random(ROWS)).astype(int))
    yield "recurring drift", concepts(random, (9 * at).astype(int) % 3)
    X, y = concepts(random, (3 * at).astype(int))
    yield "10% label noise", (X, (y + (random.random(ROWS) < 0.1) * random.integers(1, 3, ROWS)) % 3)
    yield "no drift, thresholds", concepts(random, np.zeros(ROWS, int))
    yield "no drift, patches", concepts(random, np.full(ROWS, 2))


def _ten_million_rows() -> Iterator[Score]:
    """Each million's CPU time is that of its quickest tenth, which other work disturbs least."""
    random, model = np.random.default_rng(1), StreamingARTMAP()
    seconds, sizes, resident = [], [], []
    for _ in range(100):
        X, y = concepts(random, np.arange(100_000) // 20_000)
        start = time.process_time()
        model.test_then_train(X, y)
        seconds.append(time.process_time() - start)
        sizes.append(len(pickle.dumps(model)))
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]))
    for name, ratio in (
        ("time a row", min(seconds[-10:]) / min(seconds[:10])),
        ("model size", sizes[-1] / sizes[9]),
        ("process memory", resident[-1] / resident[9]),
    ):
        yield Score(f"Tenth million rows over the first, {name}", ratio, 1.1, at_most=True)


def through_the_command(rows: int = 100_000) -> Iterator[Score]:
    """From a CSV file with a time column to the report, with late labels."""
    with tempfile.TemporaryDirectory() as folder:
        X, y = concepts(np.random.default_rng(2), np.arange(10 * rows) // 20_000)
        table = pd.DataFrame(X.astype(np.float32)).add_prefix("x")
        table["when"] = pd.date_range("2020-01-01", periods=len(y), freq="min")
        table["state"] = np.array(["low", "normal", "high"])[y]
        for size in (rows, 10 * rows):
            pyarrow.csv.write_csv(pyarrow.table(table[:size]), f"{folder}/{size}.csv")
        data = "dataset=file dataset.path={}.csv dataset.target=state dataset.time=when"
        line = f"run protocol=stream protocol.delay={DELAY} model=artmap_stream {data}"
        yield growth("run protocol=stream", rows, "rows", partial(sized, Path(folder), line))
