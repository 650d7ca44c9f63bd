"""The tables of a study: means, paired contrasts with a baseline, and performance measures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

import xarray as xr

from mcsim.errors import InputError, ParameterError
from mcsim.render.formats import render
from mcsim.render.grid import Grid
from mcsim.simulation.analysis.cells import Cells, Names, chosen, position
from mcsim.simulation.analysis.conditions import Conditions, distinct
from mcsim.simulation.analysis.contrasts import contrast, rivals
from mcsim.simulation.analysis.performance import Measures
from mcsim.simulation.analysis.quantity import Quantity
from mcsim.simulation.analysis.request import Request
from mcsim.simulation.report import entries, notes
from mcsim.simulation.report.entries import Look
from mcsim.simulation.report.pivot import Key, Sheet, pivot
from mcsim.simulation.report.records import long_csv
from mcsim.simulation.report.shortfall import shortfall
from mcsim.simulation.statistics.measured import is_proportion

FORMATS = ("text", "markdown", "latex", "csv")
_CONTRAST_COLUMNS = ["difference", "95% interval", "ratio", "p", "pairs"]


def table(
    results: xr.Dataset,
    format: str = "text",
    *,
    baseline: str | None = None,
    metrics: Names = None,
    measures: Measures = None,
    estimands: Names = None,
    level: float = 0.95,
    worst_over: str | None = None,
    crossing: str | None = None,
    target: float | None = None,
    brackets: str | None = None,
    digits: int | Mapping[str, int] | None = None,
    percent: bool = False,
    marks: bool = True,
    across: Names = None,
    split: Names = None,
    width: int | None = None,
    caption: str | None = None,
    label: str | None = None,
) -> str:
    """Tabulate metrics and performance measures by condition and method.

    Parameters
    ----------
    results : what `mcsim.run` or `mcsim.open_results` returns, or a selection from it
    format : "text", "markdown", "latex" (booktabs) or "csv" (long, and unrounded)
    baseline : a method's label, to give paired contrasts with it in place of the metrics' means,
        and for the measure `relative_precision`
    metrics : names, among which "seconds" may be
    measures, estimands, level : as for `mcsim.performance`. With neither metrics nor measures, the
        tables hold all metrics and the standard measures; CSV holds only the first of those
    worst_over : a factor, to give the figure at its worst level
    crossing : a numeric factor, to give the level at which the figure reaches `target`
    target : without `crossing`, what the figures are marked against
    brackets : what follows each figure: "sd", "mcse", "interval" or "none"
    digits : fixed decimals; or those of each metric and measure by name, with "*" for the rest
    percent : whether to give proportions and the relative bias as percentages
    marks : whether to mark the best methods, and the figures that miss their target
    across, split : factors, "method", "metric", "measure" or "estimand": those that head the
        columns, outermost first, and those whose every level gets a table of its own
    width : the characters beyond which a text or LaTeX table is folded or continued; 0 for never
    caption : the title
    label : the name by which LaTeX refers to the table
    """
    position(format, FORMATS, "format")
    if label is not None and not re.fullmatch(r"[A-Za-z0-9:._-]+", label):
        raise ParameterError("label", f"may hold only letters, digits and : . _ -, not {label!r}")
    if width is not None and width < 0:
        raise ParameterError("width", f"must be 0 or more, not {width}")
    cells = Cells(results)
    request = Request(metrics, measures, estimands, baseline, level, worst_over, crossing, target)
    mark = "* marks" if format == "text" else "Bold marks"
    look = Look(brackets, digits, percent, marks, _listed(across), _listed(split), mark)
    if format == "csv":
        return long_csv(cells, request)
    found = grids(cells, request, look)
    for index, grid in enumerate(found):
        if caption is not None:
            grid = replace(grid, title=f"{caption}: {grid.title}" if len(found) > 1 else caption)
        if label is not None:
            grid = replace(grid, label=f"{label}-{index + 1}" if index else label)
        found[index] = grid
    return render(found, format, width)


def grids(cells: Cells, request: Request, look: Look) -> list[Grid]:
    """The grids of all that `request` asks for."""
    found: list[Grid] = []
    shown = request.metric_names(cells)
    if shown and request.baseline is not None and not request.reduces:
        found += _contrast_grids(cells, shown, request.baseline, look)
    elif shown:
        found += quantity_grids(cells, request.means(cells), request, look)
    if measures := request.performance(cells):
        found += quantity_grids(cells, measures, request, look)
    if isinstance(look.digits, Mapping):
        known = [*shown, *(each.name for each in measures), entries.EVERY_OTHER]
        chosen(list(look.digits), known, "metric or measure for digits")
    return found


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def quantity_grids(
    cells: Cells, quantities: Sequence[Quantity], request: Request, look: Look
) -> list[Grid]:
    """By default, a grid of conditions by methods for each metric, and one for each estimand."""
    first = quantities[0]
    kind = "metric" if first.estimand is None else "measure"
    names = {each.name: each.name + " (%)" * look.in_percent(each) for each in quantities}
    estimands = list(dict.fromkeys(each.estimand or "" for each in quantities))
    outer = {"estimand": estimands, kind: list(names.values())}
    if kind == "metric":
        del outer["estimand"]
    sheet, places = _sheet(outer, first.conditions, first.methods)

    keys = [
        (estimands.index(each.estimand or ""), list(names).index(each.name))[-len(outer) :]
        for each in quantities
    ]
    several = kind == "measure" and len(names) > 1
    default = [kind] if several or not sheet.factors else ["method"]
    across, split = _arrangement(sheet, look, default)
    # Measures side by side share their fits, whose shortfall gets the first column (-1).
    shared = entries.shared_counts(quantities) if several and across == [kind] else {}
    sheet.labels[kind].append("replicates")
    for key, each in zip(keys, quantities, strict=True):
        own = {reason: count * (reason not in shared) for reason, count in each.counts.items()}
        columns = {key: entries.entries(replace(each, counts=own), look)}
        if shared:
            columns[*key[:-1], -1] = map(shortfall, entries.records(shared))
        for column, texts in columns.items():
            kept = zip(places, texts, each.excluded.flat, strict=True)
            sheet.texts |= {column + place: text for place, text, excluded in kept if not excluded}

    apart = [name for name in outer if name != "measure" or len(names) == 1]
    split = [name for name in apart if name not in (*across, *split)] + split
    found, remarks = [], int(bool(shared))
    for fixed, grid in pivot(sheet, across, split):
        shown = [
            each
            for key, each in zip(keys, quantities, strict=True)
            if all(fixed.get(name, at) == at for name, at in zip(outer, key, strict=True))
        ]
        subject = sheet.heading(kind, fixed[kind]) if kind in fixed else None
        title = _title(cells, subject, shown, request) + _where(sheet, fixed, outer)
        if subject and not request.reduces:
            title += _aim(shown[0], look)
        # Grids that read alike get the same note, which is then printed once.
        brackets = set(map(look.brackets_of, shown))
        alike = [each for each in quantities if look.brackets_of(each) in brackets]
        note = notes.quantities_note(cells, alike, request, look)
        found.append(replace(grid, title=title.removeprefix(", "), note=note, remarks=remarks))
    return found


def _contrast_grids(cells: Cells, metrics: list[str], baseline: str, look: Look) -> Iterator[Grid]:
    """One grid per metric, with a row for each condition and method."""
    baseline, others = rivals(cells, baseline)
    for metric in metrics:
        found = contrast(cells, metric, baseline)
        in_percent = look.percent and is_proportion(cells.values(metric))
        if in_percent:
            found |= {name: 100 * found[name] for name in ("difference", "mcse", "low", "high")}
        sheet, places = _sheet({}, cells.conditions, [cells.methods[index] for index in others])
        across, split = _arrangement(sheet, look, [])
        sheet.labels[""] = _CONTRAST_COLUMNS
        for place, cell in zip(places, entries.records(found), strict=True):
            if not cell["excluded"]:
                texts = entries.contrast_entries(cell, look, look.decimals(metric))
                sheet.texts |= {(*place, column): text for column, text in enumerate(texts)}
        better = cells.results[metric].attrs.get("better")
        title = f"{metric}{f' ({better} is better)' * bool(better)} against {baseline}"
        title += ", in percentage points" * in_percent
        note = notes.contrasts_note(cells, baseline, found, look)
        for fixed, grid in pivot(sheet, [*across, ""], split):
            yield replace(grid, title=title + _where(sheet, fixed, {}), note=note)


def _sheet(
    outer: dict[str, list[str]], conditions: Conditions, methods: list[str]
) -> tuple[Sheet, list[Key]]:
    """An empty sheet, and the rest of the key of each condition and method."""
    factors = {distinct(name, outer): factor for name, factor in conditions.factors.items()}
    labels = {name: factor.labels for name, factor in factors.items()}
    codes = list(zip(*(factor.codes.tolist() for factor in factors.values()), strict=True)) or [()]
    places = [(*levels, method) for levels, method in product(codes, range(len(methods)))]
    return Sheet({**outer, **labels, "method": methods}, list(factors)), places


def _arrangement(sheet: Sheet, look: Look, default: list[str]) -> tuple[list[str], list[str]]:
    """The dimensions that go across, and those that part the tables.

    Metrics and measures may be tabulated at once, so each passes over the other's dimensions.
    """
    known = list(dict.fromkeys([*sheet.labels, "metric", "measure", "estimand"]))
    across, split = (
        [name for name in chosen(names, known, "dimension") if name in sheet.labels]
        if names
        else []
        for names in (look.across, look.split)
    )
    for name in set(across) & set(split):
        raise InputError(f"{name} cannot both go across and split the tables")
    if default and not across:
        across = [name for name in (*default, *reversed(sheet.labels)) if name not in split][:1]
        if not across:
            raise InputError("the tables are split so that nothing is left to go across")
    return across, split


def _title(cells: Cells, subject: str | None, shown: Sequence[Quantity], request: Request) -> str:
    """`subject` is the grid's one metric or measure, if its columns do not name that."""
    first = shown[0]
    if subject is None:
        subject = cells.title if first.estimand is None and not request.reduces else "Performance"
    estimands = {each.estimand for each in shown}
    if first.estimand and len(estimands) == 1:
        subject += f" for {first.estimand}"
    if first.worst_over is not None:
        aimless = any(each.better is None and each.common_target is None for each in shown)
        hint = " (the highest, where nothing says which way is better)" * aimless
        subject += f", worst over {first.worst_over}" + hint * (request.crossing is None)
    if request.crossing is not None:
        return f"{subject}: the {first.along} at which it reaches {request.target:g}"
    return subject


def _aim(quantity: Quantity, look: Look) -> str:
    if quantity.common_target is not None:
        return f" (target {notes.target_of(quantity, look)})" * quantity.has_target_throughout
    return f" ({quantity.better} is better)" * bool(quantity.better)


def _where(sheet: Sheet, fixed: dict[str, int], outer: Mapping[str, object]) -> str:
    return "".join(
        f", {sheet.heading(name, at)}" for name, at in fixed.items() if name not in outer
    )
