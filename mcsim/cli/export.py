"""`mcsim export`: every replicate of a study as long CSV."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcsim.cli.result_options import At, Results, selected
from mcsim.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def export(
    results: Results,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Ends in .csv.", show_default="standard output"),
    ] = None,
    at: At = None,
) -> None:
    """Write every replicate as CSV, for R, Stata or a spreadsheet."""
    from mcsim.render import files

    if out is not None and out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the name must end in .csv")
    pieces = _csv(selected(results, at))
    if out is None:
        sys.stdout.writelines(pieces)
    else:
        files.write(out, pieces)
        print(f"Wrote {out}")


def _csv(results: "xr.Dataset") -> Iterator[str]:
    from mcsim.render.formats import frame_as_csv
    from mcsim.simulation.results.frames import to_frames

    for index, frame in enumerate(to_frames(results)):
        yield frame_as_csv(frame, header=index == 0)
