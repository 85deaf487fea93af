"""The report as a Python object, for scripts and notebooks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mlbench.schema import Result

if TYPE_CHECKING:
    import pandas as pd

    from mlbench.report.document import Section
    from mlbench.results.ranking import Ranking
    from mlbench.results.store import Store


@dataclass(repr=False)
class Results:
    """What ``run`` measured. ``notes`` say how the data was read; ``logs`` has each case's output, by id."""

    records: list[Result]
    store: Store
    notes: list[str] = field(default_factory=list)
    logs: dict[str, str] = field(default_factory=dict)

    def table(self, metric: str | None = None) -> pd.DataFrame:
        """A row for each model and data set, with the columns of ``mlbench report --format csv``."""
        from mlbench.report.export import table_frame

        return table_frame(self.records, self.store, metric)

    def ranking(self, metric: str | None = None) -> pd.DataFrame:
        """A row for each model, with the columns of ``mlbench report --ranking --format csv``."""
        from mlbench.report.export import ranking_frame

        return ranking_frame(self.records, metric)

    @property
    def verdict(self) -> str:
        """The answer in plain words. For a suite it is the ranking's; otherwise each table has a line."""
        from mlbench.report.ranking import sentence
        from mlbench.report.verdict import verdict
        from mlbench.results.rows import rows

        if ranked := self._suite_ranking():
            return sentence(ranked)
        groups = rows(self.records, self.store)
        return "\n".join(f"{group.title}: " * (len(groups) > 1) + verdict(group).text for group in groups)

    def report(self, format: str = "table", *, ranking: bool = False, metric: str | None = None) -> str:
        """As ``mlbench report`` writes it with the options of the same names."""
        from mlbench.report.render import render

        return render(self.records, self.store, format, ranking=ranking, metric=metric)

    def __repr__(self) -> str:
        from mlbench.report.terminal import to_text

        return to_text(self._sections())

    def _repr_html_(self) -> str:
        from mlbench.report.page import fragment

        return fragment(self._sections())

    def _sections(self) -> Iterator[Section]:
        from mlbench.report.sections import report_sections

        return report_sections(self.records, self.store, ranking=self._suite_ranking() is not None)

    def _suite_ranking(self) -> Ranking | None:
        from mlbench.report.sections import leading_ranking

        return leading_ranking(self.records, False, None)
