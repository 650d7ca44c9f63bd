"""Performance measures of the stored estimates, and users' own summaries across replicates."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from mcsim.contracts import Floats
from mcsim.errors import InputError, suggestion
from mcsim.simulation.analysis.cells import Cells, Names, chosen, position
from mcsim.simulation.analysis.quantity import Quantity, as_dataset
from mcsim.simulation.results.layout import (
    ESTIMAND_VARIABLES,
    Sampling,
    estimand_names,
    metric_names,
)
from mcsim.simulation.statistics import measured, paired
from mcsim.simulation.statistics.measures import MEASURES, Replicates, measure
from mcsim.simulation.statistics.moments import check_level

Summary = Callable[..., Any]
Measures = str | Summary | Iterable[str | Summary] | Mapping[str, Summary] | None
STANDARD = ("bias", "empirical_se", "rmse", "relative_precision", "coverage")


def performance(
    results: xr.Dataset,
    measures: Measures = None,
    *,
    estimands: Names = None,
    baseline: str | None = None,
    level: float = 0.95,
) -> xr.Dataset:
    """Measure how well each method estimates each estimand.

    Parameters
    ----------
    results : what `mcsim.run`, `mcsim.open_results` or `mcsim.from_frame` returns, or a selection
    measures : names, by default all, and functions of your own; or a dict of functions by name.
        A function gets one cell's replicates of whatever its parameters are named after, as in
        ``lambda estimate, truth: np.median(estimate - truth)``, and may name metrics too
    estimands : names; by default all
    baseline : the method that `relative_precision` compares with
    level : the nominal level of the methods' intervals; tests reject below ``1 - level``

    Returns
    -------
    xarray.Dataset
        With the dimensions (*factors, "estimator", "estimand", "measure") and the variables

        - `value`, its Monte Carlo standard error `mcse`, and its 95% interval from `low` to `high`;
        - `target`, NaN if there is none, and the tables' marks `off_target` and `best`;
        - the counts of replicates, as in `mcsim.summarize`.
    """
    found = measures_of(Cells(results), measures or "all", estimands, baseline, level)
    return as_dataset([each.slim() for each in found]).assign_attrs(level=level)


def measures_of(
    cells: Cells,
    measures: Measures,
    estimands: Names = None,
    baseline: str | None = None,
    level: float = 0.95,
    target: float | None = None,
) -> Iterator[Quantity]:
    """Each measure of each estimand; by default, those of `STANDARD` that have a value.

    A `target` takes the place of the measures' own aims.
    """
    base = None if baseline is None else position(baseline, cells.methods, "baseline method")
    stored = estimand_names(cells.results)
    wanted = _by_name(measures, has_baseline=base is not None)
    # A summary of metrics alone belongs to no estimand.
    for name, summary in list(wanted.items()):
        if summary and not (stored and {*_arguments(cells, name, summary)} & {*ESTIMAND_VARIABLES}):
            del wanted[name]
            yield _own(cells, name, summary, "", None, target)
    if wanted and not stored:
        raise InputError("performance measures need estimates, and the study names no `estimands`")
    for estimand in chosen(estimands, stored, "estimand") if wanted else ():
        replicates = replicates_of(cells, estimand, level, base)
        for name, summary in wanted.items():
            if summary:
                yield _own(cells, name, summary, estimand, replicates, target)
                continue
            found = _built_in(cells, name, estimand, replicates, target)
            if measures or name == STANDARD[0] or found.counts["valid"].any():
                yield found


def replicates_of(
    cells: Cells, estimand: str, level: float = 0.95, baseline: int | None = None
) -> Replicates:
    """All that is stored of one estimand."""
    check_level(level)
    arrays = {name: cells.of_estimand(name, estimand) for name in ESTIMAND_VARIABLES}
    return Replicates(**arrays, level=level, baseline=baseline)


def _by_name(measures: Measures, has_baseline: bool) -> dict[str, Summary | None]:
    """The function of each measure asked for; None for a built-in one."""

    def possible(names: Iterable[str]) -> dict[str, Summary | None]:
        return {name: None for name in names if has_baseline or name != "relative_precision"}

    if not measures:
        return possible(STANDARD)
    if isinstance(measures, Mapping):
        if not all(map(callable, measures.values())):
            raise InputError("measures: a dict must map names to functions")
        return dict(measures)
    wanted: dict[str, Summary | None] = {}
    for each in [measures] if isinstance(measures, str) or callable(measures) else measures:
        if each == "all":
            wanted |= possible(MEASURES)
        elif callable(each):
            name = getattr(each, "__name__", "<lambda>")
            if name == "<lambda>" or name in wanted:
                raise InputError('measures: name each function, as in {"name": lambda ...}')
            wanted[name] = each
        elif not possible(chosen([each], list(MEASURES), "measure")):
            raise InputError(f"{each} needs a baseline: the method to compare with")
        else:
            wanted[each] = None
    return wanted


def _built_in(
    cells: Cells, name: str, estimand: str, replicates: Replicates, target: float | None
) -> Quantity:
    definition, found = MEASURES[name], measure(name, replicates)
    if definition.proportion and target is not None and not 0 <= target <= 1:
        raise InputError(f"the target of {name} is a share, such as 0.95, and not {target:g}")
    counts, best = cells.counts(found.valid), None
    if name == "relative_precision":
        unpaired = np.where(cells.sampling == Sampling.SOUND, 0.0, np.nan)
        mcse, low, high = (x + unpaired for x in (found.mcse, found.low, found.high))
        found = found._replace(mcse=mcse, low=low, high=high)
    if name in ("mse", "rmse") and target is None:
        with np.errstate(over="ignore"):
            best = paired.among_the_lowest(np.square(replicates.error), counts["failed"])
    own_target = definition.target(replicates) if definition.target else None
    return Quantity.of(
        cells,
        found,
        own_target if target is None else target,
        best,
        name=name,
        estimand=estimand,
        counts=counts,
        better=definition.better,
        proportion=definition.proportion,
        meaning=definition.meaning,
    )


def _own(
    cells: Cells,
    name: str,
    summary: Summary,
    estimand: str,
    replicates: Replicates | None,
    target: float | None,
) -> Quantity:
    """A user's summary, over the replicates that have all that it asks for."""

    def array(argument: str) -> Floats:
        if replicates is None or argument not in ESTIMAND_VARIABLES:
            return cells.values(argument)
        return replicates.given(argument)

    arguments = _arguments(cells, name, summary)
    by_keyword = [p.name for p in _required(name, summary) if p.kind == p.KEYWORD_ONLY]

    def evaluate(*given: Floats) -> float:
        by_position = len(given) - len(by_keyword)
        keywords = dict(zip(by_keyword, given[by_position:], strict=True))
        value = np.asarray(summary(*given[:by_position], **keywords))
        if value.size != 1 or value.dtype.kind not in "biuf":
            raise InputError(f"the measure {name} must return one number, not {value!s:.60}")
        return float(value.item())

    arrays = list(map(array, arguments))
    found = measured.jackknife(evaluate, arrays, ~np.any(np.isnan(arrays), axis=0))
    return Quantity.of(
        cells,
        found,
        getattr(summary, "target", None) if target is None else target,
        name=name,
        estimand=estimand,
        counts=cells.counts(found.valid, *arguments),
        better=getattr(summary, "better", None),
    )


def _required(name: str, summary: Summary) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(summary).parameters.values()
    except ValueError:
        raise InputError(
            f"the measure {name} does not say what it needs; "
            f"write it as lambda estimate: {name}(estimate)"
        ) from None
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return [parameter for parameter in named if parameter.default is parameter.empty]


def _arguments(cells: Cells, name: str, summary: Summary) -> list[str]:
    """What a summary's required parameters name. NumPy's lone `a` or `x` is `estimate`."""
    stored = ESTIMAND_VARIABLES if estimand_names(cells.results) else ()
    known = [*stored, *metric_names(cells.results), "seconds"]
    required = [parameter.name for parameter in _required(name, summary)]
    if not required:
        raise InputError(f"the measure {name} needs a parameter, such as {known[0]}")
    if stored and required in (["a"], ["x"]) and required[0] not in known:
        return ["estimate"]
    for parameter in required:
        if parameter not in known:
            raise InputError(
                f"the measure {name} asks for {parameter!r}, which the results do not hold. "
                + suggestion(parameter, known)
            )
    return required
