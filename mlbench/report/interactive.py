"""The report as a Python object, for scripts and notebooks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mlbench.schema import Result

if TYPE_CHECKING:
    import pandas as pd

    from mlbench.results.store import Store


@dataclass(repr=False)
class Results:
    """What ``run`` measured. ``notes`` say how the data was read; ``logs`` has each case's output, by id."""

    records: list[Result]
    store: Store
    notes: list[str] = field(default_factory=list)
    logs: dict[str, str] = field(default_factory=dict)

    def table(self) -> pd.DataFrame:
        """A row for each model and data set, with the columns of ``mlbench report --format csv``."""
        from mlbench.report.export import table_frame

        return table_frame(self.records, self.store)

    def ranking(self) -> pd.DataFrame:
        """A row for each model, with the columns of ``mlbench report --ranking --format csv``."""
        from mlbench.report.export import ranking_frame

        return ranking_frame(self.records, self.store)

    @property
    def verdict(self) -> str:
        """The answer in plain words."""
        from mlbench.report.verdict import verdict
        from mlbench.results.rows import rows

        return "\n".join(verdict(group).text for group in rows(self.records, self.store))

    def report(self, format: str = "table") -> str:
        """As ``mlbench report --format FORMAT`` writes it; for a suite, the ranking."""
        from mlbench.report.render import render

        return render(self.records, self.store, format, ranking=any(record.suite for record in self.records))

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        return self.report("html")
