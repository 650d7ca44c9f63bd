"""`mcsim run`: compute what is missing of a study, save it, and print the summary."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcsim.cli.running import ProgressBar, stoppable

if TYPE_CHECKING:
    from mcsim.simulation.analysis.failures import Trouble

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's TOML file.")]
_TROUBLES_SHOWN = 12


def run(
    study: StudyFile,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The result file. [default: results/<study>.nc]"),
    ] = None,
    replicates: Annotated[
        int | None,
        typer.Option(metavar="N", help="Run exactly this many, whatever the study says."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Worker processes. [default: one per core]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Compute what is missing of a study, save it, and print the summary."""
    with stoppable():
        from mcsim.simulation.engine import runner

        out = out or runner.default_out(study)
        with ProgressBar() as bar:
            results = runner.run(
                study, out=out, replicates=replicates, jobs=jobs, scheduler=scheduler, progress=bar
            )
        from mcsim.simulation.analysis.failures import tally
        from mcsim.simulation.report.tables import table

        troubles = tally(results)
        results = results.drop_vars(["seconds", "message"])  # makes room to summarise a large one
        print(table(results, format="text"))
        _print_troubles(troubles, study)
        print(f"\nResults: {out}")
    succeeded = (results["status"].values == 0).any(axis=-1).reshape(-1, results.sizes["estimator"])
    if hopeless := results["estimator"].values[~succeeded.any(axis=0)].tolist():
        print(f"error: every fit failed for {', '.join(hopeless)}", file=sys.stderr)
        raise typer.Exit(1)


def _print_troubles(troubles: "list[Trouble]", study: Path) -> None:
    if troubles:
        print("\nFailures and warnings")
    # Messages that quote values can all differ, and must not crowd out another method's.
    firsts = {(trouble.method, trouble.status): trouble for trouble in reversed(troubles)}
    leading = {id(trouble) for trouble in firsts.values()}
    others = [id(trouble) for trouble in troubles if id(trouble) not in leading]
    shown = leading.union(others[: max(0, _TROUBLES_SHOWN - len(leading))])
    for trouble in troubles:
        if id(trouble) in shown:
            print(f"  {trouble.method}: {trouble.count:,} x {trouble.kind}: {trouble.message}")
        if id(trouble) in leading:
            words = [str(study), "--method", trouble.method, "--replicate", str(trouble.replicate)]
            for factor, level in trouble.condition.items():
                words += ["--at", f"{factor}={level}"]
            print(f"    mcsim replay {shlex.join(words)}")
    if hidden := sum(trouble.count for trouble in troubles if id(trouble) not in shown):
        print(f"  and {hidden:,} fits with other messages, which the result file holds")
