"""Delimited text as rows of cells, and how much a row looks like the header."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from mcsim.errors import InputError

HEADER_WITHIN = 100
_SEPARATORS = ",;\t|"
_DIGITS = re.compile(r"[-+.,\d\s]*([eE][-+]?\d+)?\s*")


class Row(NamedTuple):
    """A row's line in the file, and its cells."""

    line: int
    cells: list[str]


# The same as plain pairs, which a long file makes several times faster.
Rows: TypeAlias = Iterator[tuple[int, list[str]]]


class Likeness(NamedTuple):
    """A key that is largest for the header.

    Attributes
    ----------
    found : how many of the expected names the row has
    uncommented : whether it has them and is no comment, which might only mention them
    width : how many columns it names; without an expected name, only words count
    words : how many of its cells are words
    filled : how many are not blank
    """

    found: int = 0
    uncommented: bool = False
    width: int = 0
    words: int = 0
    filled: int = 0


def tidy(name: str) -> str:
    """A column's name without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def is_word(cell: str) -> bool:
    """Whether `cell` is neither blank nor like a number."""
    return not _DIGITS.fullmatch(cell)


def best_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, Likeness]:
    """The first of the `rows` that looks most like a header with the `expected` names."""
    wanted = set(_folded(expected))
    found = [len(wanted.intersection(_folded(cells))) for cells in rows]
    most = max(found, default=0)
    likeness = {i: _likeness(rows[i], most) for i, count in enumerate(found) if count == most}
    return max(likeness.items(), key=lambda item: item[1], default=(0, Likeness()))


def _folded(names: Collection[str]) -> Iterator[str]:
    """The names that are not blank, tidied in one go since a spectrum's row has thousands."""
    return filter(None, map(str.strip, tidy("\0".join(names)).casefold().split("\0")))


def _likeness(cells: Sequence[str], found: int) -> Likeness:
    names = list(_folded(cells))
    words = sum(map(is_word, names))
    if not found:
        return Likeness(width=words, words=words, filled=len(names))
    # R and pandas leave the first column without a name.
    width = len(names) + (not cells[0].strip())
    return Likeness(found, not names[0].startswith("#"), width, words, len(names))


def text_rows(lines: Iterator[str], expected: Collection[str]) -> tuple[Rows, str]:
    """The rows of delimited text, and its separator: the one that gives the best header."""
    head = list(islice(lines, HEADER_WITHIN))

    def likeness(separator: str) -> Likeness:
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        try:
            return best_header(list(rows), expected)[1]
        except csv.Error:  # a long line that this separator does not split
            return Likeness()

    separator = max(_SEPARATORS, key=likeness)
    # Spaces are never taken for the separator, since a title's words would pass for the names.
    if likeness(separator).filled <= 1 and likeness(" ").found > likeness(separator).found:
        raise InputError(
            "its cells seem to be parted by spaces. Save it with commas, semicolons or tabs "
            "between them, as R's write.csv does"
        )
    return _split(chain(head, lines), separator), separator


def _split(lines: Iterator[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a stray or unclosed quotation mark ({error})") from None
