"""Check parameter values against the annotations of the function that will receive them."""

import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from mcsim.code_digest import is_built_in
from mcsim.errors import InputError, ParameterError, suggestion

_REQUIRED = inspect.Parameter.empty
_SETTINGS = int, float, str, tuple, list
_STREAM_NAMES = {"rng", "seed", "random_state"}


def bind_parameters(
    function: Callable[..., Any], given: Mapping[str, Any], *, leading: int = 2
) -> dict[str, Any]:
    """Validate the values given for `function`'s parameters, and fill in the defaults.

    Validation is strict: ``"2"``, ``2.0`` and ``True`` are not integers. NumPy scalars count as
    Python's, and a list stands for a tuple or an array. Without an annotation anything passes.

    Parameters
    ----------
    function : callable
    given : mapping of names to values
    leading : int
        How many arguments the caller passes by position: 2 for a method (sample and rng), 1 for
        a generator.

    Raises
    ------
    ParameterError
        For an unknown name, a missing value, or a value that the annotation rules out.
    """
    parameters, takes_any = _parameters(function, leading)
    bound = dict(given)
    for name in given:
        if name not in parameters and not takes_any:
            raise ParameterError(name, f"unknown parameter. {suggestion(name, parameters)}")
    for name, parameter in parameters.items():
        if name not in given and not parameter.is_filled_in:
            continue
        value = given.get(name, parameter.default)
        if value is _REQUIRED:
            raise ParameterError(name, "is required")
        bound[name] = value if value is parameter.default else parameter.validate(value)
    return bound


def explain(problems: Iterable[Mapping[str, Any]], value: object) -> str:
    """What is wrong with `value`, in one phrase that covers every branch of a union."""
    wants = (problem["msg"].removeprefix("Input ") for problem in problems)
    phrase = " or ".join(dict.fromkeys(wants)).replace(" or should be ", " or ")
    return f"{phrase[0].lower()}{phrase[1:]}, not {value!r:.80}"


@dataclass(frozen=True)
class _Parameter:
    name: str
    default: Any
    annotation: Any
    adapter: TypeAdapter[Any] | None
    finite_only: bool
    is_filled_in: bool

    def validate(self, value: Any) -> Any:
        if self.adapter is None:
            return value
        if np.ndarray in (self.annotation, get_origin(self.annotation)):
            return np.asarray(value)
        if isinstance(value, np.generic):
            value = value.item()
        if self.finite_only and not _finite(value):
            raise ParameterError(self.name, f"should be finite, not {value!r:.80}")
        try:
            return self.adapter.validate_python(value, strict=True)
        except ValidationError as error:
            refusal = error
        try:
            # As JSON, strict validation lets a list be a tuple and a string a path or an enum.
            text = json.dumps(value, default=np.ndarray.tolist)
            return self.adapter.validate_json(text, strict=True)
        except ValidationError as error:
            refusal = error if isinstance(value, list) else refusal
        except (TypeError, NotImplementedError):
            pass
        raise ParameterError(self.name, explain(refusal.errors(), value) + self._hint(value))

    def _hint(self, value: Any) -> str:
        if isinstance(value, str):
            hint = suggestion(value, _literals(self.annotation))
            if hint.startswith("Did"):
                return f". {hint}"
        return ""


def _finite(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_finite, value))
    return not isinstance(value, float) or math.isfinite(value)


def _literals(annotation: Any) -> list[str]:
    if isinstance(annotation, str):
        return [annotation]
    return [text for part in getattr(annotation, "__args__", ()) for text in _literals(part)]


def _parameters(function: Callable[..., Any], leading: int) -> tuple[dict[str, _Parameter], bool]:
    reader = _read_signature if inspect.isfunction(function) else _read_signature.__wrapped__
    return reader(function, leading)


@lru_cache(maxsize=256)
def _read_signature(
    function: Callable[..., Any], leading: int
) -> tuple[dict[str, _Parameter], bool]:
    """The parameters that can be set by name, and whether there is a ``**kwargs``."""
    try:
        signature = inspect.signature(function, follow_wrapped=not isinstance(function, partial))
    except ValueError:  # compiled functions may have none
        return {}, True
    try:
        taken = signature.bind_partial(*[None] * leading).arguments
    except TypeError:
        raise InputError(f"it takes {signature}") from None
    # f(sample, trim=True) would quietly get the stream, or the estimate, as its `trim`.
    for name in taken.keys() - _STREAM_NAMES:
        if isinstance(signature.parameters[name].default, _SETTINGS):
            raise InputError(f"it takes {signature}")
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    built_in = is_built_in(namespace.get("__name__"))
    # A decorator may supply parameters itself, and the inner function's defaults would override it.
    is_decorated = hasattr(function, "__wrapped__") and not built_in
    parameters = {}
    for name, found in signature.parameters.items():
        if name not in taken and found.kind not in (found.VAR_POSITIONAL, found.VAR_KEYWORD):
            annotation, adapter = _adapter(found.annotation, namespace)
            finite_only = built_in and _finite(found.default)
            is_filled_in = not is_decorated or isinstance(found.default, Path)
            parameters[name] = _Parameter(
                name, found.default, annotation, adapter, finite_only, is_filled_in
            )
    return parameters, any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())


def _adapter(annotation: Any, namespace: dict[str, Any]) -> tuple[Any, TypeAdapter[Any] | None]:
    """The annotation, evaluated, and its validator; none where it cannot be understood."""
    if annotation is not inspect.Parameter.empty:
        holder = SimpleNamespace(__annotations__={"value": annotation})
        with suppress(NameError, AttributeError, SyntaxError, TypeError, PydanticUserError):
            annotation = get_type_hints(holder, namespace, include_extras=True)["value"]
            config = ConfigDict(arbitrary_types_allowed=True)
            return annotation, TypeAdapter(annotation, config=config)
    return annotation, None
