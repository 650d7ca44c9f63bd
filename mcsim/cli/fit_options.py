"""The options by which `fit` and `predict` read a table."""

from pathlib import Path
from typing import Annotated, TypeAlias

from typer import Argument, Option

Data: TypeAlias = Annotated[
    Path, Argument(metavar="DATA", help="A CSV or TSV file, or a workbook.")
]
DropMissing: TypeAlias = Annotated[
    bool, Option("--drop-missing", help="Leave out the rows that have missing cells.")
]
FillMissing: TypeAlias = Annotated[
    bool, Option("--fill-missing", help="Estimate missing predictors from the rest of their row.")
]
DropRows: TypeAlias = Annotated[
    list[str] | None,
    Option(metavar="ROWS", help="Rows to leave out, by number or label: 3,7-9,b12."),
]
Sheet: TypeAlias = Annotated[str | None, Option(metavar="NAME", help="DATA's sheet.")]
Decimal: TypeAlias = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, where it is in doubt.")
]
Encoding: TypeAlias = Annotated[
    str, Option(metavar="NAME", help="Of the text files, such as cp1252 or utf-16.")
]
