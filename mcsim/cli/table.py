"""`mcsim table`: a study's means, contrasts or performance measures, on standard output."""

import shutil
import sys
from typing import Annotated

import typer

from mcsim.cli.result_options import At, Baseline, Level, Methods, Results, WorstOver, selected
from mcsim.errors import InputError

_MEASURES = (
    "bias, relative_bias, empirical_se, mse, rmse, relative_precision, model_se, model_se_error, "
    "coverage, bias_eliminated_coverage, rejection, or all"
)
_DIMENSIONS = "A factor, method, metric, measure or estimand"


def _repeated(metavar: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=f"{help} May be repeated.")


def table(
    results: Results,
    format: Annotated[str, typer.Option(metavar="text|markdown|latex|csv")] = "text",
    metric: Annotated[list[str] | None, _repeated("NAME", "Show this metric, or seconds.")] = None,
    measure: Annotated[
        list[str] | None, _repeated("NAME", f"Show this measure: {_MEASURES}.")
    ] = None,
    estimand: Annotated[list[str] | None, _repeated("NAME", "Show only this estimand.")] = None,
    method: Methods = None,
    at: At = None,
    baseline: Baseline = None,
    level: Level = 0.95,
    worst_over: WorstOver = None,
    crossing: Annotated[
        str | None,
        typer.Option(metavar="FACTOR", help="Give the level at which the figure reaches --target."),
    ] = None,
    target: Annotated[
        float | None,
        typer.Option(metavar="VALUE", help="For --crossing; without it, what figures should be."),
    ] = None,
    brackets: Annotated[
        str | None,
        typer.Option(
            metavar="sd|mcse|interval|none",
            help="What follows each figure.",
            show_default="sd for a mean, mcse for a proportion or measure",
        ),
    ] = None,
    digits: Annotated[
        list[str] | None, _repeated("[NAME=]N", "Fixed decimals, of all figures or of one.")
    ] = None,
    percent: Annotated[bool, typer.Option("--percent", help="Proportions as percentages.")] = False,
    marks: Annotated[bool, typer.Option(help="Mark the best, and those off target.")] = True,
    across: Annotated[
        list[str] | None, _repeated("NAME", f"{_DIMENSIONS} to head the columns.")
    ] = None,
    split: Annotated[
        list[str] | None, _repeated("NAME", f"{_DIMENSIONS} whose every level gets a table.")
    ] = None,
    width: Annotated[
        int | None,
        typer.Option(metavar="N", help="Fold or continue tables wider than this; 0 is never."),
    ] = None,
    caption: Annotated[str | None, typer.Option(metavar="TEXT", help="The title.")] = None,
    label: Annotated[str | None, typer.Option(metavar="KEY", help="LaTeX's \\label.")] = None,
) -> None:
    """Print a study's means, contrasts or performance measures."""
    from mcsim.render.formats import TEXT_WIDTH
    from mcsim.simulation.analysis.cells import chosen_methods
    from mcsim.simulation.report import tables

    shown = selected(results, at)
    if method:
        shown = shown.isel(estimator=chosen_methods(shown, method, baseline))
    if width is None and format == "text" and sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns - 1, TEXT_WIDTH)
    text = tables.table(
        shown,
        format,
        baseline=baseline,
        metrics=metric,
        measures=measure,
        estimands=estimand,
        level=level,
        worst_over=worst_over,
        crossing=crossing,
        target=target,
        brackets=brackets,
        digits=dict(map(_decimals, digits)) if digits else None,
        percent=percent,
        marks=marks,
        across=across,
        split=split,
        width=width,
        caption=caption,
        label=label,
    )
    print(text)


def _decimals(setting: str) -> tuple[str, int]:
    name, _, count = setting.rpartition("=")
    if not count.strip().isdecimal():
        raise InputError(f"--digits takes N or NAME=N, such as 3 or coverage=1, not {setting!r}")
    return name.strip() or "*", int(count)
