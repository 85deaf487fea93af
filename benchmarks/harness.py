"""The harness's own cost, through the real command: the main job, each further case, and a full folder."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification

from benchmarks.timing import Ratio, Score, best_time
from mlbench.results.store import Store
from mlbench.schema import Predictions, Result

COMMAND = str(Path(sys.executable).with_name("mlbench"))
RECORDS = 5_000
MEMORY_BUDGET_MB = 500
MAIN_JOB = ("run", "model=artmap", "dataset=mnist")
TABLE = ("dataset=file", "dataset.path=table.csv", "dataset.target=label", "dataset.folds=5")
MIXES = {
    "quick models": ("bayes", "tree", "svm", "artmap", "logistic"),
    "the usual models": ("logistic", "svm", "artmap", "forest", "boosting"),
}
# What a user would write without the harness: the same models and settings, five folds and eight seeds.
PLAIN_LOOP = """
import pandas as pd
from pkgutil import resolve_name
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X = pd.read_csv("table.csv")
y = X.pop("label")
for target, params, scaled in {models!r}:
    for seed in range(8):
        model = resolve_name(target)(**params)
        folds = StratifiedKFold(5, shuffle=True, random_state=seed)
        model = make_pipeline(StandardScaler(), model) if scaled else model
        cross_validate(model, X, y, cv=folds, error_score="raise")
"""


def run() -> Iterator[Ratio | Score]:
    for part in (main_job, small_cases, planning, full_folder):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))


def command(folder: Path, *arguments: str) -> None:
    subprocess.run([COMMAND, *arguments], cwd=folder, check=True, capture_output=True)


def python(folder: Path, code: str) -> None:
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, capture_output=True)


def main_job(folder: Path) -> Iterator[Ratio | Score]:
    imports, _ = best_time(lambda: python(folder, "import numpy, pandas, sklearn, hydra"), patience=10)
    seconds, _ = best_time(lambda: command(folder, *MAIN_JOB), patience=10)
    work = min(map(model_seconds, Store(folder / "results").records()))
    note = f"the model's training and test take {work:.2f} s of it"
    yield Ratio("main job, start to table", seconds, "importing the libraries", imports, 1 / 1.2, note)
    yield Score("main job, MB in all its processes", peak_memory_mb(folder), MEMORY_BUDGET_MB, at_most=True)


def model_seconds(record: Result) -> float:
    return record.train_seconds + record.test_seconds


def peak_memory_mb(folder: Path) -> float:
    """Sampled in an untimed run. A page that forked workers share counts once."""
    peak = 0
    with psutil.Popen([COMMAND, *MAIN_JOB], cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_full_info() for each in [process, *process.children(True)]]
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
            time.sleep(0.005)
    return peak / 1e6


def small_cases(folder: Path) -> Iterator[Ratio]:
    """Five models, five folds and eight seeds on a table of 768 rows and 8 columns."""
    X, y = make_classification(768, 8, n_informative=5, flip_y=0.2, random_state=0)
    pd.DataFrame(X.round(3)).add_prefix("x").assign(label=y).to_csv(folder / "table.csv", index=False)

    def sweep(models: tuple[str, ...], seeds: int) -> list[Result]:
        shutil.rmtree(folder / "results", ignore_errors=True)
        command(folder, "run", "-m", f"model={','.join(models)}", *TABLE, f"seed=range({seeds})")
        return Store(folder / "results").records()

    for name, models in MIXES.items():
        seconds, records = best_time(partial(sweep, models, 8), 2, patience=12)
        settings = {
            r.model: (r.target_class, r.params, r.details["meta"]["scaling"] != "none") for r in records
        }
        loop, _ = best_time(partial(python, folder, PLAIN_LOOP.format(models=[*settings.values()])), 2, 8)
        work = mean(map(model_seconds, records))
        note = f"a model takes {1000 * work:.0f} ms a case"
        yield Ratio(f"200 small cases, {name}", seconds, "`cross_validate`", loop, 1 / 2, note)
        if name == "quick models":
            few, _ = best_time(partial(sweep, models, 1), 2, patience=8)
            yield Ratio(
                "harness's cost for each further case", (seconds - few) / 175 - work, "budget", 0.035, 1
            )


def planning(folder: Path) -> Iterator[Ratio]:
    """In a new process, the imports included."""
    for name, arguments in {
        "1,000 settings": ["model=artmap", "dataset=iris", "model.rho=range(0,1,0.001)"],
        "10 models, 2 data sets, 50 seeds": [
            "model=artmap,bayes,svm,tree,forest,kmeans,sigmoid,logistic,boosting,nn_euclidean",
            "dataset=iris,circle_in_square",
            "seed=range(50)",
        ],
    }.items():
        code = (
            "from mlbench.config.plan import plan_command; from mlbench.runner.sweep import Sweep; "
            f"assert len(Sweep(plan_command({arguments}, True)).jobs) == 1000"
        )
        seconds, _ = best_time(partial(python, folder, code))
        yield Ratio(f"planning {name}", seconds, "budget", 3.0, 1)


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
