"""`mcsim replay`: one fit again, in this process, with its traceback."""

import faulthandler
from typing import Annotated

import typer

from mcsim.cli.run import StudyFile
from mcsim.errors import InputError


def replay(
    study: StudyFile,
    method: Annotated[str, typer.Option(metavar="LABEL", help="The method's label.")],
    replicate: Annotated[int, typer.Option(metavar="N", help="The replicate's number, from 0.")],
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="FACTOR=LEVEL", help="The condition; once for each factor."),
    ] = None,
) -> None:
    """Compute one fit again, in this process, and show its metrics or its traceback."""
    from mcsim.engine import replay as engine

    levels = {}
    for setting in at or []:
        factor, equals, level = setting.partition("=")
        if not equals:
            raise InputError(f"--at takes FACTOR=LEVEL, not {setting!r}")
        levels[factor.strip()] = level.strip()
    faulthandler.enable(file=2)  # a crash in compiled code shows its Python frames too
    for name, value in engine.replay(study, method, replicate, levels).metrics.items():
        print(f"{name} = {value!r}")
