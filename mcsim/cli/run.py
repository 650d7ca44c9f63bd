"""`mcsim run`: compute what is missing of a study, save it, and print the summary."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcsim.cli.collector import collecting_seldom
from mcsim.cli.running import ProgressBar, stoppable

if TYPE_CHECKING:
    import xarray as xr

    from mcsim.simulation.analysis.failures import Trouble

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's TOML file.")]
_TROUBLES_SHOWN = 12


@collecting_seldom()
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
        int | None,
        typer.Option(
            metavar="N", help="Worker processes; -2 spares a core. [default: one per core]"
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    recompute: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Discard this method's stored fits, and repeat them."),
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="K/N", help="Compute part K of N, for `mcsim merge`.")
    ] = None,
) -> None:
    """Run a study, save its results, and print a summary.

    Fits that are stored already are not computed again.
    """
    with stoppable():
        from mcsim.simulation.engine import runner

        out = out or runner.default_out(study, shard)
        with ProgressBar() as bar:
            results = runner.run(
                study,
                out=out,
                replicates=replicates,
                jobs=jobs,
                scheduler=scheduler,
                recompute=recompute or (),
                shard=shard,
                progress=bar,
            )
        from mcsim.simulation.analysis.failures import tally
        from mcsim.simulation.report.tables import table

        if shard is None:
            print(table(results, format="text"))
        _print_troubles(tally(results), study)
        print(f"\nResults: {out}")
    if shortfall := _shortfall(results, is_whole=shard is None):
        print(f"error: {shortfall}", file=sys.stderr)
        raise typer.Exit(1)


def _shortfall(results: "xr.Dataset", is_whole: bool) -> str | None:
    """Why the run has not done its job, if it has not."""
    from mcsim.simulation.results.layout import Status, estimand_names, metric_names

    status = results["status"].values
    waiting = status == Status.NOT_RUN
    if waiting.any() and results["message"].values[waiting].any():
        return "the machine failed in some fits; run again to retry them"
    metrics = len(metric_names(results))
    scored: Any = metrics > 0
    if results.sizes.get("failed_metric") == metrics:
        scored = (results["metric_message"].values == 0).any(axis=-1)
    if estimand_names(results):
        scored = scored | results["estimate"].notnull().values.any(axis=-1)
    scored = scored & (status == Status.SUCCESS)
    useful = scored.any(axis=-1).reshape(-1, results.sizes["estimator"]).any(axis=0)
    hopeless = results["estimator"].values[~useful].tolist()
    # A shard may hold too few of a method's fits to judge it.
    return f"every fit failed for {', '.join(hopeless)}" if hopeless and is_whole else None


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
