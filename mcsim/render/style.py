"""The look that all figures share, and saving them.

Draw inside `with styled():` (or under `@styled()`), on a `Figure` from here, and pass users' text
through `literal`. Nothing touches pyplot or the caller's matplotlib settings.
"""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.legend import Legend

from mcsim.errors import InputError
from mcsim.render import escape, files

# Okabe and Ito's colour-blind safe palette without its faint yellow, then five of Paul Tol's.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000"),
    *("#999933", "#882255", "#332288", "#888888", "#44AA99"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "h")
DASHES = ("-", "--", "-.", ":", (0, (6, 1.5)))
INK = "#333333"
ALERT = "#B2182B"

# Without dates, the same figure gives the same file. The name tells our files from the user's.
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": "mcsim"},
    "svg": {"Creator": "mcsim", "Date": None},
    "pdf": {"Creator": "mcsim", "CreationDate": None},
}
_SETTINGS: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "figure.titlesize": 10,
    "figure.labelsize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#E3E3E3",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "text.usetex": False,
    "text.parse_math": True,
    "savefig.dpi": 200,
    # Journals refuse matplotlib's default Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "mcsim",
}


@contextmanager
def styled() -> Iterator[None]:
    """A context, or decorator, in which matplotlib has mcsim's settings."""
    with matplotlib.rc_context(_SETTINGS):
        yield


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that keeps its style when saved, and shows itself in a notebook."""

    def __init__(self, figsize: tuple[float, float], **options: Any) -> None:
        super().__init__(figsize, **{"layout": "constrained", **options})

    @styled()
    def savefig(self, *args: Any, **options: Any) -> None:
        super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        return encoded(self, "png", dpi=110)


def literal(text: str) -> str:
    """`text` as matplotlib must be given it so as not to read it as mathematics."""
    return escape.plain(text).replace("$", r"\$")


def colour(index: int) -> str:
    """The colour of the method at this position in a study."""
    return COLOURS[index % len(COLOURS)]


def line_style(index: int, **changes: Any) -> dict[str, Any]:
    """A method's colour, with the marker and dashes that tell it apart in black and white."""
    marker, dashes = MARKERS[index % len(MARKERS)], DASHES[index % len(DASHES)]
    return {"color": colour(index), "marker": marker, "linestyle": dashes, **changes}


def legend(figure: Figure, entries: Mapping[str, Artist], **options: Any) -> Legend:
    """A legend whose labels stay text; matplotlib's own may drop one that starts with `_`."""
    box = figure.legend(list(entries.values()), ["label"] * len(entries), **options)
    for text, label in zip(box.get_texts(), entries, strict=True):
        text.set_text(literal(label))
    return box


def format_of(path: str | PathLike[str]) -> str:
    """The figure format that a file's name asks for."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in _METADATA:
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    return format


def encoded(figure: Figure, format: str, **options: Any) -> bytes:
    """The figure as the content of a "png", "svg" or "pdf" file."""
    content = io.BytesIO()
    figure.savefig(content, format=format, metadata=_METADATA[format], **options)
    return content.getvalue()


def save(figure: Figure, path: str | PathLike[str]) -> None:
    """Write a figure in the format that its name ends in."""
    files.write(path, encoded(figure, format_of(path)))
