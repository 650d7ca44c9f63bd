"""The arguments with which `table`, `plot` and `report` choose what to show."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcsim.cli.assignments import assignments
from mcsim.errors import InputError
from mcsim.simulation.results.layout import factor_names, open_results

if TYPE_CHECKING:
    import xarray as xr

Results = Annotated[Path, typer.Argument(metavar="RESULTS", help="A .nc file that `run` wrote.")]
Baseline = Annotated[
    str | None, typer.Option(metavar="METHOD", help="Compare the other methods with this one.")
]
Methods = Annotated[
    list[str] | None, typer.Option(metavar="LABEL", help="Show only this method. May be repeated.")
]
At = Annotated[
    list[str] | None,
    typer.Option(metavar="FACTOR=VALUE", help="Show only this level. May be repeated."),
]


def selected(path: Path, at: list[str] | None) -> xr.Dataset:
    """The results in a file, at the levels that the `--at` options name."""
    from mcsim.simulation.analysis import cells

    if path.suffix == ".toml":
        raise InputError(f"{path} is a study; give the .nc file that `mcsim run` makes from it")
    results = open_results(path)
    factors = factor_names(results)
    chosen: dict[str, list[int]] = {}
    for name, level in assignments("--at", "FACTOR", at):
        cells.position(name, factors, "factor")
        if results[name].dtype.kind in "iuf":
            level = _spelled_as_stored(level)
        place = cells.position(level, cells.labels(results, name), f"level of {name}")
        chosen.setdefault(name, []).append(place)
    return results.isel({name: list(dict.fromkeys(places)) for name, places in chosen.items()})


def _spelled_as_stored(number: str) -> str:
    from mcsim.simulation.analysis.cells import label

    try:
        return label(float(number))
    except ValueError:
        return number
