"""`mcsim merge`: join shards, or colleagues' results, into one result file."""

from pathlib import Path
from typing import Annotated

import typer


def merge(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The result files.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the whole.")],
) -> None:
    """Join the result files of shards, or of colleagues, into one."""
    from mcsim.simulation.engine import merge as engine
    from mcsim.simulation.results.layout import Status

    status = engine.merge(files, out=out)["status"].values
    held, wanted = (status >= Status.SUCCESS).sum(), (status != Status.EXCLUDED).sum()
    print(f"Merged {held:,} of {wanted:,} fits.\nResults: {out}")
