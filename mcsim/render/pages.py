"""Self-contained HTML pages, from the templates that extend base.html."""

from base64 import b64encode
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from mcsim.errors import InputError
from mcsim.render import style
from mcsim.render.formats import render
from mcsim.render.grid import Grid

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


def page(template: Path, **values: Any) -> str:
    """Fill a template, which needs a `title`. All text is escaped.

    Templates have two filters: `grids | tables`, for a grid or a list of grids and paragraphs,
    and `figure | image(description)`, to which "png" may be added for a figure of many points.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"tables": _tables, "image": _image}
    return environment.get_template(template.name).render(values)


def check_name(path: str | PathLike[str]) -> None:
    """Refuse to write a page over a file of another kind, such as the data that it describes."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")


def _tables(parts: Grid | list[Grid | str]) -> Markup:
    return Markup(render([parts] if isinstance(parts, Grid) else parts, "html"))


def _image(figure: style.Figure, description: str, format: str = "svg") -> Markup:
    return Markup('<img alt="{}" width="{}" src="data:{};base64,{}">').format(
        description,
        round(figure.get_figwidth() * 115),
        _MEDIA_TYPES[format],
        b64encode(style.encoded(figure, format)).decode(),
    )
