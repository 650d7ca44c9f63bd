"""Grids and paragraphs written as text, Markdown, LaTeX or HTML, and records written as CSV."""

import csv
import html
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len

from mcsim.render import escape
from mcsim.render.grid import Grid, Marked, aligned, as_text, column_widths, fitted

if TYPE_CHECKING:
    import pandas as pd

TEXT_WIDTH = 80
# Digits of a small table that fit the article class's line, and rows that fit its page.
LATEX_WIDTH = 81
LATEX_HEIGHT = 40
# Characters' widths in digits, in Computer Modern. Any other is taken to be as wide as a capital.
_LATEX_LENGTHS = (
    dict.fromkeys(".,:;il", 0.56)
    | dict.fromkeys(" -fj[]", 0.67)
    | dict.fromkeys("()_Irst", 0.8)
    | dict.fromkeys("0123456789acegovxyz/–†", 1.0)
    | dict.fromkeys("bdhknpqu", 1.12)
    | dict.fromkeys("mMW%", 1.8)
)


def render(parts: Sequence[Grid | str], format: str = "text", width: int | None = None) -> str:
    """Write grids, and paragraphs of plain text, as "text", "markdown", "latex" or "html".

    A note that neighbouring grids share is given once, after the last; LaTeX's floats drift
    apart, so there each keeps its own. Text and LaTeX are fitted to `width` characters, by
    default those of a terminal and of a page.
    """
    write_grid, write_paragraph = _WRITERS[format]
    blocks = []
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        if isinstance(part, str):
            blocks.append(write_paragraph(part))
            continue
        *first, last = _panels(part, format, width)
        blocks += map(write_grid, [*(replace(panel, note="") for panel in first), last])
        shared = isinstance(following, Grid) and following.note == part.note
        if part.note and not shared and format != "latex":
            blocks.append(write_paragraph(part.note))
    return "\n\n".join(blocks)


def _panels(grid: Grid, format: str, width: int | None) -> list[Grid]:
    if format == "text" and width != 0:
        return fitted(grid, width or TEXT_WIDTH, 1, cell_len)
    if format == "latex" and width != 0:
        return fitted(grid, width or LATEX_WIDTH, 1.9, _latex_length)
    return [grid]


def _latex_length(text: str) -> float:
    """The width of a cell as `as_text` gives it, in which a last star stands for bold type."""
    length = sum(_LATEX_LENGTHS.get(character, 1.56) for character in text.removesuffix("*"))
    return length * 1.16 if text.endswith("*") else length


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


def frame_as_csv(frame: "pd.DataFrame", header: bool) -> str:
    """As `as_csv`, for many rows whose text columns are categorical. It ends in a line break.

    Each distinct value is written once, which takes a third of the time of pandas's `to_csv`.
    """
    columns = []
    for _, column in frame.items():
        codes, distinct = column.factorize()
        values = distinct.tolist()
        texts = map(_csv_field if column.dtype == "category" else repr, values)
        columns.append(np.array([*texts, ""], dtype=object)[codes].tolist())  # NaN's code is -1
    lines = [as_csv(frame.columns, [])] * header + list(map(",".join, zip(*columns, strict=True)))
    return "\n".join([*lines, ""])


def _csv_field(text: str) -> str:
    return as_csv([text], []) if text else ""


def _text_paragraph(text: str) -> str:
    return textwrap.fill(escape.plain(text), TEXT_WIDTH, break_on_hyphens=False)


