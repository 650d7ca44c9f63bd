"""Options of the form NAME=VALUE, such as `--at` and `--set`."""

from collections.abc import Iterator

from mcsim.errors import InputError


def assignments(option: str, noun: str, settings: list[str] | None) -> Iterator[tuple[str, str]]:
    """The name and the value of each use of `option`, without surrounding spaces.

    `noun` is what the option's help calls the name.
    """
    for setting in settings or []:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"{option} takes {noun}=VALUE, not {setting!r}")
        yield name.strip(), value.strip()
