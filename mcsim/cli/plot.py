"""`mcsim plot`: one figure of a study."""

from pathlib import Path
from typing import Annotated

import typer

from mcsim.cli.result_options import At, Baseline, Level, Methods, Results, WorstOver, selected


def plot(
    results: Results,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .png, .svg or .pdf.")],
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A metric, or seconds.", show_default="the first"),
    ] = None,
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="A performance measure, as for `table`.")
    ] = None,
    estimand: Annotated[
        str | None, typer.Option(metavar="NAME", help="An estimand.", show_default="the first")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="Distributions by condition (box, violin, ecdf); means or measures against a "
            "numeric factor (line), over the whole grid (nested, heat) or by condition (lollipop); "
            "or every confidence interval (zip).",
            show_default="box; lollipop for a measure or proportion; nested for a large grid",
        ),
    ] = None,
    x: Annotated[
        str | None,
        typer.Option("--x", metavar="FACTOR", help="The factor across a line or heat plot."),
    ] = None,
    baseline: Baseline = None,
    scale: Annotated[
        str,
        typer.Option(metavar="auto|linear|log", help="auto is log where values span decades."),
    ] = "auto",
    method: Methods = None,
    at: At = None,
    level: Level = 0.95,
    worst_over: WorstOver = None,
    target: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Draw this as the target.")
    ] = None,
) -> None:
    """Draw a figure of a study."""
    from mcsim.render import style
    from mcsim.simulation.report import plots

    style.format_of(out)
    shown = selected(results, at)
    figure = plots.plot(
        shown,
        metric,
        kind,
        measure=measure,
        estimand=estimand,
        x=x,
        baseline=baseline,
        methods=method,
        scale=scale,
        level=level,
        worst_over=worst_over,
        target=target,
    )
    style.save(figure, out)
    print(f"Wrote {out}")
