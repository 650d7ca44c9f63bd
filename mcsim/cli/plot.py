"""`mcsim plot`: one figure of a study."""

from pathlib import Path
from typing import Annotated

import typer

from mcsim.cli.result_options import At, Baseline, Methods, Results, selected


def plot(
    results: Results,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .png, .svg or .pdf.")],
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A metric, or seconds.", show_default="the first"),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            metavar="box|violin|ecdf|line|nested",
            help="Distributions by condition (box, violin, ecdf), means against a numeric factor "
            "(line), or means over the whole grid (nested).",
            show_default="box; nested for a large grid or a baseline",
        ),
    ] = None,
    x: Annotated[
        str | None, typer.Option("--x", metavar="FACTOR", help="The factor of a line plot.")
    ] = None,
    baseline: Baseline = None,
    scale: Annotated[
        str,
        typer.Option(metavar="auto|linear|log", help="auto is log where values span decades."),
    ] = "auto",
    method: Methods = None,
    at: At = None,
) -> None:
    """Draw a figure of a study."""
    from mcsim.render import style
    from mcsim.simulation.report import plots

    style.format_of(out)
    shown = selected(results, at)
    figure = plots.plot(shown, metric, kind, x=x, baseline=baseline, methods=method, scale=scale)
    style.save(figure, out)
    print(f"Wrote {out}")
