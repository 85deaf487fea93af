"""The report as Markdown and as LaTeX."""

from collections.abc import Iterable, Iterator

from mlbench.report.document import Section, Table
from mlbench.report.text import latex, markdown


def _markdown_table(table: Table) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    yield line(markdown(column.title) for column in table.columns)
    yield line("--:" if column.numeric else ":--" for column in table.columns)
    for i, row in enumerate(table.rows):
        if i in table.headings:
            yield line([f"**{markdown(table.headings[i])}**", *[""] * (len(row) - 1)])
        yield line(map(markdown, row))


def to_markdown(sections: Iterable[Section]) -> str:
    blocks = []
    for section in sections:
        blocks += [f"## {markdown(section.title)}", *map(markdown, section.paragraphs)]
        for table in section.tables:
            blocks += [table.caption and f"### {markdown(table.caption)}", "\n".join(_markdown_table(table))]
            blocks += map(markdown, table.notes)
    return "\n\n".join(filter(None, blocks)) + "\n"


_LONGEST_LINE = 50


def _latex_table(table: Table) -> Iterator[str]:
    def alignment(i: int) -> str:
        if table.columns[i].numeric:
            return "r"
        long = any(len(row[i]) > _LONGEST_LINE for row in table.rows)
        return r"p{0.6\linewidth}" if long else "l"

    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{''.join(map(alignment, range(len(table.columns))))}}}"
    yield r"\toprule"
    yield " & ".join(latex(column.title) for column in table.columns) + r" \\"
    for i, row in enumerate(table.rows):
        if i == 0 or i in table.headings:
            yield r"\midrule"
        if i in table.headings:
            yield rf"\multicolumn{{{len(row)}}}{{l}}{{\emph{{{latex(table.headings[i])}}}}} \\"
        yield " & ".join(map(latex, row)) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}}"


def to_latex(sections: Iterable[Section]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for section in sections:
        if not section.tables:
            lines += [
                "",
                rf"\paragraph{{{latex(section.title)}}}",
                "\n\n".join(map(latex, section.paragraphs)),
            ]
        for table in section.tables:
            untitled = section.about if table is section.tables[0] else table.columns[-1].title
            caption = table.caption or untitled
            if not section.answer:
                caption = f"{section.title}: {caption}"
            lines += ["", r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
            lines += [rf"\caption{{{latex(caption)}}}", *_latex_table(table)]
            lines += [rf"\par\smallskip {latex(note)}" for note in table.notes]
            lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"
