"""A fit's coefficients and tests, as tables that a reader can paste into a paper."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

import numpy as np

from mcsim.contracts import Floats
from mcsim.fitting import inference
from mcsim.fitting.design.matrix import Design
from mcsim.fitting.model import Model
from mcsim.render.formats import render
from mcsim.render.grid import Grid
from mcsim.render.numbers import p_value, significant

if TYPE_CHECKING:
    import pandas as pd

INTERCEPT = "(intercept)"
_MOST_DIGITS = 9


class Summary(str):
    """A fit's tables as text. It shows itself in a notebook, and converts to other forms."""

    _parts: list[Grid | str]
    _model: Model
    _level: float

    @classmethod
    def of(cls, model: Model, design: Design | None, level: float) -> Self:
        """The coefficients with intervals at this `level`, and a test of each factor."""
        parts = [*coefficient_tables(model, level=level), *factor_tables(model, design)]
        summary = cls(render(parts))
        summary._parts, summary._model, summary._level = parts, model, level
        return summary

    def to_frame(self) -> "pd.DataFrame":
        """The coefficients' numbers in full, by term, and by response if there are several."""
        import pandas as pd

        model, found = self._model, inference.coefficients(self._model, self._level)
        levels = model.responses, [INTERCEPT, *model.predictors]
        index = pd.MultiIndex.from_product(levels, names=["response", "term"])
        frame = pd.DataFrame({k: v.T.ravel() for k, v in found._asdict().items()}, index)
        return frame.droplevel("response") if len(model.responses) == 1 else frame

    def to_latex(self) -> str:
        """The tables for LaTeX, with booktabs."""
        return render(self._parts, "latex")

    def to_markdown(self) -> str:
        """The tables as Markdown."""
        return render(self._parts, "markdown")

    def _repr_html_(self) -> str:
        return render(self._parts, "html")

    def __repr__(self) -> str:
        return str(self)


def coefficient_tables(
    model: Model,
    others: Mapping[str, Model] | None = None,
    *,
    level: float = 0.95,
    most: int | None = None,
) -> list[Grid | str]:
    """For each response, the coefficients and their inference, beside those of `others`.

    With over `most` predictors, only the most important, a third as many, are shown.
    """
    found, p = inference.coefficients(model, level), len(model.coef)
    vip = inference.importance(model) if model.components else None
    terms, grids = [INTERCEPT, *model.predictors], []
    for j, response in enumerate(model.responses):
        title, shown = f"Coefficients for {response}", np.arange(p + 1)
        if most is not None and p > most:
            size = np.nan_to_num(abs(found.t[1:, j])) if vip is None else vip
            shown = np.append(0, 1 + np.argsort(-size, kind="stable")[: most // 3])
            order = "|t|" if vip is None else "importance (VIP)"
            title += f": the {len(shown) - 1} of {p:,} with the largest {order}"
        errors = found.standard_error[shown, j]
        columns = {
            "estimate": _to_errors(found.estimate[shown, j], errors, 5),
            "std. error": numbers(errors, 3),
            "t": [f"{t:.2f}" if abs(t) < 1e4 else significant(t, 3) for t in found.t[shown, j]],
            "p": [p_value(each) for each in found.p[shown, j]],
            f"{50 * (1 - level):g}%": _to_errors(found.low[shown, j], errors, 3),
            f"{50 * (1 + level):g}%": _to_errors(found.high[shown, j], errors, 3),
        }
        if np.isnan(found.t[:, j]).all():
            del columns["t"], columns["p"]
        if vip is not None:
            columns["VIP"] = ["", *(f"{each:.2f}" for each in vip[shown[1:] - 1])]
        for name, other in (others or {}).items():
            columns[name] = _to_errors(
                np.append(other.intercept[j], other.coef[:, j])[shown], errors, 5
            )
        rows = list(zip([terms[i] for i in shown], *columns.values(), strict=True))
        grids.append(Grid(title, ["term", *columns], rows, note=_note(model, j, len(shown) <= p)))
    return list(grids)


def _note(model: Model, response: int, shortened: bool) -> str:
    scale, r2 = inference.scales(model)[response], inference.r_squared(model)[response]
    note = (
        f"Residual scale {significant(scale, 4)}, {'robust ' * model.robust}R² "
        f"{'n/a' if np.isnan(r2) else f'{r2:.4f}'}, {len(model.data.counted):,} rows."
    )
    if fit := model.components:
        note += " The errors and intervals are the jackknife's."
        if len(fit.rotations) < len(model.coef):
            note += " They leave out the bias of using fewer components than predictors."
    elif model.data.groups is not None:
        note += " The errors allow for the groups, by the jackknife."
    return note + " --json and --report have all coefficients." * shortened


def factor_tables(model: Model, design: Design | None) -> list[Grid | str]:
    """One test for each factor, and the reference levels."""
    if design is None:
        return []
    parts: list[Grid | str] = []
    found = inference.factor_tests(model, design.factors)
    for j, response in enumerate(model.responses if found else ()):
        assert found
        tests = {name: by_response[j] for name, by_response in found.tests.items()}
        rows = [
            [name, significant(F, 4), str(count), _degrees(residual), p_value(p)]
            for name, (F, count, residual, p) in tests.items()
        ]
        title = (
            f"Tests of the factors for {response}{f', by {found.method}' if found.method else ''}"
        )
        note = "Each tests that a factor's coefficients are all 0, with those of its interactions."
        parts.append(Grid(title, ["factor", "F", "df", "residual df", "p"], rows, note=note))
    references = [f"{levels[0]!r} for {name}" for name, levels in design.levels.items()]
    return parts + [f"Reference levels: {', '.join(references)}."] * bool(references)


def _degrees(value: float) -> str:
    return "n/a" if np.isnan(value) else f"{round(value, 1):.10g}"


def _to_errors(values: Floats, errors: Floats, least: int) -> list[str]:
    """Each value down to the second digit of its error, but with the `least` digits or more."""
    with np.errstate(divide="ignore", invalid="ignore"):
        digits = 2 + np.floor(np.log10(abs(values))) - np.floor(np.log10(errors))
    digits = np.nan_to_num(digits, posinf=0).clip(least, _MOST_DIGITS).astype(int)
    return list(map(significant, values.tolist(), digits.tolist()))


def numbers(values: Iterable[float], digits: int) -> list[str]:
    """Each value to so many significant digits."""
    return [significant(float(value), digits) for value in values]
