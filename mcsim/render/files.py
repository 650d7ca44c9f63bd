"""Writing a finished figure, page or table."""

from os import PathLike
from pathlib import Path

from mcsim.errors import InputError


def write(path: str | PathLike[str], content: str | bytes) -> None:
    """Write a file, text as UTF-8, making its folder if need be."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
