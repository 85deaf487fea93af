"""One ranking of the models over many data sets. docs/statistics.md gives the method."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from statistics import median

import numpy as np

from mlbench.results.cases import (
    data_settings,
    group_by,
    machine_key,
    model_key,
    model_version,
    setting_key,
    task_key,
)
from mlbench.results.metrics import METRICS
from mlbench.results.naming import (
    MACHINE_SETTINGS,
    common_settings,
    data_name,
    describe,
    distinguishing,
    model_settings,
)
from mlbench.results.row import Row
from mlbench.results.rows import metric_of
from mlbench.results.statistics import ALPHA, average_ranks, friedman, holm, wilcoxon
from mlbench.schema import Result, UserError

COSTS = ("train_seconds", "test_seconds", "parameters", "model_bytes")
RESAMPLES = 500


@dataclass(eq=False)
class Standing:
    """One model's place. ``failed`` names the data sets on which it has no score, and so ranks last.

    ``costs`` are medians over the other data sets. ``p_value`` is against the first model.
    """

    model: str
    mean_rank: float
    win_rate: float | None
    elo: float
    elo_interval: tuple[float, float] | None
    mean_score: float | None
    costs: dict[str, float | None]
    failed: list[str]
    p_value: float | None = None
    tied: bool = True


@dataclass(eq=False)
class Ranking:
    """``standings`` are best first. ``scores`` has shape (data sets, models) in that order, NaN for none.

    ``p_values[i, j]`` is Wilcoxon's, Holm-corrected over all pairs. ``left_out`` says what was not ranked.
    """

    metric: str
    datasets: list[str]
    standings: list[Standing]
    scores: np.ndarray
    friedman_p: float | None
    p_values: np.ndarray
    left_out: list[str] = field(default_factory=list)
    mixed_times: bool = False

    @cached_property
    def differ(self) -> np.ndarray:
        """Which pairs the tests tell apart. None are, unless Friedman's test finds a difference."""
        return (self.p_values < ALPHA) & (self.friedman_p is None or self.friedman_p < ALPHA)

    @property
    def datasets_needed(self) -> int:
        """With fewer, even a model that always wins is not significant: its p is 2 / 2^n for each pair."""
        pairs = max(math.comb(len(self.standings), 2), 1)
        return math.floor(math.log2(2 * pairs / ALPHA)) + 1

    @property
    def testable(self) -> bool:
        return len(self.datasets) >= self.datasets_needed

    def cliques(self) -> list[tuple[int, int]]:
        """The first and last place of each longest stretch of models of which no two differ."""
        found: list[tuple[int, int]] = []
        for first in range(len(self.standings)):
            stretches = range(first, len(self.standings))
            last = max(i for i in stretches if not self.differ[first : i + 1, first : i + 1].any())
            if last > first and not (found and last <= found[-1][1]):
                found.append((first, last))
        return found


def rank(records: Iterable[Result], metric: str | None = None) -> Ranking:
    """``records`` come oldest first. It is a UserError if none has a score."""
    records = list(records)
    if not records:
        raise UserError("there are no records to rank")
    chosen = METRICS[metric_of(records, metric)]
    tasks, left_out = _tasks(records)
    grid = _complete(dict(zip(_names(tasks), _cases(tasks), strict=True)), left_out)
    models = list(next(iter(grid.values()), ()))
    table = {
        name: _shared_runs([cases[model] for model in models], chosen.name) for name, cases in grid.items()
    }
    if empty := [name for name, row in table.items() if all(each.score is None for each in row)]:
        left_out.append(f"Left out, since no model has a score there: {', '.join(empty)}.")
    table = {name: row for name, row in table.items() if name not in empty}
    if not table:
        raise UserError(
            f"there is nothing to rank: no data set has every model's runs and some {chosen.name}"
        )

    scores = np.array([[row.score for row in each] for each in table.values()], dtype=float)
    merits = np.nan_to_num(chosen.sign * scores.round(12), nan=-1e6)
    ranks = np.array([average_ranks(-each) for each in merits])
    order = ranks.mean(axis=0).argsort(kind="stable")
    scores, merits, ranks = scores[:, order], merits[:, order], ranks[:, order]
    elos, low, high = _elo(merits)
    standings, rivals = [], len(models) - 1
    for i, column in enumerate(order):
        worked = {name: each[column] for name, each in table.items() if each[column].score is not None}
        standings.append(
            Standing(
                model=models[column],
                mean_rank=float(ranks[:, i].mean()),
                win_rate=float(len(models) - ranks[:, i].mean()) / rivals if rivals else None,
                elo=float(elos[i]),
                elo_interval=(float(low[i]), float(high[i])) if len(table) > 1 else None,
                mean_score=float(scores[:, i].mean()) if len(worked) == len(table) else None,
                costs={name: _median(row.mean(name) for row in worked.values()) for name in COSTS},
                failed=[name for name in table if name not in worked],
            )
        )
    ran = [run for each in table.values() for row in each for run in row.records if run.status == "ok"]
    mixed = len(set(map(machine_key, ran))) > 1 or any(run.shared_machine for run in ran)
    overall = friedman(ranks) if len(models) > 2 and len(table) > 1 else None
    ranking = Ranking(chosen.name, list(table), standings, scores, overall, _pairs(merits), left_out, mixed)
    for i, standing in enumerate(standings[1:], 1):
        standing.p_value, standing.tied = float(ranking.p_values[0, i]), not ranking.differ[0, i]
    return ranking


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None


