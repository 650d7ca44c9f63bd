"""A workbook's sheet as rows of text cells."""

import re
from collections import defaultdict
from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mcsim.datafile.numbers import UNSAVED_FORMULA
from mcsim.datafile.options import Options
from mcsim.datafile.rows import HEADER_WITHIN, Rows, best_header
from mcsim.errors import InputError, suggestion

_FORMULA_TAG = re.compile(rb"</(\w+:)?f>")


def sheet_rows(path: Path, sheet: str | None, expected: Collection[str], options: Options) -> Rows:
    """The rows of a workbook's sheet, with formulas as their last computed values."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is None:
                chosen = _sheet_with(expected, book, options)
            elif sheet in book.sheet_names:
                chosen = book.get_sheet_by_name(sheet, load_merged_cells=False)
            else:
                raise InputError(
                    f"there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}"
                )
            rows = _values(chosen)
        unsaved = _unsaved_formulas(path, chosen.name) if any(None in row for row in rows) else {}
    except PasswordError:
        raise InputError("it is protected by a password; save a copy without one") from None
    except (CalamineError, BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"it is not a readable {path.suffix[1:]} workbook ({error})") from None
    for line, values in enumerate(rows, 1):
        cells = list(map(_text, values))
        for column in unsaved.get(line, ()):
            if column < len(cells):
                cells[column] = UNSAVED_FORMULA
        yield line, cells


def _values(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    return sheet.to_python(False, most, preserve_errors=True, empty_as_none=True)


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else value.value if isinstance(value, CellError) else str(value)


def _sheet_with(
    expected: Collection[str], book: CalamineWorkbook, options: Options
) -> CalamineSheet:
    """The one visible sheet that has the expected columns, or else the first that has cells."""
    sheets = [
        book.get_sheet_by_name(each.name, load_merged_cells=False)
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    holders = []
    for sheet in sheets:
        head = [list(map(_text, row)) for row in _values(sheet, HEADER_WITHIN)]
        _, likeness = best_header(head, expected)
        holders += [sheet] * bool(likeness.found)
    if len(holders) > 1:
        raise InputError(
            f"several sheets have the columns: {', '.join(sheet.name for sheet in holders)}. "
            f"Name one with {options.spell('sheet')}"
        )
    for sheet in holders or sheets:
        if sheet.height:
            return sheet
    raise InputError("it is empty")


def _unsaved_formulas(path: Path, sheet: str) -> dict[int, list[int]]:
    """By line, the columns of an xlsx sheet whose formula was never computed.

    Programs that write workbooks leave such cells, and calamine reads them as empty.
    """
    unsaved: dict[int, list[int]] = defaultdict(list)
    content = _sheet_xml(path, sheet)
    if not _FORMULA_TAG.search(content):
        return unsaved
    for _, row in ElementTree.iterparse(BytesIO(content)):
        if row.tag.endswith("}row"):
            for cell in row:
                place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
                # A formula that gave the empty text has the type "str".
                computed = cell.findtext("{*}v") or cell.get("t") == "str"
                if place and not computed and cell.find("{*}f") is not None:
                    digits = [ord(letter) - ord("A") + 1 for letter in reversed(place[1])]
                    unsaved[int(place[2])].append(sum(d * 26**k for k, d in enumerate(digits)) - 1)
            row.clear()
    return unsaved


def _sheet_xml(path: Path, sheet: str) -> bytes:
    """The part of an xlsx file that holds this sheet; nothing for the other formats."""
    if not is_zipfile(path):
        return b""
    with ZipFile(path) as archive:
        try:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            entries = {each.get("name"): each.attrib for each in book.iterfind(".//{*}sheet")}
            link = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}["id"]
            return archive.read("xl/" + targets[link].removeprefix("/xl/"))
        except KeyError:
            return b""
