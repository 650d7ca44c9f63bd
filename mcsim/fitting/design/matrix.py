"""The design: learned from a training table, it turns any table's columns into the same matrix."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.datafile.categories import level_name
from mcsim.datafile.columns import Columns
from mcsim.errors import InputError, suggestion
from mcsim.fitting.design.expressions import Call, Dummy, Expression, columns_in, evaluate
from mcsim.fitting.design.formula import Factor, Formula
from mcsim.fitting.design.variables import Variables

MOST_CODED_CELLS = 50_000_000


@dataclass(frozen=True)
class Design:
    """Plain data, so that it can be stored.

    Attributes
    ----------
    responses, predictors : by name, how each column of Y and of X is computed
    levels : those of each category, its reference first
    factors : for each term with a category or several columns, its predictors and those of the
        interactions that contain it
    symbols : the % or currency sign of the table's columns that were written with one
    """

    responses: dict[str, Expression]
    predictors: dict[str, Expression]
    levels: dict[str, tuple[str, ...]]
    factors: dict[str, tuple[str, ...]]
    symbols: dict[str, str] = field(default_factory=dict)

    @property
    def response_columns(self) -> list[str]:
        """The table's columns that Y is computed from."""
        return _columns_in(self.responses)

    @property
    def predictor_columns(self) -> list[str]:
        """The table's columns that X is computed from."""
        return _columns_in(self.predictors)

    @property
    def plain(self) -> Flags:
        """Which predictors are a column of numbers as it stands."""
        return np.array([isinstance(each, str) for each in self.predictors.values()])

    def matrix(self, table: Variables) -> Floats:
        """X, with NaN where a cell that it needs is missing. Refuses a level that is new."""
        for name, known in self.levels.items():
            for level in table.levels_of(name) or ():
                if level not in known:
                    row = table.first_row(name, level)
                    raise InputError(
                        f"{name!r} in row {row} is {level!r:.60}, a level that the model was "
                        f"not fitted to. {suggestion(level, known)}"
                    )
        return _evaluated(self.predictors, table)

    def apply(self, data: Columns) -> Columns:
        """`data` with X and Y in place of the file's columns."""
        Y = np.full((len(data.X), len(self.responses)), np.nan)
        if not np.isnan(data.Y).all():
            Y = _evaluated(self.responses, Variables(data.responses, data.Y, {}, data.rows))
        X, names = self.matrix(predictors_of(data)), tuple(self.predictors)
        return replace(data, X=X, Y=Y, predictors=names, responses=tuple(self.responses), levels={})


def predictors_of(data: Columns) -> Variables:
    """The columns of a file that predictors are computed from."""
    return Variables(data.predictors, data.X, data.levels, data.rows)


def learn_design(formula: Formula, table: Variables) -> Design:
    """The design of `formula` on these training rows, with R's treatment contrasts."""
    levels: dict[str, tuple[str, ...]] = {}
    factors = [factor for term in formula.terms for factor in term]
    for factor in sorted(factors, key=lambda factor: factor.reference is None):
        if factor.kind in ("plain", "category") and isinstance(name := factor.expression, str):
            found = None if name in levels else table.levels_of(name)
            if found is not None:
                levels[name] = _reference_first(factor, found)

    predictors: dict[str, Expression] = {}
    tested: dict[frozenset[str], tuple[str, list[str]]] = {}
    earlier: list[set[str]] = [set()]
    for term in formula.terms:
        names = {factor.name for factor in term}
        parts = []
        for factor in term:
            if factor.name not in levels:
                parts.append(_numeric_columns(factor, table))
                continue
            # The reference needs no dummy where an earlier term has the rest of this one.
            spanned = any(names - {factor.name} <= other for other in earlier)
            own = levels[factor.name]
            own = own[1:] if spanned and len(own) > 1 else own
            parts.append({f"{factor.name}[{level}]": Dummy(factor.name, level) for level in own})
        earlier.append(names)
        if (len(predictors) + math.prod(map(len, parts))) * len(table.rows) > MOST_CODED_CELLS:
            raise InputError(f"coded, the table has more than {MOST_CODED_CELLS:,} cells")
        columns = _products(parts)
        for name in columns.keys() & predictors.keys():
            raise InputError(f"two predictors would be named {name!r}")
        predictors |= columns
        if len(columns) > 1 or names & levels.keys():
            tested[frozenset(names)] = ":".join(factor.name for factor in term), []
        for within, (_, members) in tested.items():
            members += columns if within <= names else []
    coded = {name: tuple(members) for name, members in tested.values()}
    return Design(formula.responses, predictors, levels, coded)


