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
        lines = ranking_lines(rank(records, metric))
        return export.lines_csv(lines) if format == "csv" else export.lines_json(lines)
    if format == "csv":
        return export.lines_csv(export.table_lines(rows(records, store, sort, metric)))
    if format == "json":
        return export.records_json(rows(records, store, sort, metric))
    write = {"table": terminal.to_text, "markdown": markup.to_markdown, "latex": markup.to_latex}[format]
    return write(report_sections(records, store, sort, ranking, verdict, metric))
