"""``mlbench.choose``."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from mlbench.runner.supervisor import Supervisor

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.pipeline import Pipeline

    from mlbench.report.interactive import Results
    from mlbench.schema import Result

_log = logging.getLogger("mlbench")


@dataclass(frozen=True, repr=False)
class Choice:
    """``model`` is the winner's pipeline, fitted on all rows. ``results`` has each model's best settings."""

    model: Pipeline
    name: str | None
    metric: str
    score: float | None
    baseline: float | None
    tied: list[str]
    verdict: str
    results: Results

    @property
    def records(self) -> list[Result]:
        return self.results.records

    @property
    def notes(self) -> list[str]:
        return self.results.notes

    def table(self) -> pd.DataFrame:
        return self.results.table()

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.verdict)}</p>{self.results._repr_html_()}"


def choose(
    dataset: Any,
    target: str | int | None = None,
    metric: str | None = None,
    budget: float | None = None,
    *,
    model: Any = None,
    overrides: Mapping[str, Any] | None = None,
    results_dir: str | os.PathLike[str] | None = None,
    config_dir: str | os.PathLike[str] | None = None,
) -> Choice:
    """Compare models within ``budget`` seconds (60 by default), and refit the best on all rows.

    The arguments are as for ``run``. ``model`` replaces the shortlist, and ``metric`` the one that suits the
    classes. With a ``results_dir``, it is filled as by ``mlbench choose``.

    >>> choose(frame, target="species").model.predict_proba(new_frame)  # doctest: +SKIP
    """
    start = time.monotonic()
    with TemporaryDirectory(prefix="mlbench-") as scratch, Supervisor() as supervisor:
        from mlbench.config.arguments import sweep_of
        from mlbench.config.compose import composing
        from mlbench.config.overrides import written
        from mlbench.report.interactive import Results
        from mlbench.results.store import Store
        from mlbench.selection.request import default_features, request_for
        from mlbench.selection.search import search

        with composing(config_dir) as composer:
            sweep = sweep_of(composer, model, dataset, target, overrides, results_dir)
            is_kept = "results_dir" in sweep
            sweep |= {} if metric is None else {"metric": [written("metric", metric)]}
            usual = default_features(dataset) | {"results_dir": str(Path(scratch, "chosen"))}
            sweep = {key: [written(key, value)] for key, value in usual.items()} | sweep
            request = request_for(composer, sweep, budget, start, wants_model=True)
        notes: list[str] = []

        def say(text: str) -> None:
            notes.append(text)
            _log.info("%s", text)

        answer = search(request, supervisor, Store(scratch), say)
        if answer.not_saved and is_kept:
            _log.warning("The chosen model was not saved: %s", answer.not_saved)
        store = answer.store if is_kept else answer.store.in_memory()
    found, results = answer.verdict, Results(answer.records, store, notes)
    return Choice(
        answer.model, found.model, found.metric, found.score, found.baseline, found.tied, found.text, results
    )