def _text(grid: Grid) -> str:
    widths = column_widths(grid)
    gap = min(max((TEXT_WIDTH - sum(widths)) // max(len(widths) - 1, 1), 1), 3)

    def line(row: Sequence[str]) -> str:
        padded = (c + " " * (w + gap - cell_len(c)) for c, w in zip(row, widths, strict=False))
        return "".join(padded).rstrip()

    def spanning(row: list[tuple[str, int]]) -> str:
        text, column = "", 0
        for cell, count in row:
            text += " " * (sum(widths[:column]) + gap * column - cell_len(text)) + as_text(cell)
            column += count
        return text.rstrip()

    header, *rows = map(line, aligned(grid, as_text, " "))
    title = [_text_paragraph(grid.title)] if grid.title else []
    rule = "-" * (sum(widths) + gap * (len(widths) - 1))
    return "\n".join([*title, *map(spanning, grid.spans()), header, rule, *rows])


def _markdown(grid: Grid) -> str:
    names = [
        ", ".join(filter(None, each)) for each in zip(*grid.spanners, grid.header, strict=True)
    ]
    table = aligned(replace(grid, header=names), _writer(escape.markdown, "**{}**"), "")
    header, *rows = (f"| {' | '.join(row)} |" for row in table)
    rule = "|" + ":--|" * grid.labels + "--:|" * (len(grid.header) - grid.labels)
    title = [f"### {escape.markdown(grid.title)}", ""] if grid.title else []
    return "\n".join([*title, header, rule, *rows])


def _latex_cell(text: str) -> str:
    return re.sub(r"(?<![\w}-])-(?=\d)", "$-$", escape.latex(text))


def _latex(grid: Grid) -> str:
    def line(row: Sequence[str]) -> str:
        if grid.is_subheading(row):
            return rf"\multicolumn{{{len(grid.header)}}}{{@{{}}l}}{{\emph{{{row[0]}}}}} \\"
        return " & ".join(row) + r" \\"

    header, *rows = map(line, aligned(grid, _writer(_latex_cell, r"\textbf{{{}}}"), r"\phantom{0}"))
    columns = "@{}" + "l" * len(grid.header) + "@{}"
    caption = rf"\caption{{{escape.latex(grid.title or grid.note)}}}"
    caption += rf"\label{{{grid.label}}}" * bool(grid.label)
    note = [r"\par\smallskip\raggedright " + escape.latex(grid.note)] * bool(
        grid.title and grid.note
    )
    compact = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    head = [r"\toprule", *map(_latex_spanning, grid.spans()), header, r"\midrule"]
    body = [*rows, r"\bottomrule"]
    if len(grid.rows) > LATEX_HEIGHT:
        lines = [r"% Needs \usepackage{booktabs,longtable}", r"\begingroup" + compact]
        lines += [rf"\begin{{longtable}}{{{columns}}}", caption + r" \\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", *body]
        lines += [r"\end{longtable}", *note, r"\par\endgroup"]
    else:
        lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", caption]
        lines += [r"\smallskip\centering" + compact, rf"\begin{{tabular}}{{{columns}}}"]
        lines += [*head, *body, r"\end{tabular}", *note, r"\end{table}"]
    return "\n".join(lines)


def _latex_spanning(row: list[tuple[str, int]]) -> str:
    cells, rules, end = [], "", 0
    for text, count in row:
        end += count
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_latex_cell(text)}}}")
        rules += rf"\cmidrule(lr){{{end - count + 1}-{end}}}" * bool(text)
    return " & ".join(cells) + rf" \\ {rules}"


def _html(grid: Grid) -> str:
    kinds = [""] * grid.labels + [' class="number"'] * (len(grid.header) - grid.labels)

    def line(row: Sequence[str], tag: str) -> str:
        tagged = (f"<{tag}{kind}>{cell}</{tag}>" for kind, cell in zip(kinds, row, strict=False))
        return f"<tr>{''.join(tagged)}</tr>"

    header, *rows = aligned(grid, _writer(html.escape, "<strong>{}</strong>"), "\N{FIGURE SPACE}")
    lines = ['<div class="scroll"><table>']
    lines += [f"<caption>{html.escape(grid.title)}</caption>"] if grid.title else []
    spanning = "".join(
        "<tr>" + "".join(f'<th colspan="{n}">{html.escape(text)}</th>' for text, n in row) + "</tr>"
        for row in grid.spans()
    )
    lines += [f"<thead>{spanning}{line(header, 'th')}</thead>", "<tbody>"]
    lines += [*(line(row, "td") for row in rows), "</tbody></table></div>"]
    return "\n".join(lines)


def _html_paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def _writer(escaped: Callable[[str], str], bold: str) -> Callable[[str], str]:
    return lambda cell: bold.format(escaped(cell)) if isinstance(cell, Marked) else escaped(cell)


_WRITERS: dict[str, tuple[Callable[[Grid], str], Callable[[str], str]]] = {
    "text": (_text, _text_paragraph),
    "markdown": (_markdown, escape.markdown),
    "latex": (_latex, escape.latex),
    "html": (_html, _html_paragraph),
}
