"""Choose the suites to run, and print their Markdown tables."""

import argparse
import platform
import warnings
from collections.abc import Iterable
from pathlib import Path

from scripts.benchmarks import commands, features, fits, limits, releases


def print_table(rows: Iterable[dict[str, str]]) -> None:
    """Print each row as soon as it is measured."""
    for number, row in enumerate(rows):
        if number == 0:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(row.values())} |", flush=True)


def main() -> None:
    suites = {
        "targets": lambda: fits.targets(options.methods),
        "study": lambda: releases.study(options.release),
        "first": lambda: releases.first_use(options.release),
        "large": lambda: fits.large(options.methods),
        "wide": lambda: fits.wide(options.methods),
        "commands": commands.measure,
        "features": features.measure,
        "kernels": limits.measure,
    }
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; default: targets")
    parser.add_argument("--methods", nargs="+", choices=fits.METHODS, default=fits.METHODS)
    parser.add_argument("--release", type=Path, help="another checkout, for study and first")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"unknown suite: {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    print(f"{platform.platform()}, Python {platform.python_version()}")
    for name in options.suites or ["targets"]:
        print(f"\n## {name}\n")
        print_table(suites[name]())


main()