def _tasks(records: list[Result]) -> tuple[list[list[Result]], list[str]]:
    """One protocol's records for each data set. A file that was edited counts once, as it is now."""

    def kind(record: Result) -> tuple[str, str]:
        return record.protocol, record.evaluate

    tasks = group_by(records, task_key)
    commonest = Counter(kind(task[0]) for task in tasks).most_common(1)[0][0]
    others = sorted(
        {f"protocol={kind(t[0])[0]} evaluate={kind(t[0])[1]}" for t in tasks if kind(t[0]) != commonest}
    )
    newest: dict[Hashable, list[Result]] = {}
    for task in sorted(tasks, key=lambda task: task[-1].id):
        if kind(last := task[-1]) == commonest:
            place = last.dataset_params.get("path") or data_name(last), last.suite and last.dataset
            newest[str(place), setting_key(data_settings(last)), setting_key(last.protocol_params)] = task
    return list(newest.values()), [f"Left out: the runs with {'; '.join(others)}."] if others else []


def _names(tasks: list[list[Result]]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for task in tasks:
        seen[name := data_name(task[-1])] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _cases(tasks: list[list[Result]]) -> list[dict[str, list[Result]]]:
    """For each data set, the latest runs of each model by its label, without those of outdated code.

    A label names the settings that were typed or differ within some data set, so that a model whose
    defaults depend on the data stays one model.
    """
    histories = [group_by(task, model_key) for task in tasks]
    shown: dict[str, dict[str, None]] = {}
    for task in histories:
        last = [history[-1] for history in task]
        for record, settings in zip(last, distinguishing(last), strict=True):
            shown.setdefault(record.model, {}).update(
                {name: None for name in settings if name not in MACHINE_SETTINGS}
            )

    def label(record: Result) -> str:
        common = {name: value for name, value in common_settings(record).items() if value is not None}
        settings = model_settings(record) | common | {"_target_": record.target_class}
        own = {name: settings[name] for name in shown[record.model] if name in settings}
        return f"{record.model} {describe(own)}".rstrip()

    def current(history: list[Result]) -> list[Result]:
        version = model_version(history[-1])
        return [run for run in history if model_version(run) == version]

    return [{label(history[-1]): current(history) for history in task} for task in histories]


def _complete(
    grid: dict[str, dict[str, list[Result]]], notes: list[str]
) -> dict[str, dict[str, list[Result]]]:
    """Drop whichever model or data set lacks the largest share of its cases, until none lacks any."""
    datasets, models = list(grid), list(dict.fromkeys(model for cases in grid.values() for model in cases))
    ran = np.array([[model in cases for model in models] for cases in grid.values()])
    dropped: tuple[list[str], list[str]] = [], []
    while not ran.all():
        shares = ran.mean(axis=1), ran.mean(axis=0)
        axis = int(shares[1].min() < shares[0].min())
        dropped[axis].append((datasets, models)[axis].pop(worst := int(shares[axis].argmin())))
        ran = np.delete(ran, worst, axis)
    reasons = "not every model has run there", "not run on every data set"
    for names, why in zip(dropped, reasons, strict=True):
        if names:
            notes.append(f"Left out, since {why}: {', '.join(names)}.")
    return {name: {model: grid[name][model] for model in models} for name in datasets}


def _shared_runs(histories: list[list[Result]], metric: str) -> list[Row]:
    """Each model's row over the seeds and folds that all of them have. One failure takes its score away."""
    runs = [{(run.seed, run.fold): run for run in history} for history in histories]
    shared = [key for key in runs[0] if all(key in each for each in runs)]
    found = [Row([each[key] for key in shared], metric=metric) for each in runs]
    for row in found:
        if any(run.status != "ok" for run in row.records):
            row.score = None
    return found


def _pairs(merits: np.ndarray) -> np.ndarray:
    pairs = list(combinations(range(merits.shape[1]), 2))
    tested = [wilcoxon(_gaps(merits[:, i], merits[:, j])) for i, j in pairs]
    p_values = np.ones((merits.shape[1],) * 2)
    for (i, j), p in zip(pairs, holm(tested), strict=True):
        p_values[i, j] = p_values[j, i] = p
    return p_values


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rounded, so that equal differences tie. A failure is a loss larger than any other."""
    return (first - second).round(10).clip(-1e3, 1e3)


def _elo(merits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bradley-Terry ratings with mean 1,000, and their 95% interval over resamples of the data sets."""
    n, k = merits.shape
    wins = (np.sign(merits[:, :, None] - merits[:, None, :]).sum(axis=2) + k - 1) / 2
    # One more data set, on which all tie, keeps the rating of a model that always wins finite. The Bayesian
    # bootstrap reweights the data sets and never drops one, so the same holds in every resample.
    weights = np.vstack(
        [np.full(n + 1, 1 / (n + 1)), np.random.default_rng(0).dirichlet(np.ones(n + 1), RESAMPLES)]
    )
    won = weights @ np.vstack([wins, np.full(k, (k - 1) / 2)])
    strength = np.zeros_like(won)
    for _ in range(50):  # Newton's method
        chance = (1 + np.tanh((strength[:, :, None] - strength[:, None, :]) / 2)) / 2
        slope = won + 0.5 - chance.sum(axis=2)
        if np.abs(slope).max() < 1e-9:
            break
        weight = chance * (1 - chance)
        curvature = np.eye(k) * weight.sum(axis=2, keepdims=True) - weight + 1 / k
        strength += np.linalg.solve(curvature, slope[..., None])[..., 0]
    elo = 1000 + strength * 400 / math.log(10)
    low, high = np.percentile(elo[1:], [2.5, 97.5], axis=0)
    return elo[0], np.minimum(low, elo[0]), np.maximum(high, elo[0])
