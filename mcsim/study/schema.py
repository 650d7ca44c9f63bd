"""A study as its author states it, in a TOML file or in Python."""

import json
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from mcsim.errors import InputError, suggestion
from mcsim.parameters import explain

MAX_FILE_BYTES = 1_000_000


def _plain(value: Any) -> Any:
    """NumPy's values, tuples and ranges as what a TOML file would hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple | range) else value


Count = Annotated[int, Field(ge=1), BeforeValidator(_plain)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Levels = Annotated[list[Any], Field(min_length=1), BeforeValidator(_plain)]
_STRICT = ConfigDict(strict=True, extra="forbid", frozen=True)


class Precision(BaseModel):
    """Add replicates until every mean of `metric` has a Monte Carlo error of at most `mcse`."""

    model_config = _STRICT

    metric: str
    mcse: Positive
    max_replicates: Count


class Study(BaseModel):
    """A Monte Carlo study. The arguments are the keys of a study file.

    Wherever a file names a generator, method or metric, a callable will do.

    Parameters
    ----------
    title : str, optional
    seed : int
    replicates : int
        How many samples to draw in each condition; with `precision`, the least number.
    metrics : list, or dict by the names to store them under
    data : dict
        The ``generator`` and its fixed parameters.
    vary : dict of lists, optional
        Generator parameters to cross.
    methods : dict
        By label, the method itself or a dict with ``use`` and its parameters. ``vary`` in
        that dict sweeps parameters of the method.
    time_limit : float, optional
        The seconds that one fit and its metrics may take.
    precision : dict, optional
        ``metric``, ``mcse`` and ``max_replicates``, to run until precise.
    """

    model_config = _STRICT

    title: str = ""
    seed: Annotated[int, Field(ge=0), BeforeValidator(_plain)]
    replicates: Count
    time_limit: Positive | None = None
    metrics: Annotated[list[Any] | dict[str, Any], Field(min_length=1), BeforeValidator(_plain)]
    data: dict[str, Any]
    vary: dict[str, Levels] = {}
    methods: Annotated[dict[str, Any], Field(min_length=1)]
    precision: Precision | None = None

    _path: Path | None = PrivateAttr(None)
    _text: str = PrivateAttr("")

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise InputError(_first_mistake(error)) from None

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a study file. Files that it names are taken relative to it."""
        path = Path(path)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"larger than the limit of {MAX_FILE_BYTES:,} bytes for a study")
            text = path.read_text(encoding="utf-8-sig")
            study = cls(**_parse(text))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text; save it with that encoding") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        study._path, study._text = path.absolute(), text
        return study

    def replace(self, **keys: Any) -> Self:
        """A copy with these keys changed, such as ``methods=study.methods | {"New": new}``."""
        study = type(self)(**dict(self) | keys)
        study._path = self._path
        return study

    @property
    def has_objects(self) -> bool:
        """Whether the generator, a method or a metric is given as an object, not by name."""
        metrics = self.metrics.values() if isinstance(self.metrics, dict) else self.metrics
        entries = [self.data.get("generator"), *self.methods.values(), *metrics]
        return not all(
            isinstance(e.get("use") if isinstance(e, Mapping) else e, str) for e in entries
        )

    @property
    def path(self) -> Path | None:
        """The file that the study was loaded from."""
        return self._path

    @property
    def text(self) -> str:
        """The file's text or, for a study built or changed in Python, an account in TOML."""
        # The dicts of a loaded study can be edited in place, and the text must not then lie.
        if self._text and repr(self) == repr(Study(**_parse(self._text))):
            return self._text
        keys = dict(self) | {"precision": self.precision and dict(self.precision)}
        stated = {key: value for key, value in keys.items() if value or value == 0}
        tables = {key: stated.pop(key) for key in list(stated) if isinstance(stated[key], dict)}
        lines = _assignments(stated)
        for key, table in tables.items():
            lines += ["", f"[{key}]", *_assignments(table)]
        return "\n".join(lines) + "\n"


def display_name(thing: object) -> str:
    """What to call a function, a class or a callable object."""
    thing = getattr(thing, "func", thing)  # functools.partial
    return getattr(thing, "__name__", type(thing).__name__)


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("not valid TOML: brackets are nested too deeply") from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        raise InputError(f"not valid TOML: {error}{_typing_hint(line)}") from None


_TYPING_SLIPS = {
    r"[“”‘’„]": 'Use straight quotes: "text".',
    r"[\u00a0\u200b\u202f\ufeff]": "The line holds an invisible or non-breaking space.",
    r"[−–—]": "Use a plain hyphen for minus.",
    r'"[^"]*\\': "Write a path with forward slashes, or in single quotes.",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*-?\d+,\d+\s*$": "Write decimals with a point, and thousands as 1000 or 1_000.",
    r"[=,\[]\s*-?\.\d": "Write a digit before the decimal point: 0.3.",
    r"\d\s*%": "Write a share as a number: 0.3.",
    r"\{[^}]*$": "Keep {...} on one line, or use a [methods.LABEL] table.",
    r"^\s*[\w-]+\s*:": "Write key = value.",
    r"""^\s*[^"'=\[]*[^\sA-Za-z0-9_"'=\[-][^"'=]*=|^\s*[\w-]+ +[\w-][^=]*=""": (
        "Put quotes round a label that holds more than letters, digits, - and _."
    ),
    r"[=\[]\s*(?!true|false|inf|nan)[A-Za-z]": 'Put text in quotes: "text".',
}


def _typing_hint(line: str) -> str:
    """The faulty line and, if it shows a common slip, the remedy."""
    if not line.strip():
        return ""
    code = line.partition("#")[0]
    hints = [hint for pattern, hint in _TYPING_SLIPS.items() if re.search(pattern, code[:200])]
    return "\n  ".join(["", line.strip()[:200], *hints[:1]])


def _first_mistake(error: ValidationError) -> str:
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = [str(part) for part in first["loc"] if "[" not in str(part)]
    key = ".".join(place)
    if first["type"] == "extra_forbidden":
        known = (Precision if len(place) > 1 else Study).model_fields
        return f"{key}: unknown key. {suggestion(place[-1], known)}"
    if first["type"] == "missing":
        above = key in ("seed", "replicates", "metrics")
        return f"{key}: is required" + (", above the first [table]" if above else "")
    same_key = [found for found in error.errors() if found["loc"][0] == first["loc"][0]]
    return f"{key}: {explain(same_key if key == 'metrics' else [first], first['input'])}"


def _assignments(table: Mapping[Any, Any]) -> list[str]:
    keys = (
        key if re.fullmatch(r"[\w-]+", key, re.A) else toml_value(key) for key in map(str, table)
    )
    return [f"{key} = {toml_value(value)}" for key, value in zip(keys, table.values(), strict=True)]


def toml_value(value: Any) -> str:
    """`value` in TOML, or its name in angle brackets if TOML cannot hold it."""
    if not isinstance(value, np.ndarray) or value.size <= 100:
        value = _plain(value)
    if isinstance(value, bool | str | Path):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_assignments(value))} }}"
    return toml_value(f"<{None if value is None else display_name(value)}>")
