"""Records as a report in any format."""

from collections.abc import Iterable

from mlbench.report import export, markup, terminal
from mlbench.report.ranking import ranking_lines
from mlbench.report.sections import report_sections
from mlbench.report.verdict import Verdict
from mlbench.results.ranking import rank
from mlbench.results.rows import rows
from mlbench.results.store import Store
from mlbench.schema import Result, UserError

FORMATS = ("table", "markdown", "csv", "json", "latex", "html")


def render(
    records: Iterable[Result],
    store: Store | None,
    format: str = "table",
    sort: str | None = None,
    ranking: bool = False,
    verdict: Verdict | None = None,
    metric: str | None = None,
) -> str:
    """``records`` come oldest first. Without a store there are no predictions, and so no paired tests.

    ``ranking`` gives only the ranking over the data sets. ``metric`` overrules the records' own.
    """
    if format not in FORMATS:
        raise UserError(f"there is no format {format!r}: choose from {', '.join(FORMATS)}")
    records = list(records)
    if format == "html":
        from mlbench.report.page import page

        return page(records, store, sort, ranking, verdict, metric)
    if format in ("csv", "json") and ranking:
        return (export.lines_csv if format == "csv" else export.lines_json)(
            ranking_lines(rank(records, metric))
        )
    if format in ("csv", "json"):
        groups = rows(records, store, sort, metric)
        return (
            export.lines_csv(export.table_lines(groups)) if format == "csv" else export.records_json(groups)
        )
    write = {"table": terminal.to_text, "markdown": markup.to_markdown, "latex": markup.to_latex}[format]
    return write(report_sections(records, store, sort, ranking, verdict, metric))
