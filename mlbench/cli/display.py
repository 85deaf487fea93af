"""Shows how far a sweep is, on standard error: a bar on a terminal, and a line for each finished case."""

import sys
from typing import TYPE_CHECKING, Self

from mlbench.report.text import plain
from mlbench.results.metrics import METRICS
from mlbench.schema import Result

if TYPE_CHECKING:
    from rich.progress import Progress

BAR_COLUMNS = 36  # what a line needs beside its subject and stage


class Display:
    def __init__(self) -> None:
        self.total = 0
        self.done = 0
        self._subject = ""
        self._bar = _bar() if sys.stderr.isatty() else None
        if self._bar is not None:
            self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        if self._bar is not None:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def say(self, text: str) -> None:
        if self._bar is None:
            print(plain(text), file=sys.stderr)
        else:
            self._bar.console.print(plain(text), markup=False, highlight=False, emoji=False, soft_wrap=True)

    def begin(self, caption: str) -> None:
        self._subject = plain(self._count(self.done + 1) + caption)
        self.stage("starting", None)

    def stage(self, name: str, fraction: float | None) -> None:
        """Without a fraction, the bar pulses."""
        if self._bar is not None:
            room = max(self._bar.console.width - BAR_COLUMNS - len(name), 1)
            subject = self._subject if len(self._subject) <= room else f"{self._subject[: room - 1]}…"
            text = f"{subject}: {name}" if subject else name
            self._bar.tasks[0].total = None if fraction is None else 1.0
            self._bar.update(self._task, description=text, completed=min(fraction or 0, 0.999))

    def finish(self, caption: str, record: Result) -> None:
        self.done += 1
        if self.total > 1:
            self.say(f"{self._count(self.done)}{caption}: {_outcome(record)}")

    def _count(self, number: int) -> str:
        return f"[{number}/{self.total}] " if self.total > 1 else ""


def _outcome(record: Result) -> str:
    if record.status != "ok" or (value := record.metrics.get(record.metric)) is None:
        return record.status
    shown = f"{value:.2%}" if METRICS[record.metric].percent else f"{value:.4f}"
    return shown if record.metric == "accuracy" else f"{record.metric} {shown}"


def _bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,  # drawing takes time from the case
    )
