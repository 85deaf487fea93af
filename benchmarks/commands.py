"""Every subcommand and figure as a user runs it, on all of MNIST, with the models already fitted."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import command
from benchmarks.timing import Ratio, best_time, data
from mlbench.figures.catalogue import FIGURES

SLOW_FIGURES = ("embedding", "hypersphere")  # t-SNE and the animation have no budget
# Quicker models than these figures' own, whose fitting is not what is timed.
OVERRIDES = {"attributions": ["model.backbone=cnn_fast"], "critical_difference": ["results_dir=ranks"]} | {
    figure: ["model=artmap,bayes"] for figure in ("class_incremental", "few_shot")
}


def timed(folder: Path, line: str, budget: float | None, *hidden: str) -> Ratio:
    work = partial(command, folder, *line.split(), *hidden)
    work()  # fits and saves whatever the command needs
    seconds, _ = best_time(work, 1)
    return Ratio(f"`mlbench {line}`", seconds, "budget", budget or 10, budget and 1)


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for line in ("--version", "--help", "list"):
            yield timed(folder, line, 0.5)
        yield timed(folder, "run model=artmap save_model=true", 5)
        next(folder.glob("results/runs/*/model.mlbench")).rename(folder / "model.mlbench")
        np.savez(folder / "rows.npz", X=data("mnist").X_test)
        yield timed(folder, "predict model.mlbench rows.npz", 5)
        yield timed(folder, "explain --index 8", 5)
        command(folder, "run", "experiment=vigilance")
        for line in ("report", "report --format html", "compare results results"):
            yield timed(folder, line, 2)
        for figure in FIGURES:
            yield timed(
                folder, f"plot {figure}", None if figure in SLOW_FIGURES else 10, *OVERRIDES.get(figure, [])
            )
