"""Writing a finished figure, page or table."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from mcsim.errors import InputError


def write(path: str | PathLike[str], content: str | bytes | Iterable[str]) -> None:
    """Write a file, whole or from its pieces, text as UTF-8, making its folder."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("wb") as file:
            for piece in [content] if isinstance(content, str | bytes) else content:
                file.write(piece.encode() if isinstance(piece, str) else piece)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
