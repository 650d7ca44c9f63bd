"""The arguments with which `table`, `plot`, `report` and `export` choose what to show."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcsim.cli.assignments import assignments
from mcsim.errors import InputError
from mcsim.simulation.results.files import has_unfinished_run, open_results
from mcsim.simulation.results.levels import stored_level

if TYPE_CHECKING:
    import xarray as xr

    from mcsim.simulation.analysis.conditions import Factor

Results = Annotated[
    Path, typer.Argument(metavar="RESULTS", help="A .nc file from `run` or `import`.")
]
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
Level = Annotated[
    float, typer.Option(metavar="P", help="The nominal level of the methods' intervals and tests.")
]
WorstOver = Annotated[
    str | None, typer.Option(metavar="FACTOR", help="Give the figure at this factor's worst level.")
]


def selected(path: Path, at: list[str] | None) -> xr.Dataset:
    """The results in a file, at the levels that the `--at` options name."""
    import numpy as np

    from mcsim.simulation.analysis.cells import arranged, position
    from mcsim.simulation.analysis.conditions import Conditions

    if path.suffix == ".toml":
        raise InputError(f"{path} is a study; give the .nc file that `mcsim run` makes from it")
    if has_unfinished_run(path):
        print(
            f"warning: a newer, unfinished run lies beside {path}, and none of it is shown. "
            "Let it end, or repeat `mcsim run` if it was stopped.",
            file=sys.stderr,
        )
    results = arranged(open_results(path))
    conditions = Conditions.of(results)
    wanted: dict[str, list[str]] = {}
    for name, level in assignments("--at", "FACTOR", at):
        position(name, list(conditions.factors), "factor")
        wanted.setdefault(name, []).append(level)

    for dimension, table in conditions.axes.items():
        places = np.arange(len(table))
        for name, factor in Conditions({dimension: table}).factors.items():
            if name in wanted:
                codes = dict.fromkeys(_code(level, factor, name) for level in wanted[name])
                places = np.concatenate([places[factor.codes[places] == code] for code in codes])
        if not places.size:
            raise InputError(f"no condition of the study has {' and '.join(at or [])}")
        if wanted.keys() & set(table):
            results = results.isel({dimension: places if dimension in table else np.sort(places)})
    return results


def _code(level: str, factor: Factor, name: str) -> int:
    """The position of a level as typed. A number need match only within rounding."""
    from mcsim.simulation.analysis.cells import position

    if not isinstance(factor.levels[0], str):
        with suppress(ValueError):
            return factor.levels.index(stored_level(float(level), factor.levels))
    return position(level, factor.labels, f"level of {name}")
