"""The reader's settings as its user spells them, so that a message offers only what exists."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Options:
    """By their names in `read_columns`, the settings that a user can give for one table."""

    spellings: Mapping[str, str]

    @classmethod
    def flags(cls, *settings: str, **spelt_otherwise: str) -> Self:
        """Options of a command."""
        return cls({name: f"--{name.replace('_', '-')}" for name in settings} | spelt_otherwise)

    @classmethod
    def keys(cls, *settings: str) -> Self:
        """Parameters in a study file."""
        return cls({name: name for name in settings})

    def spell(self, setting: str, value: str | int | None = None) -> str:
        """The setting as the user would write it. True turns a switch on."""
        name = self.spellings[setting]
        if value is None:
            return name
        if name.startswith("--"):
            return name if value is True else f"{name} {value}"
        return f"{name} = {json.dumps(value)}"

    def offer(self, clause: str, setting: str, value: str | int | None = None) -> str:
        """The `clause` with the setting in its braces, or nothing if the user cannot give it."""
        return clause.format(self.spell(setting, value)) if setting in self.spellings else ""


# Every user of the reader has these, so a message may `spell` them.
FILE_SETTINGS = ("sheet", "decimal", "encoding")
CELL_SETTINGS = ("drop_missing", "fill_missing")
ROW_SETTINGS = ("drop_rows", "keep_rows")
# A user that lets the reader infer the columns' roles has these too.
COLUMN_SETTINGS = ("label", "exclude", "predictors")
ALL_FLAGS = Options.flags(
    *FILE_SETTINGS, *CELL_SETTINGS, *ROW_SETTINGS, *COLUMN_SETTINGS, "formula"
)
