"""The files that `fit` and `predict` write, and the care not to replace any other."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mcsim.errors import InputError

# By option: what it writes, and how to know such a file from its content.
_OWN: dict[str, tuple[str, Callable[[bytes], object]]] = {
    "out": ("predictions", re.compile(rb"[^\n]*,residual_distance,class,outlier\b").match),
    "report": ("a fit's report", re.compile(rb"Made by mcsim \S+ with ").search),
    "plot": (
        "a figure by mcsim",
        re.compile(rb"Software\0mcsim|/Creator \(mcsim|<dc:title>mcsim").search,
    ),
    "save": ("a saved model", re.compile(rb'\s*\{\s*"mcsim_model"').match),
}


def check_outputs(inputs: list[Path | None], **outputs: Path | None) -> None:
    """Refuse, before any work, a name of the wrong kind or one whose file would be lost."""
    for option, path in outputs.items():
        if path is None:
            continue
        for source in filter(None, inputs):
            with suppress(OSError):
                if path.samefile(source):
                    raise InputError(f"{path} is an input, and would be lost; choose another name")
        _check_name(option, path)
        kind, is_own = _OWN[option]
        with suppress(OSError):
            if path.is_file() and (content := path.read_bytes()).strip() and not is_own(content):
                raise InputError(
                    f"{path} exists and does not hold {kind}; delete it, or rename --{option}"
                )


def _check_name(option: str, path: Path) -> None:
    if option in ("report", "plot"):
        from mcsim.render import pages, style

        (pages.check_name if option == "report" else style.format_of)(path)
    elif path.suffix.lower() != (suffix := ".csv" if option == "out" else ".json"):
        raise InputError(f"{path}: the name of --{option} must end in {suffix}")
