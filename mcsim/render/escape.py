"""Users' text, made to stay text in each format."""

import html
import re
import unicodedata

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# An underscore inside a word, as in bad_leverage, starts no emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_MATHEMATICS = {"<": "<", ">": ">", "|": "|", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq"}
_MATHEMATICS |= {"≈": r"\approx", "∞": r"\infty", "−": "-", "√": r"\surd", "‖": r"\|"}
_MATHEMATICS |= {"†": r"^\dagger"}


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.capitalize() if letter.isupper() else name.lower())


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}
    | {symbol: f"${command}$" for symbol, command in _MATHEMATICS.items()}
    | {letter: f"${_greek_command(letter)}$" for letter in _GREEK}
)


def plain(text: str) -> str:
    """`text` on one line, with no control character for a terminal to obey."""
    return _CONTROL.sub(" ", text)


def markdown(text: str) -> str:
    """`text` for a Markdown paragraph or table cell."""
    return html.escape(_MARKDOWN.sub(r"\\\g<0>", plain(text)), quote=False)


def latex(text: str) -> str:
    """`text` for pdfLaTeX with no further package."""
    # Empty braces part the dashes of a ligature, and keep a row's first character from being
    # read as an argument of the line break or rule before it.
    return re.sub(r"(?<=-)(?=-)|^(?=\s*[\[*])", "{}", plain(text).translate(_LATEX))


def spreadsheet(text: str) -> str:
    """`text` for a CSV cell: an apostrophe keeps a spreadsheet from running it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