def _reference_first(factor: Factor, levels: tuple[str, ...]) -> tuple[str, ...]:
    if factor.reference is None:
        return levels
    reference = level_name(factor.reference.removesuffix(".0"))
    if reference not in levels:
        hint = suggestion(reference, levels)
        raise InputError(f"{factor.name!r} has no level {reference!r}. {hint}")
    return (reference, *(level for level in levels if level != reference))


def _numeric_columns(factor: Factor, table: Variables) -> dict[str, Expression]:
    if factor.kind == "plain":
        return {factor.name: factor.expression}
    x = _evaluated({factor.name: factor.expression}, table)[:, 0]
    x = x[~np.isnan(x)]
    centred = Call("-", (factor.expression, float(x.mean())))
    if factor.kind == "center":
        return {factor.name: centred}
    if len(np.unique(x)) <= factor.degree:
        raise InputError(f"{factor.name} needs more than {factor.degree} different values")
    scaled = Call("/", (centred, float(x.std(ddof=1))))
    if factor.kind == "scale":
        return {factor.name: scaled}
    # As in R, the polynomials are orthonormal on the training rows, and lead with a positive term.
    powers = np.vander((x - x.mean()) / x.std(ddof=1), factor.degree + 1, increasing=True)
    triangle = np.linalg.qr(powers).R
    coefficients = np.linalg.inv(triangle) * np.sign(triangle.diagonal())
    return {
        f"{factor.name}[{k}]": _polynomial(scaled, coefficients[k::-1, k].tolist())
        for k in range(1, factor.degree + 1)
    }


def _polynomial(x: Expression, coefficients: list[float]) -> Expression:
    """Horner's scheme, from the highest power down."""
    value: Expression = coefficients[0]
    for coefficient in coefficients[1:]:
        value = Call("+", (Call("*", (value, x)), coefficient))
    return value


def _products(parts: list[dict[str, Expression]]) -> dict[str, Expression]:
    """One column from each part in every way, with the first part varying fastest."""
    choices = (dict(reversed(choice)) for choice in product(*(p.items() for p in reversed(parts))))
    return {":".join(c): reduce(lambda a, b: Call("*", (a, b)), c.values()) for c in choices}


def _columns_in(expressions: Mapping[str, Expression]) -> list[str]:
    return list(dict.fromkeys(name for each in expressions.values() for name in columns_in(each)))


def _evaluated(expressions: Mapping[str, Expression], table: Variables) -> Floats:
    if not table.levels and list(expressions.values()) == list(table.names):
        return table.values
    values = np.empty((len(table.rows), len(expressions)))
    for j, (name, expression) in enumerate(expressions.items()):
        values[:, j] = evaluate(expression, table)
        if isinstance(expression, Call):
            read = {each: table.values[:, table.position(each)] for each in columns_in(expression)}
            complete = np.isfinite([*read.values()]).all(axis=0)
            for row in np.flatnonzero(complete & ~np.isfinite(values[:, j])):
                cells = ", ".join(f"{each!r} is {column[row]:g}" for each, column in read.items())
                raise InputError(f"{name} has no value in row {table.rows[row]}, where {cells}")
    return values
