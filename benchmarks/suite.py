"""The two read-out models ranked over a suite of tables, five folds each. The records stay in build/suite."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

import numpy as np

import mlbench
from benchmarks.timing import Ratio, Score, outside
from mlbench.results.ranking import rank

RECORDS = Path("build/suite")
OURS = KERNEL, PROTOTYPES = "artmap_kernel", "artmap_prototypes"
SIMPLE = ("logistic", "tree", "bayes", "nn_euclidean", "artmap")
PEERS = ("forest", "svm", "lightgbm", *SIMPLE, "artlib_gaussian", "artlib_hypersphere")


def run() -> Iterator[Ratio | Score]:
    tables = outside("suite")
    shutil.rmtree(RECORDS, ignore_errors=True)
    records = mlbench.run(
        [*OURS, *PEERS],
        overrides={"suite": str(tables)},
        results_dir=RECORDS,
        config_dir=Path(__file__).parent / "peers",
    ).records
    ranking = rank(records)
    standings = {each.model: each for each in ranking.standings}
    accuracy = dict(zip(standings, 100 * ranking.scores.T, strict=True))

    def of(model: str) -> list[mlbench.schema.Result]:
        return [record for record in records if record.model == model and record.status == "ok"]

    best_peer = next(model for model in standings if model != KERNEL)
    for model, each in standings.items():
        note = f"mean accuracy {np.nanmean(accuracy[model]):.2f}%" + f"; failed on {each.failed}" * bool(
            each.failed
        )
        bound = (standings[best_peer].mean_rank, best_peer) if model == KERNEL else (None, "")
        yield Score(f"Mean rank of {model}", each.mean_rank, *bound, at_most=True, note=note)

    name, simple = f"Mean accuracy of {PROTOTYPES}, %", max(SIMPLE, key=lambda model: accuracy[model].mean())
    yield Score(name, accuracy[PROTOTYPES].mean(), accuracy["forest"].mean() - 0.5, "(forest, less 0.5)")
    yield Score(
        name,
        accuracy[PROTOTYPES].mean(),
        accuracy[simple].mean(),
        simple,
        note=f"the best of {', '.join(SIMPLE)}",
    )
    details = [record.details for record in of(PROTOTYPES)]
    yield Score("Prototypes, median", median(each["prototypes"] for each in details), 30, at_most=True)
    yield Score(
        "Prototypes shown for an answer, mean",
        mean(each["explanation_references"] for each in details),
        5,
        at_most=True,
    )
    yield Score("Their fidelity, least, %", 100 * min(each["explanation_fidelity"] for each in details), 99)

    # Every third table by name was set aside while the defaults were chosen.
    unseen = np.argsort(ranking.datasets)[2::3]
    for model in (*OURS, "forest", "svm", "lightgbm"):
        losses = [record.metrics.get("log_loss", np.nan) for record in of(model)]
        note = f"mean log loss over all tables {mean(losses):.3f}"
        yield Score(
            f"Mean accuracy of {model} on the tables set aside, %", accuracy[model][unseen].mean(), note=note
        )

    def seconds(model: str) -> float:
        return sum(record.train_seconds or 0 for record in of(model))

    for model, peer, target in (PROTOTYPES, "forest", 2), (KERNEL, "forest", 2), (KERNEL, "lightgbm", 1):
        yield Ratio(f"{model}, training over the suite", seconds(model), peer, seconds(peer), target)
