"""`mcsim report`: one HTML page about a study."""

from pathlib import Path
from typing import Annotated

import typer

from mcsim.cli.result_options import At, Baseline, Level, Results, selected


def report(
    results: Results,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .html.")],
    baseline: Baseline = None,
    at: At = None,
    level: Level = 0.95,
) -> None:
    """Write one self-contained HTML page about a study."""
    from mcsim.simulation.report.page import write_report

    write_report(selected(results, at), out, baseline=baseline, level=level)
    print(f"Wrote {out}")
