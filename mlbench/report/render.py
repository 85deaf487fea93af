"""Records as a report in any format."""

from collections.abc import Iterable

from mlbench.report import export, markup, terminal
from mlbench.report.sections import section
from mlbench.results.rows import rows
from mlbench.results.store import Store
from mlbench.schema import Result, UserError

FORMATS = ("table", "markdown", "csv", "json", "latex", "html")


def render(
    records: Iterable[Result], store: Store | None, format: str = "table", sort: str | None = None
) -> str:
    """``records`` come oldest first. Without a store there are no predictions, and so no paired tests."""
    if format not in FORMATS:
        raise UserError(f"there is no format {format!r}: choose from {', '.join(FORMATS)}")
    groups = rows(records, store, sort)
    if format == "html":
        from mlbench.report.page import page

        return page(groups, store, sort)
    if format in ("csv", "json"):
        return export.rows_csv(groups) if format == "csv" else export.records_json(groups)
    write = {"table": terminal.to_text, "markdown": markup.to_markdown, "latex": markup.to_latex}[format]
    return write(section(group, sort) for group in groups)
