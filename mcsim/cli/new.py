"""`mcsim new`: write a starter study, or a copy of a bundled one."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from mcsim.catalogue import scenario_folder
from mcsim.errors import InputError

_STARTER = "starter"


def new(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="A new name, or a bundled study from `mcsim list`."),
    ],
) -> None:
    """Write a starter study here, or a copy of a bundled one."""
    study = Path(name.removesuffix(".toml") + ".toml")
    if not re.fullmatch(r"\w[\w .+-]*", study.stem):
        raise InputError(f"{name!r} cannot name a study; use letters, digits, - and _")
    files = _files(study)
    for path in files:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists already, and is left as it is; nothing was written")
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
    print(f"Wrote {' and '.join(map(str, files))}. Next: mcsim run {shlex.quote(str(study))}")


def _files(study: Path) -> dict[Path, str]:
    """The text of the study file and of the code files that it names, by where they go."""
    folder = scenario_folder()
    source = folder / study.name
    if not source.is_file():
        source = folder / f"{_STARTER}.toml"
    text = source.read_text(encoding="utf-8")
    files = {study: text}
    for code in dict.fromkeys(re.findall(r'^[^#\n]*?"(\w+\.py):', text, re.MULTILINE)):
        name = code.replace(source.stem, re.sub(r"\W", "_", study.stem))
        files[study] = files[study].replace(code, name)
        files[study.with_name(name)] = (folder / code).read_text(encoding="utf-8")
    return files
