"""Grids and paragraphs written as text, Markdown, LaTeX or HTML, and records written as CSV."""

import csv
import html
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mcsim.errors import ParameterError, suggestion
from mcsim.report import escape
from mcsim.report.grid import Grid, Marked, fitted, padded_columns

TEXT_WIDTH = 80
# Characters of a small table that fit the article class's line, and rows that fit its page.
LATEX_WIDTH = 82
LATEX_HEIGHT = 40


def render(parts: Sequence[Grid | str], format: str = "text") -> str:
    """Write grids, and paragraphs of plain text, as "text", "markdown", "latex" or "html".

    A note that neighbouring grids share is given once, after the last; LaTeX's floats drift
    apart, so there each keeps its own.
    """
    if format not in _WRITERS:
        raise ParameterError("format", f"unknown format {format!r}. {suggestion(format, _WRITERS)}")
    write_grid, write_paragraph = _WRITERS[format]
    blocks = []
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        if isinstance(part, str):
            blocks.append(write_paragraph(part))
            continue
        blocks.append(write_grid(part))
        shared = isinstance(following, Grid) and following.note == part.note
        if part.note and not shared and format != "latex":
            blocks.append(write_paragraph(part.note))
    return "\n\n".join(blocks)


def as_csv(header: Sequence[str], records: Iterable[Sequence[object]]) -> str:
    """Records as CSV, with numbers in full and NaN as an empty cell."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return escape.spreadsheet(escape.plain(value))
        return "" if isinstance(value, float) and math.isnan(value) else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, record) for record in records)
    return text.getvalue().removesuffix("\n")


def _text_paragraph(text: str) -> str:
    return textwrap.fill(escape.plain(text), TEXT_WIDTH, break_on_hyphens=False)


def _text(grid: Grid) -> str:
    return "\n\n".join(map(_text_panel, fitted(grid, TEXT_WIDTH, gap=1)))


def _text_panel(grid: Grid) -> str:
    table = list(zip(*padded_columns(grid), strict=True))
    gap = next((g for g in ("   ", "  ") if len(g.join(table[0])) <= TEXT_WIDTH), " ")
    full_rows = (gap.join(row) for row in table)
    header = next(full_rows)
    lines = [_text_paragraph(grid.title)] if grid.title else []
    lines += [header, "-" * len(header)]
    lines += [escape.plain(r[0]) if grid.is_subheading(r) else next(full_rows) for r in grid.rows]
    return "\n".join(line.rstrip() for line in lines)


def _markdown(grid: Grid) -> str:
    def line(row: Sequence[str]) -> str:
        return f"| {' | '.join(_cells(row, escape.markdown, '**{}**'))} |"

    rule = "|" + ":--|" * grid.labels + "--:|" * (len(grid.header) - grid.labels)
    title = [f"### {escape.markdown(grid.title)}", ""] if grid.title else []
    return "\n".join([*title, line(grid.header), rule, *map(line, grid.rows)])


def _latex(grid: Grid) -> str:
    first, *rest = fitted(grid, LATEX_WIDTH, gap=1)
    return "\n\n".join(map(_latex_panel, [first, *(replace(part, note="") for part in rest)]))


def _latex_cell(text: str) -> str:
    return re.sub(r"(?<![\w}-])-(?=\d)", "$-$", escape.latex(text))


def _latex_panel(grid: Grid) -> str:
    def line(row: Sequence[str]) -> str:
        if grid.is_subheading(row):
            return rf"\multicolumn{{{len(grid.header)}}}{{l}}{{\emph{{{escape.latex(row[0])}}}}} \\"
        return " & ".join(_cells(row, _latex_cell, r"\textbf{{{}}}")) + r" \\"

    columns = "@{}" + "l" * grid.labels + "r" * (len(grid.header) - grid.labels) + "@{}"
    caption = rf"\caption{{{escape.latex('. '.join(filter(None, [grid.title, grid.note])))}}}"
    compact = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    head = [r"\toprule", line(grid.header), r"\midrule"]
    body = [*map(line, grid.rows), r"\bottomrule"]
    if len(grid.rows) > LATEX_HEIGHT:
        lines = [r"% Needs \usepackage{booktabs,longtable}", r"\begingroup" + compact]
        lines += [rf"\begin{{longtable}}{{{columns}}}", caption + r" \\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", *body]
        lines += [r"\end{longtable}", r"\endgroup"]
    else:
        lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", caption]
        lines += [r"\smallskip\centering" + compact, rf"\begin{{tabular}}{{{columns}}}"]
        lines += [*head, *body, r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines)


def _html(grid: Grid) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        cells = _cells(row, html.escape, "<strong>{}</strong>")
        kinds = [""] * grid.labels + [' class="number"'] * (len(row) - grid.labels)
        tagged = (f"<{tag}{kind}>{cell}</{tag}>" for kind, cell in zip(kinds, cells, strict=False))
        return f"<tr>{''.join(tagged)}</tr>"

    lines = ['<div class="scroll"><table>', f"<caption>{html.escape(grid.title)}</caption>"]
    lines += [f"<thead>{line(grid.header, 'th')}</thead>", "<tbody>"]
    lines += [*(line(row, "td") for row in grid.rows), "</tbody></table></div>"]
    return "\n".join(lines)


def _html_paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def _cells(row: Sequence[str], escaped: Callable[[str], str], bold: str) -> list[str]:
    return [bold.format(escaped(c)) if isinstance(c, Marked) else escaped(c) for c in row]


_WRITERS: dict[str, tuple[Callable[[Grid], str], Callable[[str], str]]] = {
    "text": (_text, _text_paragraph),
    "markdown": (_markdown, escape.markdown),
    "latex": (_latex, escape.latex),
    "html": (_html, _html_paragraph),
}
