"""The report in a terminal."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from mlbench.report import layout
from mlbench.report.document import Section
from mlbench.report.sections import report_sections
from mlbench.report.text import plain
from mlbench.report.verdict import Verdict
from mlbench.results.store import Store
from mlbench.schema import Result

WIDTH = 80
_STYLES = {
    "title": Style(bold=True, color="cyan"),
    "caption": Style(italic=True),
    "header": Style(bold=True),
    "heading": Style(color="magenta"),
    "rule": Style(dim=True),
    "note": Style(dim=True),
}


def _lines(sections: Iterable[Section], width: int) -> Iterator[tuple[str, str]]:
    def prose(text: str, role: str) -> list[tuple[str, str]]:
        return [(line, role) for line in layout.wrap(plain(text), width) if line]

    for n, each in enumerate(sections):
        yield from [("", "row")] * bool(n) + prose(each.title, "title")
        for i, paragraph in enumerate(each.paragraphs):
            yield from [("", "row")] * bool(i) + prose(paragraph, "row" if each.answer else "note")
        for table in each.tables:
            yield from [("", "row"), *prose(table.caption, "caption"), *layout.lines(table, width)]
            for note in table.notes:
                yield from prose(note, "note")


def to_text(sections: Iterable[Section], width: int = WIDTH) -> str:
    return "".join(f"{line}\n" for line, _ in _lines(sections, width))


def print_sections(sections: Iterable[Section]) -> None:
    """Print at the terminal's width. Text goes out as finished segments, so rich reads no markup in it."""
    console = Console()
    segments = []
    for role, lines in groupby(_lines(sections, max(console.width, 40)), key=lambda line: line[1]):
        text = (
            "\n".join(line for line, _ in lines).encode(console.encoding, "replace").decode(console.encoding)
        )
        segments += [Segment(text, _STYLES.get(role)), Segment.line()]
    console.print(Segments(segments), crop=False, end="")


def print_report(
    records: Iterable[Result],
    store: Store | None,
    sort: str | None = None,
    ranking: bool = False,
    verdict: Verdict | None = None,
    metric: str | None = None,
) -> None:
    print_sections(report_sections(list(records), store, sort, ranking, verdict, metric))
