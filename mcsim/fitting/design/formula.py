"""A formula in R's notation, as terms made of expressions. Nothing in it is ever run as code."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mcsim.errors import InputError, suggestion
from mcsim.fitting.design.expressions import FUNCTIONS, Call, Expression, columns_in

MOST_DEGREE = 10

_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)` | "[^"]*" | '[^']*' | \.?\d[\d.]*(?:[eE][-+]?\d+)?
    | (?P<name>[^\W\d][\w.]*)(?P<called>\s*(?:\(|=(?!=)))? | (?P<dot>\.) | (?P<power>\^)""",
    re.VERBOSE,
)
_ALIAS = re.compile(r"_column(\d+)_")
_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
}
_OPERATORS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}
_OPERATORS |= {ast.NotEq: "!="}
_CATEGORY = ("C", "factor", "as.factor", "relevel")
_OUTERMOST = (*_CATEGORY, "poly", "center", "scale")


@dataclass(frozen=True)
class Factor:
    """One variable of a term.

    Attributes
    ----------
    name : how it is shown
    expression : its values
    kind : "plain", "category", "center", "scale" or "poly"
    reference : of a category, if the formula gives one
    degree : of a polynomial
    """

    name: str
    expression: Expression
    kind: str = "plain"
    reference: str | None = None
    degree: int = 1


@dataclass(frozen=True)
class Formula:
    """The responses by name, and the terms, each a product of factors."""

    responses: dict[str, Expression]
    terms: list[tuple[Factor, ...]]

    @classmethod
    def of_columns(cls, responses: Sequence[str], predictors: Sequence[str]) -> "Formula":
        """Each column as it is."""
        return cls({name: name for name in responses}, [(Factor(x, x),) for x in predictors])

    @property
    def response_columns(self) -> list[str]:
        """The columns that the left side reads."""
        return list(dict.fromkeys(n for e in self.responses.values() for n in columns_in(e)))

    @property
    def predictor_columns(self) -> list[str]:
        """The columns that the right side reads."""
        names = (n for term in self.terms for f in term for n in columns_in(f.expression))
        return list(dict.fromkeys(names))

    @property
    def categories(self) -> list[str]:
        """The columns that the formula declares to be categories."""
        return [str(f.expression) for term in self.terms for f in term if f.kind == "category"]


def parse_formula(text: str, others: Callable[[list[str]], list[str]]) -> Formula:
    """Read a formula. `others(responses)` gives the columns that a dot stands for."""
    try:
        return _Parser().formula(text, others)
    except InputError as error:
        raise InputError(f"--formula: {error}") from None
    except RecursionError:
        raise InputError("--formula: it is too long; a dot stands for all other columns") from None


