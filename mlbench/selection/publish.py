"""The files that ``choose`` leaves in its folder."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from mlbench import atomic
from mlbench.report import verdict
from mlbench.report.render import render
from mlbench.report.verdict import Verdict
from mlbench.results.store import Store
from mlbench.runner.job import MODEL_FILE
from mlbench.schema import Result

REPORT_FILE = "report.html"
FILES = (MODEL_FILE, REPORT_FILE, verdict.FILE)


def move_records(records: Iterable[Result], scratch: Store, store: Store) -> list[Result]:
    """Returns them, each once."""
    distinct = {record.id: record for record in records}
    store.runs.mkdir(parents=True, exist_ok=True)
    for id in distinct:  # under a hidden name first, as the scratch folder may be on another disk
        Path(shutil.move(scratch.folder(id), store.root / f".{id}")).rename(store.folder(id))
    store.heal_csv(store.read()[0])
    return list(distinct.values())


def publish(answer: Verdict, records: list[Result], store: Store, with_model: Result | None) -> None:
    """Write ``FILES``. ``with_model`` is the record in whose folder the winner was saved, if it was."""
    page = render(records, store, "html", verdict=answer)
    if with_model:
        saved = store.folder(with_model.id) / MODEL_FILE
        with saved.open("rb") as model, atomic.replacing(store.root / MODEL_FILE) as copy:
            shutil.copyfileobj(model, copy)
    else:  # or an earlier winner, which stays in its run's folder, would pass for this one
        (store.root / MODEL_FILE).unlink(missing_ok=True)
    atomic.write(store.root / REPORT_FILE, page)
    verdict.save(answer, store)
