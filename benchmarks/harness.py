"""The harness's own cost, through the real command: a large CSV, a full results folder, and the main job."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from benchmarks.timing import Ratio, best_time
from mlbench.results.store import Store
from mlbench.schema import Predictions, Result

COMMAND = str(Path(sys.executable).with_name("mlbench"))
ROWS, COLUMNS = 1_000_000, 20
RECORDS = 5_000
MEMORY_BUDGET_MB = 500


def run() -> Iterator[Ratio]:
    for part in (main_job, case_overhead, large_csv, full_folder):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))


def command(folder: Path, *arguments: str) -> None:
    subprocess.run([COMMAND, *arguments], cwd=folder, check=True, capture_output=True)


def main_job(folder: Path) -> Iterator[Ratio]:
    arguments = ("run", "model=artmap", "dataset=mnist")
    seconds, _ = best_time(lambda: command(folder, *arguments))
    peak = peak_memory_mb(folder, *arguments)
    verdict = "within" if peak < MEMORY_BUDGET_MB else "OVER"
    note = f"{peak:.0f} MB in all its processes, {verdict} {MEMORY_BUDGET_MB}"
    yield Ratio("main job, start to table", seconds, "budget", 5.0, 1.0, note)


def peak_memory_mb(folder: Path, *arguments: str) -> float:
    """The largest sum of resident memory over the command and its workers, sampled in an untimed run."""
    peak = 0
    with psutil.Popen([COMMAND, *arguments], cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.005)
    return peak / 1e6


def case_overhead(folder: Path) -> Iterator[Ratio]:
    """What each further case of a sweep costs beyond its training and testing."""
    arguments = ("run", "-m", "model=bayes", "dataset=circle_in_square")
    one, _ = best_time(lambda: command(folder, *arguments))
    five, _ = best_time(lambda: command(folder, *arguments, "seed=0,1,2,3,4"))
    work = median(
        record.train_seconds + record.test_seconds for record in Store(folder / "results").records()
    )
    note = f"a command with one case takes {one:.2f} s"
    yield Ratio("harness's cost per case", (five - one) / 4 - work, "budget", 1.5, 1.0, note)


def large_csv(folder: Path) -> Iterator[Ratio]:
    """Start-up is the same command on 200 of the rows."""

    def through_bayes(name: str) -> None:
        command(folder, "run", "model=bayes", "dataset=file", f"dataset.path={name}", "dataset.target=label")

    for kind in ("numbers", "mixed"):
        table = make_table(kind)
        style = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(table, folder / "large.csv", style)
        pyarrow.csv.write_csv(table[:200], folder / "small.csv", style)
        start_up, _ = best_time(lambda: through_bayes("small.csv"), repeats=2)
        whole, _ = best_time(lambda: through_bayes("large.csv"))
        reading, _ = best_time(lambda: pd.read_csv(folder / "large.csv"))
        cpu_before = time.process_time()
        pd.read_csv(folder / "large.csv")
        cpu = time.process_time() - cpu_before
        note = f"after {start_up:.1f} s of start-up; pandas takes {cpu:.2f} s of CPU over its threads"
        yield Ratio(f"million-row CSV, {kind}", whole - start_up, "pandas.read_csv", reading, 1 / 3, note)


def make_table(kind: str) -> pa.Table:
    """Decimals and a text label. ``mixed`` also has whole numbers, missing cells and text columns."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=ROWS)
    columns = {f"x{i}": pa.array((rng.normal(size=ROWS) + classes / 4).round(5)) for i in range(COLUMNS - 1)}
    if kind == "mixed":
        for i in range(3):
            columns[f"x{i}"] = pa.array(rng.integers(1000, size=ROWS))
            gaps = pa.array(rng.random(ROWS) < 0.02)
            columns[f"x{3 + i}"] = pa.compute.if_else(gaps, "NA", columns[f"x{3 + i}"].cast(pa.string()))
            columns[f"x{6 + i}"] = pa.array(["north", "south", "east", "west"]).take(
                rng.integers(4, size=ROWS)
            )
    return pa.table(columns | {"label": pa.array(["wren", "robin", "finch"]).take(classes)})


def full_folder(folder: Path) -> Iterator[Ratio]:
    """A sweep of 500 settings by 10 seeds, each with 2,000 predictions."""
    command(folder, "run", "model=bayes", "dataset=circle_in_square", "dataset.test_size=2000")
    first = Store(folder / "results")
    (record,) = first.records()
    predictions = first.predictions(record.id)
    store = Store(folder / "full")
    times = [save_like(store, record, predictions, number) for number in range(RECORDS)]
    early, late = median(times[:200]), median(times[-200:])
    yield Ratio(f"recording a case among {RECORDS:,}", late, "among 100", early, 0.8)
    seconds, _ = best_time(lambda: command(folder, "report", "full"))
    yield Ratio(f"report over {RECORDS:,} records", seconds, "budget", 2.0, 1.0)


def save_like(store: Store, record: Result, predictions: Predictions, number: int) -> float:
    """Seconds to record a variation of a real case."""
    rng = np.random.default_rng(number)
    predicted = np.where(rng.random(len(predictions.truth)) < 0.07, 1 - predictions.truth, predictions.truth)
    accuracy = float(np.mean(predicted == predictions.truth))
    params = record.params | {"setting": number // 10}
    start = time.perf_counter()
    identity = f"case {number}"
    name = store.new_run(identity).name
    record = replace(record, id=name, identity=identity, seed=number % 10, params=params, accuracy=accuracy)
    store.save(record, replace(predictions, predicted=predicted), {})
    return time.perf_counter() - start
