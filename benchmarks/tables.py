"""Large tables through the real command: a million-row CSV, and 200,000 rows of 50 category columns."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from benchmarks.timing import Ratio, Score, best_time

ROWS, COLUMNS = 1_000_000, 20
CATEGORY_ROWS, CATEGORY_COLUMNS = 200_000, 50
MEMORY_MB = 1500
LABELS = pa.array(["wren", "robin", "finch"])


def run() -> Iterator[Ratio | Score]:
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("numbers", "mixed"):
            yield large_csv(Path(folder), kind)
        yield from many_categories(Path(folder))


def measure(path: Path, model: str) -> Path:
    """Runs one case, and gives its results folder."""
    results = Path(tempfile.mkdtemp(dir=path.parent))
    line = [f"model={model}", "dataset=file", f"dataset.path={path}", "dataset.target=label"]
    command = [sys.executable, "-m", "mlbench", "run", *line, f"results_dir={results}"]
    subprocess.run(command, check=True, capture_output=True)
    return results


def write(table: pa.Table, path: Path) -> Path:
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def large_csv(folder: Path, kind: str) -> Ratio:
    """Start-up is the same command on 200 of the rows."""
    table = make_table(kind)
    large, small = write(table, folder / "large.csv"), write(table[:200], folder / "small.csv")
    start_up, _ = best_time(lambda: measure(small, "bayes"), patience=6)
    whole, _ = best_time(lambda: measure(large, "bayes"), patience=10)
    reading, _ = best_time(lambda: pd.read_csv(large))
    note = f"start to table with bayes, less {start_up:.1f} s of start-up"
    return Ratio(f"million-row CSV, {kind}", whole - start_up, "pandas.read_csv", reading, 1 / 2, note)


def make_table(kind: str) -> pa.Table:
    """Decimals and a text label. ``mixed`` also has whole numbers, missing cells and category columns."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=ROWS)
    columns = {f"x{i}": pa.array((rng.normal(size=ROWS) + classes / 4).round(5)) for i in range(COLUMNS - 1)}
    if kind == "mixed":
        sides = pa.array(["north", "south", "east", "west"])
        for i in range(3):
            columns[f"x{i}"] = pa.array(rng.integers(1000, size=ROWS))
            gaps = pa.array(rng.random(ROWS) < 0.02)
            columns[f"x{3 + i}"] = pa.compute.if_else(gaps, "NA", columns[f"x{3 + i}"].cast(pa.string()))
            columns[f"x{6 + i}"] = sides.take(rng.integers(4, size=ROWS))
    return pa.table(columns | {"label": LABELS.take(classes)})


def make_categories() -> pa.Table:
    """Each of a column's 100 values has an effect of its own on the class."""
    rng = np.random.default_rng(0)
    codes = rng.integers(100, size=(CATEGORY_COLUMNS, CATEGORY_ROWS))
    values = pa.array([f"v{i}" for i in range(100)])
    effect = sum(rng.normal(size=100)[column] / (i + 1) for i, column in enumerate(codes))
    label = LABELS.take((effect + rng.normal(size=CATEGORY_ROWS) / 2 > 0).astype(int))
    return pa.table({f"c{i}": values.take(column) for i, column in enumerate(codes)} | {"label": label})


def many_categories(folder: Path) -> Iterator[Score]:
    path = write(make_categories(), folder / "categories.csv")
    for model in ("logistic", "boosting", "bayes", "tree", "artmap_prototypes"):
        record = json.loads(next(measure(path, model).glob("runs/*/result.json")).read_text())
        name, note = f"200,000 rows of 50 categories, {model}: MB", f"{record['accuracy']:.1%} correct"
        yield Score(name, record["peak_memory_mb"], MEMORY_MB, at_most=True, note=note)
