"""`mcsim list`: what is built in."""

import inspect
import textwrap
import tomllib
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

from mcsim import catalogue


def list_built_ins() -> None:
    """Show the built-in generators, methods, metrics and studies."""
    for heading, names, leading in (
        ("Generators", catalogue.GENERATORS, 1),
        ("Methods", catalogue.METHODS, 2),
        ("Metrics", catalogue.METRICS, 2),
    ):
        print(heading)
        for name, reference in names.items():
            function = resolve_name(reference)
            summary = (inspect.getdoc(function) or "").partition("\n\n")[0]
            _print_wrapped(f"{name}: {' '.join(summary.split())}", 2)
            parameters = inspect.signature(function, eval_str=True).parameters
            for parameter in list(parameters.values())[leading:]:
                _print_wrapped(_describe(parameter), 6)
        print()
    print("Studies, for `mcsim new NAME`")
    for path in sorted(catalogue.scenario_folder().glob("*.toml")):
        title = tomllib.loads(path.read_text(encoding="utf-8")).get("title", "")
        _print_wrapped(f"{path.stem}: {title}", 2)


def _describe(parameter: inspect.Parameter) -> str:
    from mcsim.simulation.study.text import toml_value

    if parameter.default is parameter.empty:
        text = f"{parameter.name} (required)"
    elif parameter.default is None:
        text = f"{parameter.name} (optional)"
    else:
        text = f"{parameter.name} = {toml_value(parameter.default)}"
    others = [toml_value(c) for c in _choices(parameter.annotation) if c != parameter.default]
    return f"{text}; or {', '.join(others)}" if others else text


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _print_wrapped(text: str, indent: int) -> None:
    print(
        textwrap.fill(text, 80, initial_indent=" " * indent, subsequent_indent=" " * (indent + 2))
    )