class _Parser:
    """Columns go by aliases meanwhile, since names such as `yield` or `a.b` are not Python's."""

    def __init__(self) -> None:
        self.names: dict[str, int] = {}

    def formula(self, text: str, others: Callable[[list[str]], list[str]]) -> Formula:
        parts = re.fullmatch(r"((?:`[^`]*`|[^~`])+)~((?:`[^`]*`|[^~`])+)", text.strip())
        if not parts:
            raise InputError(f'it needs the form "response ~ predictors", not {text!r}')
        responses = {}
        for term in self._terms(parts[1], list, intercept=False):
            if len(term) > 1 or term[0].kind != "plain":
                raise InputError("its left side takes columns or functions of them, joined by +")
            responses[term[0].name] = term[0].expression
        left = Formula(responses, []).response_columns
        terms = self._terms(parts[2], lambda: others(left), intercept=True)
        if not terms or not responses:
            raise InputError("it needs a response and at least one predictor")
        return Formula(responses, terms)

    def _terms(
        self, side: str, others: Callable[[], list[str]], intercept: bool
    ) -> list[tuple[Factor, ...]]:
        import formulaic

        available: list[str] = []

        def aliased(token: re.Match[str]) -> str:
            if token["dot"]:
                available[:] = map(self._alias, others())
            if name := token["quoted"] or (not token["called"] and token["name"]):
                return self._alias(name)
            return "**" if token["power"] else token[0]

        try:
            source = f"_ ~ {_TOKEN.sub(aliased, side)}"
            context = {"__formulaic_variables_available__": available}
            parsed: Any = formulaic.Formula(source, _context=context)
        except (formulaic.errors.FormulaicError, SyntaxError) as error:
            cause = self._shown(str(error).partition("\n")[0])
            raise InputError(f"{side.strip()!r} cannot be read: {cause}") from None
        if isinstance(parsed.rhs, tuple):
            raise InputError("it cannot have a bar. For rows that belong together, use --group")
        terms = [[factor.expr for factor in term.factors] for term in parsed.rhs]
        if intercept and ["1"] not in terms:
            raise InputError("every method fits an intercept, so it cannot be removed")
        return [tuple(map(self._factor, term)) for term in terms if term != ["1"]]

    def _alias(self, name: str) -> str:
        return f"_column{self.names.setdefault(name, len(self.names))}_"

    def _shown(self, source: str) -> str:
        names = list(self.names)
        return _ALIAS.sub(lambda alias: names[int(alias[1])], source.replace(" ** ", "^"))

    def _factor(self, source: str) -> Factor:
        node, name = ast.parse(source, mode="eval").body, self._shown(source)
        function = ast.unparse(node.func) if isinstance(node, ast.Call) else None
        if not isinstance(node, ast.Call) or function not in _OUTERMOST:
            expression = self._expression(node)
            if not any(columns_in(expression)):
                raise InputError(f"{name} is no column. Put a name that is a number in `backticks`")
            return Factor(name, expression)
        values = [*node.args, *(keyword.value for keyword in node.keywords)]
        first = self._expression(values[0]) if values else None
        options = [each.value if isinstance(each, ast.Constant) else None for each in values[1:]]
        match function, first, options:
            case "poly", str() | Call(), [int(degree)] if 1 <= degree <= MOST_DEGREE:
                return Factor(name, first, "poly", degree=degree)
            case "poly", *_:
                raise InputError(f"write {name} as poly(x, 2), with a degree up to {MOST_DEGREE}")
            case "center" | "scale", str() | Call(), []:
                return Factor(name, first, function)
            case "center" | "scale", *_:
                raise InputError(f"write {name} as {function}(x)")
            case _, str(column), [] | [str() | int() | float()]:
                return Factor(column, column, "category", str(options[0]) if options else None)
        raise InputError(f'write {name} as C(column), or C(column, ref="level")')

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Name(alias) if _ALIAS.fullmatch(alias):
                return self._shown(alias)
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e300:
                return float(value)
            case ast.UnaryOp(ast.USub(), operand):
                return Call("-", (0.0, self._expression(operand)))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
                type(operator) in _OPERATORS
            ):
                arguments = self._expression(left), self._expression(right)
                return Call(_OPERATORS[type(operator)], arguments)
            case ast.Call(called, given, []):
                return self._call(self._shown(ast.unparse(called)).removeprefix("np."), given)
        raise InputError(f"{self._shown(ast.unparse(node))} is not arithmetic on columns")

    def _call(self, function: str, given: list[ast.expr]) -> Expression:
        if function in _OUTERMOST:
            raise InputError(f"{function}() cannot stand inside another function")
        if function != "I" and function not in FUNCTIONS:
            known = [*filter(str.isalnum, FUNCTIONS), "I", *_OUTERMOST]
            raise InputError(f"there is no function {function!r}. {suggestion(function, known)}")
        count = 1 if function == "I" else FUNCTIONS[function].arguments
        if len(given) != count:
            raise InputError(f"{function}() takes {count} argument{'s' * (count > 1)}")
        arguments = tuple(map(self._expression, given))
        return arguments[0] if function == "I" else Call(function, arguments)
