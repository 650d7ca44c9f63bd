"""`mcsim table`: a study's summary or paired contrasts, on standard output."""

from typing import Annotated

import typer

from mcsim.cli.result_options import At, Baseline, Methods, Results, selected


def table(
    results: Results,
    format: Annotated[str, typer.Option(metavar="text|markdown|latex|csv")] = "text",
    baseline: Baseline = None,
    brackets: Annotated[
        str,
        typer.Option(
            metavar="sd|mcse",
            help="After each mean: the standard deviation, or the Monte Carlo standard error.",
        ),
    ] = "sd",
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show only this metric, or seconds. May be repeated."),
    ] = None,
    method: Methods = None,
    at: At = None,
) -> None:
    """Print the means of a study, or paired contrasts with a baseline."""
    from mcsim.simulation.analysis.cells import chosen_methods
    from mcsim.simulation.report import tables

    shown = selected(results, at)
    if method:
        shown = shown.isel(estimator=chosen_methods(shown, method, baseline))
    print(tables.table(shown, format, baseline=baseline, metrics=metric, brackets=brackets))
