"""`mcsim report`: one HTML page about a study."""

from pathlib import Path
from typing import Annotated

import typer

from mcsim.cli.result_options import At, Baseline, Results, selected


def report(
    results: Results,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .html.")],
    baseline: Baseline = None,
    at: At = None,
) -> None:
    """Write one self-contained HTML page about a study."""
    from mcsim.simulation.report.page import write_report

    write_report(selected(results, at), out, baseline=baseline)
    print(f"Wrote {out}")
