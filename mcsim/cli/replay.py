"""`mcsim replay`: one fit again, in this process, with its traceback."""

import faulthandler
from typing import Annotated

import typer

from mcsim.cli.assignments import assignments
from mcsim.cli.run import StudyFile


def replay(
    study: StudyFile,
    method: Annotated[str, typer.Option(metavar="LABEL", help="The method's label.")],
    replicate: Annotated[int, typer.Option(metavar="N", help="The replicate's number, from 0.")],
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="FACTOR=VALUE", help="The condition; once for each factor."),
    ] = None,
) -> None:
    """Repeat one fit, and show its numbers or its traceback."""
    from mcsim.contracts import Estimates
    from mcsim.simulation.engine import replay as engine

    levels = dict(assignments("--at", "FACTOR", at))
    faulthandler.enable(file=2)  # a crash in compiled code shows its Python frames too
    fit = engine.replay(study, method, replicate, levels)
    if isinstance(fit.estimate, Estimates) or not fit.metrics:
        print(fit.estimate)
    for name, value in fit.metrics.items():
        print(f"{name} = {value!r}")
