"""The command line. Each command has a file, and imports its libraries only when it runs."""

import io
import sys
from typing import Annotated

import typer

from mcsim import __version__
from mcsim.cli import (
    export,
    fit,
    importing,
    listing,
    merge,
    new,
    plot,
    predict,
    replay,
    report,
    reproduce,
    run,
    table,
)
from mcsim.errors import InputError, RunError

app = typer.Typer(
    help="Monte Carlo studies of statistical methods, and robust regression for your own data.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(merge.merge)
app.command()(table.table)
app.command()(plot.plot)
app.command()(report.report)
app.command("import")(importing.import_table)
app.command()(export.export)
app.command()(reproduce.reproduce)
app.command()(replay.replay)
app.command()(fit.fit)
app.command()(predict.predict)
app.command()(new.new)
app.command("list")(listing.list_built_ins)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mcsim {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run a command. Exit status: 0 done, 2 bad input, 1 anything else."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not fail on a narrow encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="mcsim")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
