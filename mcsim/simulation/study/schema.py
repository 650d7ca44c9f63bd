"""A study as its author states it, in a TOML file or in Python."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from mcsim.catalogue import scenario_folder
from mcsim.errors import InputError, suggestion
from mcsim.parameters import explain
from mcsim.simulation.study.text import parse, plain, toml_document

MAX_FILE_BYTES = 1_000_000


Count = Annotated[int, Field(ge=1), BeforeValidator(plain)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Levels = Annotated[list[Any], Field(min_length=1), BeforeValidator(plain)]
_STRICT = ConfigDict(strict=True, extra="forbid", frozen=True)


class Precision(BaseModel):
    """Add replicates until every Monte Carlo error of a figure is at most `mcse`.

    The figure is the mean of a `metric`, or a performance `measure` of all estimands or of one
    `estimand`. `baseline` is the method against which `relative_precision` is taken.
    """

    model_config = _STRICT

    metric: str | None = None
    measure: str | None = None
    estimand: str | None = None
    baseline: str | None = None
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
        Optional if there are `estimands`.
    estimands : list of str, optional
        The quantities whose estimates are stored for each method.
    conditions : list of dicts, optional
        Generator parameters for each condition, where they are not to be crossed.
    data : dict
        The ``generator`` and its fixed parameters.
    vary : dict of lists, optional
        Generator parameters to cross, with each other and with `conditions`.
    methods : dict
        By label, the method itself or a dict with ``use`` and its parameters. ``vary`` in
        that dict sweeps parameters of the method, and ``where`` confines it to some levels.
    time_limit : float, optional
        The seconds that one fit, or one metric, may take.
    precision : dict, optional
        ``metric`` or ``measure``, ``mcse`` and ``max_replicates``, to run until precise.
    """

    model_config = _STRICT

    title: str = ""
    seed: Annotated[int, Field(ge=0), BeforeValidator(plain)]
    replicates: Count
    time_limit: Positive | None = None
    metrics: Annotated[list[Any] | dict[str, Any], BeforeValidator(plain)] = []
    estimands: Annotated[list[str], BeforeValidator(plain)] = []
    conditions: Annotated[list[dict[str, Any]], BeforeValidator(plain)] = []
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
        if not self.metrics and not self.estimands:
            raise InputError("metrics: is required, or else estimands, above the first [table]")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a study file. Files that it names are taken relative to it."""
        path = Path(path)
        try:
            if path.suffix == ".nc":
                raise InputError("holds results; give the study's TOML file")
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"larger than the limit of {MAX_FILE_BYTES:,} bytes for a study")
            text = path.read_text(encoding="utf-8-sig")
            if not (keys := parse(text)):
                raise InputError("is empty; `mcsim new NAME` writes a study to start from")
            study = cls(**keys)
        except FileNotFoundError as error:
            raise InputError(f"{path}: {error.strerror}{_hint_for_missing(path)}") from None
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
        if self._text and repr(self) == repr(Study(**parse(self._text))):
            return self._text
        keys = dict(self) | {
            "precision": self.precision and self.precision.model_dump(exclude_none=True)
        }
        stated = {key: value for key, value in keys.items() if value or value == 0}
        return toml_document(stated)


def _hint_for_missing(path: Path) -> str:
    if Path(f"{path}.toml").is_file():
        return f". Did you mean {path}.toml?"
    if path.stem in (bundled.stem for bundled in scenario_folder().glob("*.toml")):
        return f". `mcsim new {path.stem}` writes the bundled study of that name"
    return ""


def _first_mistake(error: ValidationError) -> str:
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = [str(part) for part in first["loc"] if "[" not in str(part)]
    key = ".".join(place)
    if first["type"] == "extra_forbidden":
        known = (Precision if len(place) > 1 else Study).model_fields
        return f"{key}: unknown key. {suggestion(place[-1], known)}"
    if first["type"] == "missing":
        above = key in ("seed", "replicates")
        return f"{key}: is required" + (", above the first [table]" if above else "")
    same_key = [found for found in error.errors() if found["loc"][0] == first["loc"][0]]
    return f"{key}: {explain(same_key if key == 'metrics' else [first], first['input'])}"
