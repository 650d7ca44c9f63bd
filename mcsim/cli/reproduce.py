"""`mcsim reproduce`: the papers' tables beside ours."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from mcsim.cli.running import ProgressBar, stoppable
from mcsim.errors import InputError, suggestion
from mcsim.papers import PAPERS


def reproduce(
    paper: Annotated[
        str | None, typer.Argument(metavar=f"[{'|'.join(PAPERS)}]", help="By default, all.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to save the tables and figures.")
    ] = Path("results"),
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Worker processes.", show_default="one per core")
    ] = None,
) -> None:
    """Recompute a paper's tables, beside the published ones.

    The exit status is 1 if a figure that should agree does not.
    """
    if paper is not None and paper not in PAPERS:
        raise InputError(f"unknown paper {paper!r}. {suggestion(paper, PAPERS)}")
    disagreements: list[str] = []
    for name in [paper] if paper else PAPERS:
        print(f"Reproducing {name} ...", file=sys.stderr)
        with stoppable(), ProgressBar() as bar:
            reproduction = import_module(PAPERS[name]).reproduce(jobs, bar)
        print(reproduction.text(), end="\n\n", flush=True)
        for path in reproduction.save(out, f"reproduce-{name}"):
            print(f"Wrote {path}", file=sys.stderr)
        disagreements += [f"{name}: {line}" for line in reproduction.disagreements]
    for line in disagreements:
        print(f"disagrees: {line}", file=sys.stderr)
    if disagreements:
        raise typer.Exit(1)
